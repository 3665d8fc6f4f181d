"""The interface between the shared plugin code and each host. Frame numbers are the host's."""

from __future__ import annotations

import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

T = TypeVar("T")
Role = Literal["plate", "element", "matte", "holdout", "depth", "key"]
Size = tuple[int, int]
# A running bake is a generator that yields the fraction done, from 0 to 1, after each step.
BakeSteps = Generator[float, None, None]

# As a layer's colour space, this means the linear space with the primaries of the plate's.
PLATE_LINEAR = "plate_linear"

_NUMBERED = re.compile(r"(.*?)(\d+)(\.[^.]+)", re.ASCII | re.DOTALL)


class ComposeError(Exception):
    """An error that is shown to the artist verbatim. Its message gives the cause and the remedy."""


class Status(NamedTuple):
    stage: str
    done: float
    seconds_left: float | None = None

    def __str__(self) -> str:
        minutes, seconds = divmod(round(self.seconds_left or 0), 60)
        left = f", {minutes}:{seconds:02d} left" if self.seconds_left else ""
        return f"{self.stage} {self.done:.0%}{left}"


# A command yields its progress after each short step, and returns its outcome.
Steps = Generator[Status, None, T]


@dataclass(frozen=True)
class HostFootage:
    """Files that mvoc can read directly, one file frame for each frame of the layer."""

    # The path names a movie, a still, or a sequence written with #### or %04d.
    path: str
    # The layer starts on this file number, or on this movie frame counted from 0.
    start: int = 0
    # This is a name in the host's colour config. If it is None, mvoc infers the file's space.
    colour_space: str | None = None
    alpha: Literal["none", "straight", "premultiplied"] | None = None
    # A matte is read from this channel. With None, mvoc uses alpha if that varies, or else RGB.
    channel: str | None = None


class Baker(Protocol):
    """Makes the host render one layer to EXR files: alone, ungraded and premultiplied."""

    @property
    def colour_space(self) -> str | None:
        """Return the colour space of the files that `render` writes."""

    def cache_key(self) -> str | None:
        """Return text that changes with the picture, or None if changes cannot be detected."""

    def render(self, frames: range, folder: Path, size: Size | None) -> BakeSteps:
        """Write a numbered file for each frame into an empty folder, yielding the fraction done.

        Render at `size`, the plate's size, if the host can. Restore the host's settings on success,
        on failure, and when the generator is closed to cancel the bake.
        """


@dataclass(frozen=True)
class HostLayer:
    role: Role
    name: str
    # A layer whose role is `key` has exactly one frame.
    frames: range
    # The footage is None if the layer must be baked.
    footage: HostFootage | None
    baker: Baker


@dataclass(frozen=True)
class Selection:
    """The shot that the artist has selected in the host."""

    name: str
    # Each shot gets a subfolder here for its versions and bakes.
    folder: Path
    rate: float
    # The plate comes first. The rest are back to front, with each matte after its element.
    layers: list[HostLayer]
    # The settings are the values of `installation.controls()`, by name.
    settings: dict[str, Any] = field(default_factory=dict)
    # This is the path of an OpenColorIO config. None means the built-in ACES studio config.
    colour_config: str | None = None
    # This is the plate's size, which bakes get. Layers of another size are scaled to its width.
    # Nuke aligns layers pixel for pixel from the bottom left corner, and leaves this as None.
    size: Size | None = None
    # If true, layers of another size are centred pixel for pixel, and not scaled.
    centred: bool = False
    # If true, the host rebuilds the comp in float, from separate passes for each element.
    split_passes: bool = False
    # If true, the host ignores EXR data windows, so every pass is written whole.
    full_frame: bool = False
    # The host takes footage in a data space such as `Raw` to be in this space already.
    working_space: str = "scene_linear"

    @property
    def plate(self) -> HostLayer:
        return self.layers[0]

    @property
    def shot_folder(self) -> Path:
        return self.folder / safe_name(self.name)


