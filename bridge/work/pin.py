"""A request to the engine to pin an element to the plate."""

from typing import Literal

from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import describe_frames
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.job.checks import with_studio_config
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.prepare import resolve_shot
from mvoc.bridge.shot.settings import resolve
from mvoc.bridge.shot.shot import Element, Shot
from mvoc.bridge.work.base import BaseWork


class PinElement(BaseWork):
    """Asks for the `Placement` that keeps an element on the ground that it has on `frame`."""

    type: Literal["pin"] = "pin"
    job: Job
    element: str
    frame: int


def prepare_pin(shot: Shot, name: str, frame: int) -> PinElement:
    """Check that an element can be pinned on `frame`. The request replaces any earlier pin."""
    element = shot.elements[shot.element_names.index(name)]
    _check(shot, element, frame)
    element = element.replace(placement=element.placement.without_pin(frame))
    # The tracker avoids the elements that are cut out of the plate, and needs no others.
    in_plate = (x for x in shot.elements if x.clip.footage == shot.plate.footage and x.name != name)
    colour = {key: value for key, value in shot.settings.items() if key == "ocio"}
    holdouts = tuple(each.replace(hides=()) for each in shot.holdouts)
    needed = shot.keyless.replace(elements=(*in_plate, element), holdouts=holdouts, settings=colour)
    job = resolve_shot(needed, resolve(with_studio_config(colour)), absolute("."), Problems())
    return PinElement(job=job, element=name, frame=frame)


def _check(shot: Shot, element: Element, frame: int) -> None:
    refusal = f"{element.name} cannot be pinned on frame {frame}"
    for owner, frames in (("the shot has", shot.frames), ("it shows only on", element.clip.frames)):
        if frame not in frames:
            raise InputError(f"{refusal}, as {owner} {describe_frames(frames.numbers)}.")
    if element.transforms or shot.transforms:
        remedy = "Pin it from your host, which bakes the transform."
        raise InputError(f"{refusal}, as it or the plate has an editor's transform.", remedy)
