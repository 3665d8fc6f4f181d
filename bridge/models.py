"""Finds a model by name or folder. Nothing is downloaded except by `fetch`."""

import json
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from pydantic import Field

from mvoc.bridge.errors import InputError, MvocError, validating
from mvoc.bridge.footage import absolute
from mvoc.bridge.settings import Choices
from mvoc.bridge.value import Place, Value

# The folders that hold weights, for each kind of diffusers pipeline that has a backbone.
_WEIGHTED_PARTS = {"I2VGenXLPipeline": ("unet", "vae", "text_encoder", "image_encoder")}
_FULL_SIZE_VAE = 512
TRACKER_WEIGHTS = "model.safetensors"


class HubModel(NamedTuple):
    repository: str
    files: tuple[str, ...]
    gigabytes: float
    licence: str


HUB_MODELS = {
    "i2vgen-xl": HubModel(
        repository="ali-vilab/i2vgen-xl",
        files=("model_index.json", "*/*.json", "*/*.txt", "*/*.fp16.safetensors"),
        gigabytes=5,
        licence="I2VGen-XL's makers limit it to non-commercial research",
    ),
}

# For `mvoc matte`. They make no pictures, so a render's --model does not take them.
TRACKERS = {
    f"sam2.1-{size}": HubModel(
        repository=f"facebook/sam2.1-hiera-{size}",
        files=("config.json", TRACKER_WEIGHTS),
        gigabytes=gigabytes,
        licence="SAM 2.1 is under the Apache 2.0 licence",
    )
    for size, gigabytes in (("tiny", 0.16), ("large", 0.9))
}
DEFAULT_TRACKER = "sam2.1-tiny"
FETCHABLE = HUB_MODELS | TRACKERS

MINI = "mini"
NAMES = (*HUB_MODELS, MINI)


class Profile(Value):
    """What a model was trained on and how to run it. Its folder may hold one as `mvoc.json`."""

    # It knows pictures with as many pixels as a 16:9 one of this width.
    resolution: int = Field(default=1280, ge=16)
    window: int = Field(default=16, ge=2)
    licence: str | None = None
    settings: Choices = Field(default_factory=dict)


class Model(Value):
    """A model that has been found, on this machine or on the engine's."""

    name: str
    folder: Place
    profile: Profile

    def files(self) -> list[Path]:
        """All that can affect the picture."""
        patterns = ("*.json", "*/*.json", "*/*.txt", "*/*.safetensors")
        return sorted(path for pattern in patterns for path in self.folder.glob(pattern))


def anchored(chosen: Choices, base: Path) -> Choices:
    """The same settings, with the paths of a model, a look and a colour config made absolute."""
    paths = {}
    if chosen.get("model") and chosen["model"] not in NAMES:
        paths["model"] = str(absolute(chosen["model"], base))
    if chosen.get("look"):
        paths["look"] = str(absolute(chosen["look"], base))
    if chosen.get("ocio") and not chosen["ocio"].startswith("ocio://"):
        paths["ocio"] = str(absolute(chosen["ocio"], base))
    return chosen | paths


def locate(name: str) -> Model:
    if name in HUB_MODELS:
        folder = _cached(name, "model_index.json")
    elif name == MINI:
        folder = Path(__file__).with_name(MINI)
    else:
        folder = _own_folder(name, NAMES)
    _check_contents(folder)
    return Model(name=name, folder=folder, profile=_profile(folder, name))


def locate_among(name: str, offered: Iterable[Path]) -> Model:
    """Only what an operator has named, since a model's files can call for code or downloads."""
    if name in NAMES:
        return locate(name)
    folders = {folder.name: folder for folder in offered}
    # The artist's path may be from any system.
    if (folder := folders.get(PureWindowsPath(name).name)) is None:
        raise InputError(
            f"the engine has no model '{PureWindowsPath(name).name}'. Choose one of "
            f"{', '.join([*NAMES, *folders])}; or its operator can add one with --model."
        )
    return locate(str(folder)).model_copy(update={"name": name})


def locate_tracker(name: str) -> Path:
    folder = _cached(name, TRACKER_WEIGHTS) if name in TRACKERS else _own_folder(name, TRACKERS)
    kind = _config_entry(folder / "config.json", "model_type", "SAM 2.1")
    if kind != "sam2_video":
        raise InputError(f"{folder}: holds a {kind} model. Mattes need SAM 2.1, as sam2_video.")
    if not (folder / TRACKER_WEIGHTS).is_file():
        raise InputError(f"{folder}: has no {TRACKER_WEIGHTS}. Download it again.")
    return folder


def fetch(name: str) -> Path:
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


def _cached(name: str, file: str) -> Path:
    from huggingface_hub import try_to_load_from_cache

    hub = FETCHABLE[name]
    found = try_to_load_from_cache(hub.repository, file)
    if not isinstance(found, str):
        raise InputError(
            f"model {name} is not on this machine. `mvoc models --fetch {name}` downloads it "
            f"(about {hub.gigabytes:g} GB; {hub.licence})."
        )
    return Path(found).parent


def _config_entry(path: Path, entry: str, kind: str = "diffusers") -> Any:
    try:
        return json.loads(path.read_bytes())[entry]
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(
            f"{path}: is missing or damaged. --model takes the top folder of a {kind} model."
        ) from None


def _check_contents(folder: Path) -> None:
    kind = str(_config_entry(folder / "model_index.json", "_class_name"))
    if kind not in _WEIGHTED_PARTS:
        raise InputError(f"{folder}: holds a {kind}; mvoc runs {', '.join(_WEIGHTED_PARTS)}.")
    bare = [part for part in _WEIGHTED_PARTS[kind] if not any(folder.glob(f"{part}/*.safetensors"))]
    if bare:
        raise InputError(
            f"{folder}: no .safetensors weights in {', '.join(bare)}. Download it again."
        )


def _profile(folder: Path, name: str) -> Profile:
    stated = folder / "mvoc.json"
    if stated.is_file():
        with validating(str(stated)):
            return Profile.model_validate_json(stated.read_text(encoding="utf-8-sig"))
    # A copy of the published model has its terms. One with a smaller VAE is a scale model of it.
    scale = _config_entry(folder / "vae/config.json", "sample_size") / _FULL_SIZE_VAE
    if name in HUB_MODELS or scale >= 1:
        return Profile(licence=HUB_MODELS["i2vgen-xl"].licence)
    return Profile(resolution=max(round(Profile().resolution * scale), 16))
