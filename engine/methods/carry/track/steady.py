"""Steadies optical flow where a picture has nothing to track.

Flow is known across an edge but not along it, and not at all on a plain surface. Left alone, it
wanders there, and paint would swim. Here it is filled in from the nearest places where it is known.
"""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.lookup import centres
from mvoc.engine.pixels.filters import soft
from mvoc.engine.pixels.layers import size_of

# The flow is rebuilt from an affine map, and then from ever narrower blurs, given in element sizes.
_BLURS = 0.4, 0.15, 0.05, 0.02
# A slope in the picture counts half at _FAINT per pixel, and hardly more beyond it.
_FAINT = 0.012
# Each blur changes the wider one's result by half where this share of its pixels are edges.
_RESTRAINT = 0.03


def steadied(offsets: Pixels, picture: Pixels, trust: Pixels, size: float) -> Pixels:
    """Return steadier offsets for a grey picture of an element whose size is `size` pixels."""
    across, down = (cv2.Sobel(picture, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    weight = (trust + np.float32(0.02)) / (across**2 + down**2 + np.float32(_FAINT**2))
    xx, xy, yy = across * across * weight, across * down * weight, down * down * weight
    result = _affine(offsets, xx + yy)
    for blur in _BLURS:
        x, y = cv2.split(offsets - result)
        pull_x, pull_y = cv2.split(soft(cv2.merge([xx * x + xy * y, xy * x + yy * y]), blur * size))
        a, b, d = cv2.split(soft(cv2.merge([xx + _RESTRAINT, xy, yy + _RESTRAINT]), blur * size))
        scale = 1 / (a * d - b * b)
        result += cv2.merge([(d * pull_x - b * pull_y) * scale, (a * pull_y - b * pull_x) * scale])
    return result


def _affine(offsets: Pixels, weight: Pixels) -> Pixels:
    places = centres(size_of(offsets), np.eye(3))
    terms = np.dstack([places, np.ones_like(weight)])[::2, ::2].reshape(-1, 3).astype(np.float64)
    weighted = terms.T * (weight[::2, ::2].ravel() + 1e-6)
    matrix = np.linalg.solve(weighted @ terms, weighted @ offsets[::2, ::2].reshape(-1, 2))
    return np.asarray(cv2.transform(places, matrix.T), np.float32)