@dataclass(frozen=True)
class FileSequence:
    folder: str
    prefix: str
    padding: int
    suffix: str

    @classmethod
    def of_file(cls, path: str) -> tuple[FileSequence, int] | None:
        """Return a file's sequence and its number, or None if its name has no number."""
        match = _NUMBERED.fullmatch(Path(path).name)
        if match is None:
            return None
        return cls(Path(path).parent.as_posix(), match[1], len(match[2]), match[3]), int(match[2])

    def name(self, number: int) -> str:
        return f"{self.prefix}{number:0{self.padding}d}{self.suffix}"

    def file(self, number: int) -> str:
        return f"{self.folder}/{self.name(number)}"

    @property
    def hashes(self) -> str:
        return f"{self.folder}/{self.prefix}{'#' * max(self.padding, 1)}{self.suffix}"

    @property
    def printf(self) -> str:
        return f"{self.folder}/{self.prefix}%0{max(self.padding, 1)}d{self.suffix}"


class SpaceNames(NamedTuple):
    """An OpenColorIO config, and its names for a result's spaces, or None where it has none."""

    config: str
    plate: str | None
    working: str | None
    scene_linear: str | None


@dataclass(frozen=True)
class Result:
    """A rendered version of a shot, such as `v003`, ready to be placed in the host."""

    version: str
    folder: str
    frames: range
    # These are the files' numbers, one for each of `frames`.
    numbers: range
    # The comp is in the plate's colour space, or in the bake's if the plate was baked.
    comp: FileSequence
    # The other passes are listed by folder, such as `element/robot` or `split/robot/shadow`.
    passes: dict[str, FileSequence]
    # The other passes are in this linear colour space, and must be combined in it.
    working_space: str
    # These are the elements' names as used in `passes`, in the order of the selection.
    elements: list[str]
    notices: list[str]
    is_preview: bool = False
    # These lines say how much of each key was kept, and where one more would help.
    kept: Sequence[str] = ()
    spaces: SpaceNames = SpaceNames("", None, None, None)  # noqa: RUF009

    @classmethod
    def of(cls, answer: dict[str, Any], frames: range) -> Result:
        passes = {name: FileSequence(**fields) for name, fields in answer["passes"].items()}
        numbers = range(answer["first_number"], answer["first_number"] + len(frames))
        copied = ("version", "folder", "working_space", "elements", "notices", "kept")
        fields = {name: answer[name] for name in copied}
        fields["spaces"] = SpaceNames(*answer["spaces"])
        return cls(frames=frames, numbers=numbers, comp=passes.pop("comp"), passes=passes, **fields)

    def check_frames(self, what: str, found: range) -> None:
        """Raise unless `found`, the frames of the clip named `what`, are this result's frames."""
        if found != self.frames:
            raise ComposeError(
                f"{what} lies on frames {found.start}-{found.stop - 1}, not {self.frames[0]}-"
                f"{self.frames[-1]}, so nothing was added. The result is in {self.folder}."
            )


class Host(Protocol):
    # The host is installed in this folder, which is removed from mvoc's search paths.
    program_folder: str

    def selection(self) -> Selection: ...

    def place(self, result: Result, selection: Selection) -> Baker:
        """Add the whole result, or nothing on failure. Return a baker for what was added."""


class NodeHost(Host, Protocol):
    """A node graph that takes a key as a node of its own."""

    def add_key(self, picture: HostFootage, frame: int) -> None:
        """Add a node that shows `picture`, and is named as the key of `frame`."""


def overlap(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def fingerprint(path: str) -> tuple[str, int, int]:
    """Return a file's path, size and mtime, for a cache key. A missing file gives zeros."""
    try:
        stat = Path(path).stat()
    except OSError:
        return path, 0, 0
    return path, stat.st_size, stat.st_mtime_ns


def safe_name(name: str) -> str:
    """Return a portable folder name with nothing that a host would read as a pattern or as code."""
    return re.sub(r"[^\w-]+", "_", name).strip("_")[:48] or "shot"
