"""Small filters that the parts of `fit` share."""

import math

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.layers import resized, size_of

# Errors are judged as they look, which is about this power of light.
GAMMA = 2.2
# Added to both sides of a ratio, so that noise in the blacks counts for little.
BLACK = 0.005


def soft(pixels: Pixels, sigma: float, border: int = cv2.BORDER_REPLICATE) -> Pixels:
    """A Gaussian blur. A wide one is made on a coarse grid, where it costs little."""
    if sigma < 0.2:
        return pixels
    size, step = size_of(pixels), max(sigma / 4, 1)
    small = resized(pixels, (math.ceil(size[0] / step), math.ceil(size[1] / step)))
    result = cv2.GaussianBlur(small, (0, 0), sigma / step, borderType=border)
    return resized(np.asarray(result, np.float32).reshape(small.shape), size)


def visibility_of_error(level: np.ndarray) -> np.ndarray:
    """How far a small change in light at this level moves a display's value."""
    return np.asarray((np.maximum(level, 0) + BLACK) ** np.float32(1 / GAMMA - 1) / GAMMA)


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 at `start` and 1 at `end`."""
    return np.asarray(((values - start) / (end - start)).clip(0, 1))
