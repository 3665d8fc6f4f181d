"""What a host gives to a compose, and what it gets back. Frames are the host's own."""

from __future__ import annotations

import re
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

Role = Literal["plate", "element", "matte", "holdout", "key"]
Size = tuple[int, int]
Shares = Generator[float, None, None]

_NUMBERED = re.compile(r"(.*?)(\d+)(\.[^.]+)", re.ASCII | re.DOTALL)


class ComposeError(Exception):
    """Its message names the cause and the way out, and is shown to the artist as it is."""


class Status(NamedTuple):
    stage: str
    done: float
    seconds_left: float | None = None

    def __str__(self) -> str:
        minutes, seconds = divmod(round(self.seconds_left or 0), 60)
        left = f", {minutes}:{seconds:02d} left" if self.seconds_left else ""
        return f"{self.stage} {self.done:.0%}{left}"


@dataclass(frozen=True)
class Footage:
    """Files that play frame for frame, as they are."""

    # A movie, a still, or a sequence spelled with #### or %04d.
    path: str
    # The file number, or a movie's frame counted from 0, on the layer's first frame.
    start: int = 0
    # By its name in the host's colour config. None leaves it to the file.
    colour_space: str | None = None
    alpha: Literal["none", "straight", "premultiplied"] | None = None
    # For a matte. None leaves it to the file: its alpha if that varies, else its grey.
    channel: str | None = None


class Baker(Protocol):
    """The host's own render of one layer: alone, ungraded, as premultiplied RGBA in EXR files."""

    @property
    def colour_space(self) -> str | None:
        """That of the files which it writes."""

    def recipe(self) -> str | None:
        """Text that changes whenever the picture may have. None if the host cannot tell."""

    def render(self, frames: range, folder: Path, size: Size | None) -> Shares:
        """Write a numbered file for each frame into an empty folder, yielding the share done.

        `size` is the plate's, to be met if the host can. The generator is closed on a cancel,
        and leaves the host's settings as it found them however it ends.
        """


@dataclass(frozen=True)
class Layer:
    role: Role
    name: str
    # A key has one.
    frames: range
    # None if it must be baked.
    footage: Footage | None
    baker: Baker


@dataclass(frozen=True)
class Selection:
    name: str
    # Each shot gets a folder in this one, for its versions and its bakes.
    folder: Path
    rate: float
    # The plate first, then back to front, with each matte after its element.
    layers: list[Layer]
    # The values of `installation.controls()`, by name.
    settings: dict[str, Any] = field(default_factory=dict)
    # An OpenColorIO config. None stands for the built-in ACES studio config.
    colour_config: str | None = None
    # The plate's pixel size if all layers fill one picture, whatever their own sizes, as in a
    # timeline. None if they lie pixel on pixel from the bottom left corner, as in a node graph.
    size: Size | None = None
    # Whether the host mixes each element's own shadow, light and grade.
    split: bool = False

    @property
    def plate(self) -> Layer:
        return self.layers[0]


@dataclass(frozen=True)
class Files:
    """An image sequence."""

    folder: str
    prefix: str
    padding: int
    suffix: str

    @classmethod
    def around(cls, path: str) -> tuple[Files, int] | None:
        """The sequence that a numbered file belongs to, and its number."""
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


@dataclass(frozen=True)
class Result:
    """A finished version."""

    # Such as `v003`.
    version: str
    folder: str
    frames: range
    # The files' numbers, one for each of `frames`.
    numbers: range
    # In the plate's colour space, or in its bake's.
    comp: Files
    # The other passes by their folder, such as `effect`, `element/robot` or `split/robot/shadow`.
    passes: dict[str, Files]
    # The linear space that those are in, and must be combined in.
    working_space: str
    # Each element's name in `passes`, in the order of the selection.
    elements: list[str]
    notices: list[str]
    is_preview: bool = False


class Host(Protocol):
    @property
    def home(self) -> str:
        """The host's program folder, whose libraries are kept out of our own process."""

    def selection(self) -> Selection: ...

    def place(self, result: Result, selection: Selection) -> Baker:
        """Add a result as one undo step, or add nothing. Returns the host's own render of it."""


def file_stamp(path: str) -> tuple[str, int, int]:
    """For a recipe: it changes when the file is written again."""
    try:
        stat = Path(path).stat()
    except OSError:
        return path, 0, 0
    return path, stat.st_size, stat.st_mtime_ns


def safe_name(name: str) -> str:
    """For a folder on any system, with nothing that a host would read as a pattern or as code."""
    return re.sub(r"[^\w-]+", "_", name).strip("_")[:48] or "shot"
