"""A shot and its footage as the user describes them, before any file is looked up."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from fractions import Fraction
from typing import Any, TypeVar

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import StrPath
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.bridge.shot.shot import Align, Alpha, ReadOptions

# A curve is one value for the whole shot, or values by frame. The frame None is the shot's first.
Curve = float | Mapping[int, float] | Mapping[int | None, float]


@dataclass(eq=False)
class FootageSpec:
    """A movie, still, folder or frame pattern, and the `ReadOptions` that are declared for it."""

    path: StrPath
    _: KW_ONLY
    colour_space: str | None = None
    alpha: Alpha | None = None
    channel: str | None = None
    # Any offset, even 0, settles a line-up that the file numbers leave unclear.
    offset: int | None = None
    align: Align | None = None


@dataclass(eq=False, kw_only=True)
class ElementSpec(FootageSpec):
    """An element's footage, matte, `Placement` and `Treatment`. Its pivot is its centre."""

    matte: FootageSpec | StrPath | None = None
    x: Curve | None = None
    y: Curve | None = None
    scale: Curve | None = None
    rotate: Curve | None = None
    pivot: tuple[float, float] | None = None
    shutter: float = 0
    choke: float = 0
    soften: float = 0
    defocus: float = 0
    flop: bool = False
    slip: int = 0
    # `new_shot` pins the element to the plate on this frame.
    pin: int | None = None


@dataclass(eq=False, kw_only=True)
class HoldoutSpec(FootageSpec):
    """A holdout's matte, and the names of the elements that it hides. None means all."""

    hides: Iterable[str] | str | None = None


@dataclass(eq=False, kw_only=True)
class KeySpec(FootageSpec):
    """A key's image, and the frame of the shot that it shows, which by default is the first."""

    frame: int | None = None


S = TypeVar("S", bound=FootageSpec)


def as_spec(given: FootageSpec | StrPath, kind: type[S]) -> S:
    if isinstance(given, kind):
        return given
    return kind(given.path, **read_fields(given)) if isinstance(given, FootageSpec) else kind(given)


def as_specs(given: Iterable[FootageSpec | StrPath], kind: type[S]) -> list[S]:
    """Turn each item into a spec. A single path stands for a list of one."""
    items = [given] if isinstance(given, str | os.PathLike | FootageSpec) else given
    return [as_spec(each, kind) for each in items]


def read_fields(spec: FootageSpec) -> dict[str, Any]:
    fields = {name: getattr(spec, name) for name in ReadOptions.model_fields}
    return {name: value for name, value in fields.items() if value is not None}


@dataclass
class ShotSpec:
    name: str
    plate: FootageSpec
    elements: list[ElementSpec] = field(default_factory=list)
    keys: list[KeySpec] = field(default_factory=list)
    holdouts: list[HoldoutSpec] = field(default_factory=list)
    depth: FootageSpec | None = None
    frames: FrameRange | None = None
    rate: Fraction | None = None
    settings: SettingOverrides = field(default_factory=dict)
