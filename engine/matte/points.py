"""Prompts as the tracker takes them, and whether a mask obeys them."""

from enum import IntEnum
from typing import NamedTuple

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.work.matte import Prompt
from mvoc.engine.pixels.boxes import Size


class Label(IntEnum):
    """SAM's numbers."""

    EXCLUDE = 0
    CLICK = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3


class PromptPoint(NamedTuple):
    """From the top left, as shares of the picture's sides."""

    x: float
    y: float
    label: Label


Points = list[PromptPoint]


def to_points(prompts: list[Prompt], size: Size) -> Points:
    def point(x: float, y: float, label: Label) -> PromptPoint:
        return PromptPoint(min(max(x / size[0], 0), 1), min(max(1 - y / size[1], 0), 1), label)

    corners, clicks = [], []
    for prompt in prompts:
        (left, bottom), (right, top) = prompt.points[0], prompt.points[-1]
        if prompt.kind == "box":
            corners += [point(left, top, Label.TOP_LEFT), point(right, bottom, Label.BOTTOM_RIGHT)]
        else:
            clicks.append(point(left, bottom, Label[prompt.kind.upper()]))
    # The model was trained with the box first.
    return corners + clicks


def has_box(points: Points) -> bool:
    return any(point.label == Label.TOP_LEFT for point in points)


def ignored(points: Points, mask: Pixels) -> Points:
    """The clicks that lie on the wrong side of a mask, which is above 0 on the object."""
    return [
        point
        for point in points
        if point.label in (Label.CLICK, Label.EXCLUDE)
        and (mask[cell(point, mask)] > 0) != (point.label == Label.CLICK)
    ]


def cell(point: PromptPoint, mask: Pixels) -> tuple[int, int]:
    height, width = mask.shape
    return min(int(point.y * height), height - 1), min(int(point.x * width), width - 1)
