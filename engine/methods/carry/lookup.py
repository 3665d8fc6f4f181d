"""Reads a key's pictures at the places where another frame's pixels were on that key.

Positions are in the full-size plate's pixels, even in a preview. A pixel's centre is its index
+ 0.5.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import Box, Size
from mvoc.engine.pixels.geometry import shift, stretch
from mvoc.engine.pixels.layers import Matrix, resized, size_of

# A picture that is shown at less than this scale is averaged down first, so that it does not alias.
_LEAST_SCALE = 0.7
# On a grid, an element's size is at most this many cells.
_CELLS = 48


class Grid(NamedTuple):
    """A coarse grid over a box of a frame. On it, an element's size is `cells`."""

    box: Box
    size: Size
    cells: float

    @classmethod
    def over(cls, box: Box, element_size: float) -> "Grid":
        size = scaled_size(box.size, min(_CELLS / element_size, 1))
        return cls(box, size, element_size * size[0] / box.size[0])


class Lookup(NamedTuple):
    """`positions` holds the (x, y) on the key of each pixel of `box` on this frame."""

    box: Box
    positions: Pixels
    # One pixel of the key covers about this many pixels of this frame, across.
    scale: float

    @classmethod
    def by_matrix(cls, source: Box, to_key: Matrix, frame: Size) -> "Lookup | None":
        """Cover the pixels that `to_key` maps into `source`. Return None if none is in frame."""
        left, top, right, bottom = source
        x, y, depth = np.linalg.pinv(to_key) @ [
            [left, right] * 2,
            [top, top, bottom, bottom],
            [1] * 4,
        ]
        if depth.min() * depth.max() <= 0:
            return None
        x, y = x / depth, y / depth
        whole = Box.covering(x.min(), y.min(), x.max(), y.max())
        if (box := whole.within(Box(0, 0, *frame))) is None:
            return None
        scale = math.sqrt(math.prod(whole.size) / math.prod(source.size))
        return cls(box, centres(box.size, to_key @ shift(box.left, box.top)), scale)

    def take(self, pixels: Pixels, box: Box, extend: bool = False) -> Pixels:
        """Read a picture of any resolution that covers `box`. Beyond it, read 0 or its border."""
        if (zoom := self.scale * box.size[0] / pixels.shape[1]) < _LEAST_SCALE:
            pixels = resized(pixels, scaled_size(size_of(pixels), zoom))
        return sampled(pixels, self.positions, onto_picture(pixels, box), extend)


def onto_picture(pixels: Pixels, box: Box) -> Matrix:
    """Return the map from the plate's pixels to those of a picture that covers `box`."""
    return np.asarray(stretch(*np.divide(size_of(pixels), box.size)) @ shift(-box.left, -box.top))


def scaled_size(size: Size, zoom: float) -> Size:
    return max(round(size[0] * zoom), 1), max(round(size[1] * zoom), 1)


def centres(size: Size, matrix: Matrix) -> Pixels:
    """Return the centre of each pixel of a picture, transformed by a 3×3 matrix."""
    x, y = (np.arange(count, dtype=np.float32) + np.float32(0.5) for count in size)
    return transformed(np.asarray(cv2.merge(np.meshgrid(x, y)), np.float32), matrix)


def transformed(positions: Pixels, matrix: Matrix) -> Pixels:
    if np.array_equal(matrix[2], (0, 0, 1)):
        return np.asarray(cv2.transform(positions, matrix[:2]), np.float32)
    return np.asarray(cv2.perspectiveTransform(positions, matrix), np.float32)


def sampled(pixels: Pixels, positions: Pixels, to_picture: Matrix, extend: bool = True) -> Pixels:
    """Interpolate a picture at some positions, which `to_picture` maps to its own pixels."""
    indices = transformed(positions, shift(-0.5, -0.5) @ to_picture)
    border = cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT
    result = cv2.remap(pixels, indices, None, cv2.INTER_LINEAR, borderMode=border)
    return np.asarray(result, np.float32)
