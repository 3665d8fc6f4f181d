"""Finds a model by name or folder. Nothing is downloaded except by `fetch`."""

import json
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, NamedTuple

from mvoc.bridge.base.errors import InputError, MvocError, validating
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.base.value import PortablePath, Value
from mvoc.bridge.models.catalogue import (
    FETCHABLE,
    HUB_MODELS,
    PROFILES,
    TRACKER_WEIGHTS,
    TRACKERS,
    WAN_SETTINGS,
    Profile,
)
from mvoc.bridge.shot.settings import SettingOverrides, Settings

DEFAULT_TRACKER = "sam2.1-tiny"
MINI = "mini"
MODEL_NAMES = (*HUB_MODELS, MINI)

_FULL_SIZE_VAE = 512
# diffusers inpaints with a plain text-to-image model of these families too.
_INPAINTING_PIPELINES = (
    "StableDiffusionInpaintPipeline",
    "StableDiffusionXLInpaintPipeline",
    "StableDiffusionPipeline",
    "StableDiffusionXLPipeline",
)


class NotFetchedError(InputError):
    """A published model that has not been downloaded."""


class _Kind(NamedTuple):
    """What a folder holds."""

    family: Literal["i2vgen", "wan"]
    weighted_parts: tuple[str, ...]
    # That of the published model which it is like.
    profile: Profile
    settings: SettingOverrides
    frame_step: int | None = None


class Model(Value):
    """A model that has been found, on this machine or on the engine's."""

    name: str
    folder: PortablePath
    family: Literal["i2vgen", "wan"] = "i2vgen"
    profile: Profile
    # It takes any clip of one frame more than a multiple of this. With None, only whole windows.
    frame_step: int | None = None

    def files(self) -> list[Path]:
        """All that can affect the picture."""
        patterns = ("*.json", "*/*.json", "*/*.txt", "*/*.model", "*/*.safetensors")
        return sorted(path for pattern in patterns for path in self.folder.glob(pattern))

    def window(self, settings: Settings) -> int:
        return settings.window or self.profile.window

    def padded(self, frames: int, settings: Settings) -> int:
        """The length that a window of so many frames is given to it at. The authors do not pad."""
        if self.frame_step:
            return frames + (1 - frames) % self.frame_step
        return frames if settings.preset == "paper" else self.window(settings)


def with_absolute_paths(chosen: SettingOverrides, base: Path) -> SettingOverrides:
    """The same settings, with the paths of a model, a look and a colour config made absolute."""
    paths = {}
    if chosen.get("model") and chosen["model"] not in MODEL_NAMES:
        paths["model"] = str(absolute(chosen["model"], base))
    if chosen.get("look"):
        paths["look"] = str(absolute(chosen["look"], base))
    if chosen.get("ocio") and not chosen["ocio"].startswith("ocio://"):
        paths["ocio"] = str(absolute(chosen["ocio"], base))
    return chosen | paths


def locate_model(name: str) -> Model:
    if name in HUB_MODELS:
        folder = _cached(name, "model_index.json")
    elif name == MINI:
        folder = Path(__file__).with_name(MINI)
    else:
        folder = _own_folder(name, MODEL_NAMES)
    kind = _kind(folder)
    _check_weights(folder, kind.weighted_parts)
    profile = _profile(folder, name, kind)
    return Model(
        name=name, folder=folder, family=kind.family, profile=profile, frame_step=kind.frame_step
    )


def locate_among(name: str, offered: Iterable[Path]) -> Model:
    """Only what an operator has named, since a model's files can call for code or downloads."""
    if name in MODEL_NAMES:
        return locate_model(name)
    folders = {folder.name: folder for folder in offered}
    # The artist's path may be from any system.
    if (folder := folders.get(PureWindowsPath(name).name)) is None:
        raise InputError(
            f"the engine has no model '{PureWindowsPath(name).name}'. Choose one of "
            f"{', '.join([*MODEL_NAMES, *folders])}; or its operator can add one with --model."
        )
    return locate_model(str(folder)).replace(name=name)


def locate_tracker(name: str) -> Path:
    folder = _cached(name, TRACKER_WEIGHTS) if name in TRACKERS else _own_folder(name, TRACKERS)
    kind = _config_entry(folder / "config.json", "model_type", "SAM 2.1")
    if kind != "sam2_video":
        raise InputError(f"{folder}: holds a {kind} model. Mattes need SAM 2.1, as sam2_video.")
    if not (folder / TRACKER_WEIGHTS).is_file():
        raise InputError(f"{folder}: has no {TRACKER_WEIGHTS}. Download it again.")
    return folder


