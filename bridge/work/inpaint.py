"""An order for a picture to start a key from, and where its inpainting model lies."""

import json
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.base.value import Value
from mvoc.bridge.job.checks import prepare_cut
from mvoc.bridge.job.job import Job
from mvoc.bridge.shot.settings import SettingOverrides, StepCount
from mvoc.bridge.timeline.cut import Cut
from mvoc.bridge.timeline.read import Timeline

KEY_FORMATS = (".exr", ".png", ".tif", ".tiff")
# diffusers inpaints with a plain text-to-image model of these families too.
_PIPELINES = (
    "StableDiffusionInpaintPipeline",
    "StableDiffusionXLInpaintPipeline",
    "StableDiffusionPipeline",
    "StableDiffusionXLPipeline",
)


class Inpainter(Value):
    """A model whose files are on this machine, and how to run it."""

    model: Path = Field(description="A diffusers inpainting model; else the plate's own light.")
    prompt: str = Field(default="", description="What the scene shows.")
    steps: StepCount = Field(default=30, description="Sampling steps.")
    denoise: float = Field(
        default=0.6, ge=0.01, le=1, description="Share of them that run; 1 repaints from nothing."
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds the noise.")
    device: Literal["auto", "cuda", "mps", "cpu"] = Field(
        default="auto", description="Where the model runs."
    )


class InpaintRequest(Value):
    """The job's one frame, inpainted if there is a model, and saved so that it can be a key."""

    job: Job
    path: Path
    inpainter: Inpainter | None = None


def prepare_picture(
    edit: Timeline, cut: Cut, frame: int, path: Path, scratch: Path, auto_key: bool
) -> InpaintRequest:
    """It starts from the layers alone: the shot's keys and look play no part."""
    if path.suffix.lower() not in KEY_FORMATS:
        raise InputError(f"{path}: give it a name that ends in one of {', '.join(KEY_FORMATS)}.")
    keyless = replace(cut, shot=cut.shot.keyless)
    method: SettingOverrides = {"method": "fit" if auto_key else "paste", "auto_key": auto_key}
    flags = method | {"look": None, "format": "exr", "split": False}
    job = prepare_cut(edit, keyless, scratch, flags, FrameRange.starting(frame, 1))
    if path.exists() and any(map(path.samefile, job.footage_files())):
        raise InputError(f"{path}: is the shot's own footage. Choose another name.")
    return InpaintRequest(job=job, path=absolute(path))


def locate_inpainter(name: str) -> Path:
    """A folder, or a hub name that is in the local cache. Nothing is downloaded."""
    folder = absolute(name) if absolute(name).is_dir() else _cached(name)
    index = folder / "model_index.json"
    try:
        kind = json.loads(index.read_bytes())["_class_name"]
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(
            f"{index}: is missing or damaged. --model takes the top folder of a diffusers model."
        ) from None
    if kind not in _PIPELINES:
        raise InputError(f"{folder}: holds a {kind}. Give a Stable Diffusion or SDXL model.")
    if not any(folder.glob("unet/*.safetensors")):
        raise InputError(f"{folder}: no .safetensors weights in unet. Download it again.")
    return folder


def _cached(name: str) -> Path:
    from huggingface_hub import try_to_load_from_cache

    owner, _, model = name.partition("/")
    if not owner.strip(".~") or not model or "/" in model:
        raise InputError(f"--model {name}: is neither a folder nor a hub name like OWNER/MODEL.")
    try:
        index = try_to_load_from_cache(name, "model_index.json")
    except ValueError:
        index = None
    if not isinstance(index, str):
        raise InputError(
            f"--model {name}: is not a folder, nor in this machine's Hugging Face cache. "
            f"`hf download {shlex.quote(name)}` fetches it, which takes several GB; "
            "or leave --model out."
        )
    return Path(index).parent
