"""Small filters that the methods share."""

import math

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.layers import resized, size_of
from mvoc.engine.pixels.parallel.bands import in_bands

# Errors are measured in display values, which are about linear light to the power of 1 / GAMMA.
GAMMA = 2.2
# BLACK is added to both parts of a ratio of pixel values, so that noise near black matters little.
BLACK = 0.005
_STRIDE_FRAMES = 11


def soft(pixels: Pixels, sigma: float, border: int = cv2.BORDER_REPLICATE) -> Pixels:
    """Apply a Gaussian blur. A wide blur runs on a smaller copy, for speed."""
    if sigma < 0.2:
        return pixels
    size, step = size_of(pixels), max(sigma / 4, 1)
    small = resized(pixels, (math.ceil(size[0] / step), math.ceil(size[1] / step)))
    result = cv2.GaussianBlur(small, (0, 0), sigma / step, borderType=border)
    return resized(np.asarray(result, np.float32).reshape(small.shape), size)


def inside(matte: Pixels) -> Pixels:
    """Return 1 where a matte is solid, but not on its edge, where other layers mix in."""
    return cv2.erode((matte > 0.99).astype(np.uint8), np.ones((3, 3))).astype(np.float32)


def _power(values: Pixels, exponent: float) -> Pixels:
    """Raise values that are not negative to a power, in half of numpy's time."""
    # OpenCV's log and exp are as quick, but write nothing once IPP has been used and turned off.
    row = values.reshape(1, -1)
    result = cv2.pow(row, exponent) if values.size else row
    return np.asarray(result, values.dtype).reshape(values.shape)


@in_bands()
def to_display(linear: Pixels) -> Pixels:
    """Return values in which equal errors are about equally visible. Highlights are not clipped."""
    return _power(np.maximum(linear, 0) + np.float32(BLACK), 1 / GAMMA)


@in_bands()
def from_display(shown: Pixels) -> Pixels:
    return _power(np.maximum(shown, 0), GAMMA) - np.float32(BLACK)


@in_bands()
def shown_as(linear: Pixels, shown: Pixels, wanted: Pixels) -> Pixels:
    """Change `linear` from its display values `shown` to `wanted`, but keep its negative values."""
    return linear + (from_display(wanted) - from_display(shown))


@in_bands()
def visibility_of_error(level: np.ndarray) -> np.ndarray:
    """Return the change in display value per unit of linear light, at this level."""
    return np.asarray((np.maximum(level, 0) + BLACK) ** np.float32(1 / GAMMA - 1) / GAMMA)


def ramp(values: np.ndarray | float, start: float, end: float) -> np.ndarray:
    """Map `start` to 0 and `end` to 1, and clamp the result."""
    return np.asarray(np.asarray((values - start) / (end - start)).clip(0, 1))


def without_sway(path: np.ndarray) -> np.ndarray:
    """Smooth a value that has one entry per frame, so that a walker's steps do not show in it."""
    window = min(_STRIDE_FRAMES, len(path) - 1 | 1)
    if window <= 3:
        return path
    # This is a Savitzky-Golay filter, written out because scipy's takes a second to import.
    powers, frames = np.vander(np.arange(window), 3), np.arange(len(path))
    starts = (frames - window // 2).clip(0, len(path) - window)
    weights = (powers @ np.linalg.pinv(powers))[frames - starts]
    return np.asarray(np.sum(weights * path[starts[:, None] + np.arange(window)], axis=1))
