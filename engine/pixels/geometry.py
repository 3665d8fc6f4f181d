"""Affine transforms and element placement. y runs down; a pixel's centre is its index + 0.5."""

import math
from collections.abc import Callable
from functools import reduce

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.placement import Placement
from mvoc.engine.pixels.boxes import NOWHERE, Box, Size, blank, reframed
from mvoc.engine.pixels.layers import Matrix, resized, size_of

_MAX_SAMPLES = 64


def shift(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def stretch(x: float, y: float) -> Matrix:
    return np.diag([x, y, 1]).astype(np.float64)


def corners(box: Box, matrix: Matrix) -> Matrix:
    """Return the box's transformed corners, as a row of x and a row of y."""
    left, top, right, bottom = box
    points = [[left, right, left, right], [top, top, bottom, bottom], [1] * 4]
    return np.asarray(matrix @ points)[:2]


def mapped(box: Box, matrix: Matrix) -> Box:
    """Return the bounding box of the transformed box."""
    points = corners(box, matrix)
    return Box.covering(*points.min(axis=1), *points.max(axis=1))


def placement_matrix(
    placement: Placement, frame: float, source_height: int, plate_height: int, pixel_aspect: float
) -> Matrix:
    """Map element pixels to plate pixels. By default, the bottom left corners are aligned."""
    pose, (pivot_x, pivot_y) = placement.at(frame), placement.pivot
    cos, sin = math.cos(math.radians(pose.rotate)), math.sin(math.radians(pose.rotate))
    # Rotate in display space, with anamorphic pixels unsqueezed.
    turn = np.array([[cos, -sin / pixel_aspect, 0], [sin * pixel_aspect, cos, 0], [0, 0, 1]])
    y_up = shift(0, source_height) @ stretch(1, -1)
    y_down = shift(0, plate_height) @ stretch(1, -1)
    about_pivot = turn @ stretch(pose.scale, pose.scale) @ shift(-pivot_x, -pivot_y)
    return np.asarray(y_down @ shift(pivot_x + pose.x, pivot_y + pose.y) @ about_pivot @ y_up)


def warped(pixels: Pixels, matrix: Matrix, size: Size) -> Pixels:
    """Resample bilinearly, after averaging down along any axis that the matrix shrinks."""
    source = size_of(pixels)
    if np.array_equal(matrix, shift(*(moved := matrix[:2, 2].round()))):
        return reframed(pixels, Box(0, 0, *source).moved(*map(int, moved)), Box(0, 0, *size))
    shape = size[::-1] + pixels.shape[2:]
    if abs(np.linalg.det(matrix)) < 1e-9:
        return np.zeros(shape, np.float32)
    scale_x, scale_y = np.minimum(np.linalg.norm(matrix[:2, :2], axis=0), 1)
    small = max(round(source[0] * scale_x), 1), max(round(source[1] * scale_y), 1)
    matrix = matrix @ stretch(source[0] / small[0], source[1] / small[1])
    by_index = shift(-0.5, -0.5) @ matrix @ shift(0.5, 0.5)
    result = cv2.warpAffine(resized(pixels, small), by_index[:2], size, flags=cv2.INTER_LINEAR)
    return np.asarray(result, np.float32).reshape(shape)


def placed(
    rgba: Pixels, source: Box, matrix_at: Callable[[float], Matrix], shutter: float, size: Size
) -> tuple[Pixels, Box]:
    """Return the element placed in a frame of `size`, and the box outside which it is empty.

    `rgba` is the part of the element's footage that lies in the box `source`. `matrix_at` gives the
    placement at a time offset in frames, for motion blur.
    """
    frame = Box(0, 0, *size)
    matrices = [matrix_at(time) for time in _shutter_times(source, matrix_at, shutter)]
    if all(np.array_equal(matrix, np.eye(3)) for matrix in matrices):
        return reframed(rgba, source, frame), source.within(frame) or NOWHERE
    result = blank((size[1], size[0], 4))
    used = []
    for matrix in matrices:
        points = corners(source, matrix)
        reach = 1 + abs(matrix[:2, :2]).sum(axis=1)
        if box := Box.covering(*(points.min(1) - reach), *(points.max(1) + reach)).within(frame):
            to_box = shift(-box.left, -box.top) @ matrix @ shift(source.left, source.top)
            result[box.slices] += warped(rgba, to_box, box.size) / len(matrices)
            used.append(box)
    return result, reduce(Box.joined, used) if used else NOWHERE


def _shutter_times(box: Box, matrix_at: Callable[[float], Matrix], shutter: float) -> list[float]:
    """Return times at which to sample motion blur: one per pixel of travel, up to a limit."""
    path = [corners(box, matrix_at(time)) for time in np.linspace(-0.5, 0.5, 5) * shutter]
    travel = np.linalg.norm(np.diff(path, axis=0), axis=1).sum(axis=0).max()
    count = min(max(math.ceil(travel), 1), _MAX_SAMPLES)
    return [shutter * ((index + 0.5) / count - 0.5) for index in range(count)]
