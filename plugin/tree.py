"""Describes the node tree that rebuilds a comp: the elements over (plate × shadow + light).

Each node host, and each file that `mvoc export` writes for one, only spells these steps.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from .host import FileSequence, Result, Size

Part = Literal["shadow", "light", "opacity"]


class TreeClip(NamedTuple):
    """Footage, and the frames on which it plays."""

    # This is the path of a still or a movie, or else a sequence.
    files: FileSequence | str
    # These are a sequence's file numbers, or a movie's frames counted from 0. A still has None.
    numbers: range | None
    frames: range


class TreePlate(NamedTuple):
    """The plate of a tree that is not connected to a host's own."""

    clip: TreeClip
    size: Size
    pixel_aspect: float


class TreeStep(NamedTuple):
    """One pass, which is combined with the picture so far, in the passes' working space.

    A shadow multiplies the picture, a light is added to it, and an element goes over it. `part`
    names the step's mix, from 0 for no change to 1. An element's mix is its opacity.
    """

    part: Part
    # Elements count from 1, back to front. A pass that all elements share has 0 and no name.
    number: int
    element: str
    clip: TreeClip
    # If this is set, a further mix named `grade` dissolves from it to `clip`.
    ungraded: TreeClip | None = None

    def name(self, part: str | None = None) -> str:
        """Return a name that is valid for a node in every host, such as `shadow1`."""
        return f"{part or self.part}{self.number or ''}"

    def title(self, part: str | None = None) -> str:
        return f"{self.element} {part or self.part}".strip()


def steps_of(result: Result) -> list[TreeStep]:
    def clip(name: str) -> TreeClip | None:
        files = result.passes.get(name)
        return TreeClip(files, result.numbers, result.frames) if files else None

    def steps(part: Part, pattern: str, ungraded: str = "") -> Iterator[TreeStep]:
        for number, name in enumerate(result.elements, 1):
            if own := clip(pattern.format(name)):
                yield TreeStep(part, number, name, own, clip(ungraded.format(name)))

    def effects(part: Part) -> list[TreeStep]:
        shared = TreeClip(result.passes[part], result.numbers, result.frames)
        return [*steps(part, f"split/{{}}/{part}")] or [TreeStep(part, 0, "", shared)]

    elements = steps("opacity", "element/{}", "split/{}/ungraded")
    return [*effects("shadow"), *effects("light"), *elements]
