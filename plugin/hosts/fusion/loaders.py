"""Reads Fusion's Loaders and MediaIns: their frames and files, and the space of their pixels."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ... import installation
from ...host import FileSequence, HostFootage
from .tools import kind_of, upstream

# A picture that has passed one of these tools is taken to be linear.
_CONVERTERS = ("GamutConvert", "OCIOColorSpace", "CineonLog")
# If any of these inputs is set, a Loader does not show its files as they are.
_ALTERING = ("Reverse", "ImportMode", "MakeAlphaSolid", "InvertAlpha", "Gamut.GammaAction")


class LoaderClip(NamedTuple):
    """The only clip of a Loader."""

    path: str
    frames: range
    length: int
    trim_in: int
    trim_out: int
    first_number: int
    is_movie: bool

    @classmethod
    def of(cls, comp: Any, tool: Any) -> LoaderClip | None:
        attributes = tool.GetAttrs()
        if kind_of(tool) != "Loader" or len(attributes.get("TOOLST_Clip_Name") or ()) != 1:
            return None
        own = {x.partition("_Clip_")[2]: y.get(1) for x, y in attributes.items() if "_Clip_" in x}
        path = Path(comp.MapPath(own["Name"])).as_posix()
        numbers = (int(own[name]) for name in ("Length", "TrimIn", "TrimOut", "InitialFrame"))
        length, trim_in, trim_out, first = numbers
        frames = range(int(own["Start"]), int(own["End"]) + 1)
        return cls(path, frames, length, trim_in, trim_out, first, bool(own["IsMultiFrame"]))

    @property
    def is_still(self) -> bool:
        return self.length == 1


def frames_of(comp: Any, tool: Any) -> range | None:
    """Return the frames of the footage that a tool's picture comes from, unless that is a still."""
    source = _chain(tool)[-1]
    if kind_of(source) == "MediaIn":
        return range(int(source.GetInput("GlobalIn")), int(source.GetInput("GlobalOut")) + 1)
    clip = LoaderClip.of(comp, source)
    return clip.frames if clip and not clip.is_still else None


def footage_of(comp: Any, tool: Any, space: str | None) -> HostFootage | None:
    """Return a Loader's footage, or None unless its files play as they are, frame for frame."""
    clip = LoaderClip.of(comp, tool)
    if clip is None or any(map(tool.GetInput, _ALTERING)):
        return None
    if not installation.is_readable(clip.path):
        return None
    space = None if _is_exr(clip.path) else space
    if clip.is_still:
        return HostFootage(clip.path, 0, space)
    if len(clip.frames) != clip.trim_out - clip.trim_in + 1:
        return None
    if clip.is_movie:
        return HostFootage(clip.path, clip.trim_in, space)
    found = FileSequence.of_file(clip.path)
    return found and HostFootage(found[0].hashes, clip.first_number + clip.trim_in, space)


def is_linear(comp: Any, tool: Any, is_managed: bool) -> bool:
    """Return whether a tool gives linear light. `is_managed` says so of Resolve's MediaIns."""
    chain = _chain(tool)
    source, clip = chain[-1], LoaderClip.of(comp, chain[-1])
    if any(kind_of(each) in _CONVERTERS for each in chain) or source.GetInput("Gamut.GammaAction"):
        return True
    if kind_of(source) == "MediaIn":
        return is_managed or _is_exr(source.GetData("MediaProps.MEDIA_PATH") or "")
    return clip is None or _is_exr(clip.path)


def _chain(tool: Any) -> list[Any]:
    """Return a tool and those that feed its main input, up to their source."""
    chain = [tool]
    while (source := upstream(chain[-1])) is not None:
        chain.append(source)
    return chain


def _is_exr(path: str) -> bool:
    return path.lower().endswith(".exr")
