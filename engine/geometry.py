"""Boxes and affine maps in pixels. y runs down; a pixel's centre is its index plus a half."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour import Pixels
from mvoc.bridge.placement import Placement
from mvoc.engine.layers import Matrix, Size, resized, size_of


class Box(NamedTuple):
    """Right and bottom lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, mask: np.ndarray) -> "Box | None":
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        return cls(left, top, left + width, top + height) if width else None

    @classmethod
    def covering(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        return cls(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))

    @property
    def size(self) -> Size:
        return self.right - self.left, self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def joined(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def within(self, other: "Box") -> "Box | None":
        shared = Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
        return shared if min(shared.size) > 0 else None

    def grown(self, by: int) -> "Box":
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def seen_from(self, other: "Box") -> "Box":
        """The same box, counted from the other's corner."""
        return self.moved(-other.left, -other.top)


def reframed(pixels: np.ndarray, own: Box, wanted: Box) -> np.ndarray:
    """Pixels that lie in one box, cropped or padded with zeros to another."""
    if own == wanted:
        return pixels
    result = np.zeros(wanted.size[::-1] + pixels.shape[2:], pixels.dtype)
    if shared := own.within(wanted):
        result[shared.seen_from(wanted).slices] = pixels[shared.seen_from(own).slices]
    return result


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