def locate_inpainter(name: str) -> Path:
    """Find an inpainting model by its folder, or by a hub name that is in the local cache."""
    folder = absolute(name) if absolute(name).is_dir() else _in_hub_cache(name, "model_index.json")
    if folder is None:
        owner, _, model = name.partition("/")
        if not owner.strip(".~") or not model or "/" in model:
            raise InputError(
                f"--model {name}: is neither a folder nor a hub name like OWNER/MODEL."
            )
        raise InputError(
            f"--model {name}: is not a folder, nor in this machine's Hugging Face cache. "
            f"`hf download {shlex.quote(name)}` fetches it, which takes several GB; "
            "or leave --model out."
        )
    kind = _config_entry(folder / "model_index.json", "_class_name")
    if kind not in _INPAINTING_PIPELINES:
        raise InputError(f"{folder}: holds a {kind}. Give a Stable Diffusion or SDXL model.")
    _check_weights(folder, ["unet"])
    return folder


def fetch_model(name: str) -> Path:
    from huggingface_hub import snapshot_download

    hub = FETCHABLE[name]
    try:
        return Path(snapshot_download(hub.repository, allow_patterns=list(hub.files)))
    except OSError as error:
        reason = str(error).partition("\n")[0]
        raise MvocError(
            f"could not download {hub.repository} ({reason}). Try again, or copy the model from "
            "another machine and give its folder to --model."
        ) from None


def _own_folder(name: str, known: Iterable[str]) -> Path:
    if not Path(name).is_dir():
        raise InputError(
            f"unknown model '{Path(name).name}': it is not one of {', '.join(known)}, "
            f"and there is no folder {absolute(name)}."
        )
    return absolute(name)


def _in_hub_cache(repository: str, file: str) -> Path | None:
    """Return the folder in this machine's Hugging Face cache that holds a repository's file."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):
        if isinstance(found := try_to_load_from_cache(repository, file), str):
            return Path(found).parent
    return None


def _cached(name: str, file: str) -> Path:
    hub = FETCHABLE[name]
    if folder := _in_hub_cache(hub.repository, file):
        return folder
    raise NotFetchedError(
        f"model {name} is not on this machine. `mvoc models --fetch {name}` downloads it "
        f"(about {hub.gigabytes:g} GB; {hub.licence})."
    )


def _config(path: Path, needed: str | None = None, kind: str = "diffusers") -> dict[str, Any]:
    with suppress(OSError, ValueError):
        config = json.loads(path.read_bytes())
        if isinstance(config, dict) and needed in (None, *config):
            return config
    raise InputError(
        f"{path}: is missing or damaged. --model takes the top folder of a {kind} model."
    )


def _config_entry(path: Path, entry: str, kind: str = "diffusers") -> Any:
    return _config(path, entry, kind)[entry]


def _kind(folder: Path) -> _Kind:
    pipeline = str(_config_entry(folder / "model_index.json", "_class_name"))
    if pipeline == "I2VGenXLPipeline":
        return _i2vgen(folder)
    if pipeline in ("WanPipeline", "WanImageToVideoPipeline"):
        return _wan(folder)
    raise InputError(f"{folder}: holds a {pipeline}; mvoc runs Wan and I2VGen-XL models.")


def _i2vgen(folder: Path) -> _Kind:
    # A copy of the published model has its terms. One with a smaller VAE is a scale model of it.
    scale = _config_entry(folder / "vae/config.json", "sample_size") / _FULL_SIZE_VAE
    small = Profile(resolution=max(round(Profile().resolution * scale), 16))
    profile = PROFILES["i2vgen-xl"] if scale >= 1 else small
    return _Kind("i2vgen", ("unet", "vae", "text_encoder", "image_encoder"), profile, {})


def _wan(folder: Path) -> _Kind:
    index, config = (
        _config(folder / name) for name in ("model_index.json", "transformer/config.json")
    )
    first_goes_beside = config.get("in_channels") != config.get("out_channels")
    if index.get("boundary_ratio") or config.get("pos_embed_seq_len"):
        raise InputError(
            f"{folder}: this Wan has two transformers or needs a last frame, which mvoc does not "
            "run. Choose wan2.2-5b or wan2.1-i2v-14b."
        )
    if not (first_goes_beside or index.get("expand_timesteps")):
        raise InputError(
            f"{folder}: this Wan makes video from text alone, and cannot start from a key. "
            "Choose wan2.2-5b or wan2.1-i2v-14b."
        )
    parts = (
        "transformer",
        "vae",
        "text_encoder",
        *["image_encoder"] * bool(config.get("image_dim")),
    )
    profile = PROFILES["wan2.1-i2v-14b" if first_goes_beside else "wan2.2-5b"]
    return _Kind("wan", parts, profile, WAN_SETTINGS, frame_step=4)


def _check_weights(folder: Path, parts: Iterable[str]) -> None:
    if bare := [x for x in parts if not any(folder.glob(f"{x}/*.safetensors"))]:
        raise InputError(
            f"{folder}: no .safetensors weights in {', '.join(bare)}. Download it again."
        )


def _profile(folder: Path, name: str, kind: _Kind) -> Profile:
    stated, profile = folder / "mvoc.json", PROFILES.get(name, kind.profile)
    if stated.is_file():
        with validating(str(stated)):
            profile = Profile.model_validate_json(stated.read_text(encoding="utf-8-sig"))
    return profile.replace(settings=kind.settings | profile.settings)
