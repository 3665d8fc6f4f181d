"""A request to the engine for a picture to start a key from, optionally with a model."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.base.value import Value, stored_as
from mvoc.bridge.job.checks import check_request, with_studio_config
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.prepare import resolve_shot
from mvoc.bridge.models.locate import locate_key_model, locate_model, takes_instructions
from mvoc.bridge.shot.notes import plain_values
from mvoc.bridge.shot.settings import Device, Seed, StepCount, resolve
from mvoc.bridge.shot.shot import Clip, Shot
from mvoc.bridge.timeline.cut import Cut
from mvoc.bridge.work.base import BaseWork

KEY_FORMATS = (".exr", ".png", ".tif", ".tiff")


class Inpainter(Value):
    """A picture model whose files are on this machine, and the settings to propose a key with."""

    model: Path | str = Field(
        description="Propose the key with flux2-klein-4b, or a diffusers inpainting model."
    )
    prompt: str = Field(
        default="",
        description="An instruction for FLUX.2, or a description for an inpainting model.",
    )
    steps: StepCount | None = Field(
        default=None, description="Sampling steps; 4 for FLUX.2 and 30 for inpainting if not given."
    )
    denoise: float = Field(
        default=0.6,
        ge=0.01,
        le=1,
        description="The share of inpainting steps to run; 1 repaints all.",
    )
    seed: Seed = Field(default=0, description="The seed of the starting noise.")
    device: Device = Field(default="auto", description="The device that the model runs on.")


class InpaintRequest(Value):
    """A request to render the job's one frame, inpaint it if asked, and save it at `path`."""

    job: Job
    path: Path
    inpainter: Inpainter | None = None
    # If this is set, the engine remembers the picture by it, for `CheckKey`.
    export_id: str | None = None


class Inpaint(BaseWork):
    type: Literal["inpaint"] = "inpaint"
    request: Annotated[InpaintRequest, stored_as("order")]


class CheckKey(BaseWork):
    """Asks for a `KeyCheck` of the job's only key against a result that was exported."""

    type: Literal["check_key"] = "check_key"
    job: Job
    export_id: str


class KeyCheck(Value):
    is_painted: bool


def export_id(shot: Shot, frame: int) -> str:
    return f"export_{checksum(f'{frame} {shot.model_dump_json()}'.encode())}"


def has_result(shot: Shot) -> bool:
    """Return whether a render of the shot would be more than the paste."""
    return bool(shot.keys or shot.dialled_keys or any(map(shot.settings.get, ("look", "auto_key"))))


def prepare_key_check(shot: Shot, key: Clip, exported_as: str) -> CheckKey:
    colour = {name: value for name, value in shot.settings.items() if name == "ocio"}
    keyed, settings = shot.plate_only.replace(keys=(key,)), resolve(with_studio_config(colour))
    job = resolve_shot(keyed, settings, absolute("."), Problems())
    return CheckKey(job=job, export_id=exported_as)


def located(propose: bool | Inpainter) -> Inpainter | None:
    """Return the model that is to propose a key, if any, with its name replaced by its folder."""
    if not isinstance(propose, Inpainter):
        return None
    folder = locate_key_model(str(propose.model))
    if takes_instructions(folder) and "denoise" in propose.model_fields_set:
        raise InputError("--denoise is only for inpainting. FLUX.2 repaints the whole picture.")
    return propose.replace(model=folder)


def prepare_picture(
    cut: Cut, frame: int, path: Path, propose: bool | Inpainter, is_paste: bool
) -> Inpaint:
    """Prepare a picture to start a key from: the shot's result, if it has one, or else the paste.

    `propose` is True for the `fit` method's guess, or a model to paint with. Both ignore any keys.
    """
    if path.suffix.lower() not in KEY_FORMATS:
        raise InputError(f"{path}: give it a name that ends in one of {', '.join(KEY_FORMATS)}.")
    frames, problems = FrameRange.starting(frame, 1), Problems(cut.faults)
    is_result, inpainter = has_result(cut.shot) and not (propose or is_paste), located(propose)
    method = {"method": "fit", "auto_key": True} if propose is True else {"method": "paste"}
    shot, overrides = (cut.shot, {}) if is_result else (cut.shot.keyless, method | {"look": None})
    settings, model = check_request(
        shot, overrides | {"format": "exr"}, frames, locate_model, problems
    )
    # Notes apply on top of every key, so a key that showed them would get them twice.
    settings = settings.replace(adjust=plain_values(settings.adjust))
    job = resolve_shot(shot, settings, path.parent, problems)
    job = job.replace(frames=frames, model=model if is_result else None)
    if path.exists() and any(map(path.samefile, job.footage_files())):
        raise InputError(f"{path}: is the shot's own footage. Choose another name.")
    request = InpaintRequest(job=job, path=absolute(path), inpainter=inpainter)
    return Inpaint(request=request.replace(export_id=export_id(shot, frame) if is_result else None))
