"""Slips an element in time, together with its matte."""

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.media.probe import read_header
from mvoc.bridge.shot.footage import Sequence, Still, find_footage
from mvoc.bridge.shot.shot import Clip, Element


def with_slip(element: Element, slip: int, shot: FrameRange) -> Element:
    """Return the element slipped by `slip` frames in all, for as long as its footage lasts."""
    if not (by := slip - element.treatment.slip):
        return element
    clip, matte = (x and _slipped(x, by, shot) for x in (element.clip, element.matte))
    # A matte may have shorter handles than its element.
    clip = clip and matte and clip.trimmed(matte.frames) if element.matte else clip
    if clip is None:
        raise InputError(f"--slip {slip}: would leave no frame of {element.name} in the shot.")
    return element.replace(clip=clip, matte=matte, treatment=element.treatment.replace(slip=slip))


def _slipped(clip: Clip, by: int, shot: FrameRange) -> Clip | None:
    if isinstance(clip.footage, Still):
        return clip
    if isinstance(clip.footage, Sequence):
        available = find_footage(clip.footage.path).numbers
    else:
        available = FrameRange.starting(0, read_header(clip.footage, 0, None).movie_frames or 1)
    assert available
    frames = available.shifted(clip.frames.first - clip.source_start + by)
    return clip.replace(frames=frames, source_start=available.first).trimmed(shot)
