"""Puts an element where its placement says, with motion blur."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import NOWHERE, Box, Size, reframed
from mvoc.engine.pixels.geometry import corners, shift, warped
from mvoc.engine.pixels.layers import Matrix

_MOST_SAMPLES = 64


def placed(
    rgba: Pixels, own: Box, matrix_at: Callable[[float], Matrix], shutter: float, size: Size
) -> tuple[Pixels, Box]:
    """A whole frame, and the box in it that is used.

    `rgba` fills the box `own` of its footage. `matrix_at` takes frames from the current one.
    """
    frame = Box(0, 0, *size)
    matrices = [matrix_at(time) for time in _shutter_times(own, matrix_at, shutter)]
    if all(np.array_equal(matrix, np.eye(3)) for matrix in matrices):
        return reframed(rgba, own, frame), own.within(frame) or NOWHERE
    result = np.zeros((size[1], size[0], 4), np.float32)
    used = []
    for matrix in matrices:
        points = corners(own, matrix)
        reach = 1 + abs(matrix[:2, :2]).sum(axis=1)
        if box := Box.covering(*(points.min(1) - reach), *(points.max(1) + reach)).within(frame):
            to_box = shift(-box.left, -box.top) @ matrix @ shift(own.left, own.top)
            result[box.slices] += warped(rgba, to_box, box.size) / len(matrices)
            used.append(box)
    return result, reduce(Box.joined, used) if used else NOWHERE


def _shutter_times(own: Box, matrix_at: Callable[[float], Matrix], shutter: float) -> list[float]:
    """Close enough together that no corner moves by more than a pixel between two."""
    path = [corners(own, matrix_at(time)) for time in np.linspace(-0.5, 0.5, 5) * shutter]
    travel = np.linalg.norm(np.diff(path, axis=0), axis=1).sum(axis=0).max()
    count = min(max(math.ceil(travel), 1), _MOST_SAMPLES)
    return [shutter * ((index + 0.5) / count - 0.5) for index in range(count)]
