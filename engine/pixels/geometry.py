"""Affine maps in pixels. y runs down; a pixel's centre is its index plus a half."""

import math

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.placement import Placement
from mvoc.engine.pixels.boxes import Box, Size
from mvoc.engine.pixels.layers import Matrix, resized, size_of


def shift(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def stretch(x: float, y: float) -> Matrix:
    return np.diag([x, y, 1]).astype(np.float64)


def corners(box: Box, matrix: Matrix) -> Matrix:
    """Where a map takes a box's corners: a row of x and a row of y."""
    left, top, right, bottom = box
    return np.asarray(matrix @ [[left, right, left, right], [top, top, bottom, bottom], [1] * 4])[
        :2
    ]


def mapped(box: Box, matrix: Matrix) -> Box:
    """The least box that holds this one after the map."""
    points = corners(box, matrix)
    return Box.covering(*points.min(axis=1), *points.max(axis=1))


def placement_matrix(
    placement: Placement, frame: float, source_height: int, plate_height: int, pixel_aspect: float
) -> Matrix:
    """From an element's pixels to the plate's. Unplaced, their bottom left corners meet."""
    pose, (pivot_x, pivot_y) = placement.at(frame), placement.pivot
    cos, sin = math.cos(math.radians(pose.rotate)), math.sin(math.radians(pose.rotate))
    # It turns as the viewer sees it, with anamorphic pixels unsqueezed.
    turn = np.array([[cos, -sin / pixel_aspect, 0], [sin * pixel_aspect, cos, 0], [0, 0, 1]])
    y_up = shift(0, source_height) @ stretch(1, -1)
    y_down = shift(0, plate_height) @ stretch(1, -1)
    about_pivot = turn @ stretch(pose.scale, pose.scale) @ shift(-pivot_x, -pivot_y)
    return np.asarray(y_down @ shift(pivot_x + pose.x, pivot_y + pose.y) @ about_pivot @ y_up)


def warped(pixels: Pixels, matrix: Matrix, size: Size) -> Pixels:
    """Bilinear, after averaging down along any axis that the map shrinks."""
    own = size_of(pixels)
    if size == own and np.array_equal(matrix, np.eye(3)):
        return pixels
    shape = size[::-1] + pixels.shape[2:]
    if abs(np.linalg.det(matrix)) < 1e-9:
        return np.zeros(shape, np.float32)
    scale_x, scale_y = np.minimum(np.linalg.norm(matrix[:2, :2], axis=0), 1)
    small = max(round(own[0] * scale_x), 1), max(round(own[1] * scale_y), 1)
    matrix = matrix @ stretch(own[0] / small[0], own[1] / small[1])
    by_index = shift(-0.5, -0.5) @ matrix @ shift(0.5, 0.5)
    result = cv2.warpAffine(resized(pixels, small), by_index[:2], size, flags=cv2.INTER_LINEAR)
    return np.asarray(result, np.float32).reshape(shape)
