"""Converts clicks and boxes to points for SAM, the tracker, and checks a mask against them."""

from enum import IntEnum
from typing import NamedTuple

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.work.matte import Prompt
from mvoc.engine.pixels.boxes import Box, Size


class Label(IntEnum):
    """The kinds of point, numbered as SAM numbers them."""

    EXCLUDE = 0
    CLICK = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3


class PromptPoint(NamedTuple):
    """A point measured from the top left, as fractions of the picture's width and height."""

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


def box_around(points: Points, frame: Box) -> Box:
    xs, ys = [point.x * frame.right for point in points], [x.y * frame.bottom for x in points]
    return Box.covering(min(xs), min(ys), max(xs), max(ys))


def in_crop(points: Points, crop: Box, frame: Box) -> Points:
    """Restate a frame's points as fractions of a crop."""
    width, height = crop.size
    return [
        PromptPoint(
            (x * frame.right - crop.left) / width, (y * frame.bottom - crop.top) / height, label
        )
        for x, y, label in points
    ]


def unmet_clicks(points: Points, mask: Pixels) -> Points:
    """Return the clicks that miss the object (`mask` > 0), and the exclusions that hit it."""
    clicks = (point for point in points if point.label in (Label.CLICK, Label.EXCLUDE))
    return [x for x in clicks if (mask[grid_index(x, mask)] > 0) != (x.label == Label.CLICK)]


def grid_index(point: PromptPoint, mask: Pixels) -> tuple[int, int]:
    height, width = mask.shape
    return min(int(point.y * height), height - 1), min(int(point.x * width), width - 1)
