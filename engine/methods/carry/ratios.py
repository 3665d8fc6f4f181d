"""Arithmetic on gains. A gain is the logarithm of the ratio between two pictures.

The carry stores changes as gains for two reasons. A gain keeps each frame's own grain and detail.
And one gain on every layer is that same gain on the comp, soft edges included.
"""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.layers import Layers, rgb_of, size_of, three_channels
from mvoc.engine.pixels.parallel.bands import in_bands
from mvoc.engine.pixels.passes import Passes

# This is added to both sides of every ratio, so that black can be lit.
PEDESTAL = np.float32(0.02)
# A gain below this is rounding.
_ROUNDING = 2e-4


@in_bands()
def to_log(linear: Pixels) -> Pixels:
    return np.asarray(np.log(raised(linear)))


@in_bands()
def lit(linear: Pixels, gain: Pixels) -> Pixels:
    """Apply a gain. A gain of 0 changes no bit, and no gain makes a value negative."""
    result = linear + raised(linear) * (np.exp(gain) - 1)
    return np.asarray(np.maximum(result, np.minimum(linear, 0), out=result))


@in_bands()
def gain_between(before: Pixels, after: Pixels) -> Pixels:
    ratio = raised(after)
    ratio /= raised(before)
    return np.asarray(np.log(ratio, out=ratio))


def raised(linear: Pixels) -> Pixels:
    """Return a picture as it enters a ratio: with no negative values, and on the pedestal."""
    level = linear.clip(0, np.inf)
    level += PEDESTAL
    return level


@in_bands()
def rounded(gain: Pixels) -> Pixels:
    """Return a gain with its rounding errors set to 0."""
    return np.asarray(np.where(abs(gain) > _ROUNDING, gain, np.float32(0)))


def floor_gain(layers: Layers, passes: Passes, box: Box) -> Pixels:
    """Return the gain that the shadow and light passes put on a box of the plate."""
    return gain_between(layers.plate[box.slices], passes.floor(layers.plate, box))


@in_bands()
def unpremultiplied(rgba: Pixels) -> Pixels:
    return rgb_of(rgba) / three_channels(np.maximum(rgba[..., 3], 1e-4))


def grey(pixels: Pixels, weights: tuple[float, ...] = (1 / 3,) * 3) -> Pixels:
    """Return a weighted sum of the channels, as a picture with no channel axis."""
    return np.asarray(cv2.transform(pixels, np.array([weights])), np.float32).reshape(
        pixels.shape[:2]
    )


@in_bands()
def energy(rgb: Pixels) -> Pixels:
    return grey(rgb * rgb)


@in_bands()
def times(rgb: Pixels, plane: Pixels) -> Pixels:
    """Multiply each channel by a picture that has no channel axis."""
    return rgb * three_channels(np.asarray(plane, np.float32))


def filled(rgb: Pixels, known: Pixels) -> Pixels:
    """Spread values smoothly from where the matte `known` is 1 into where it is 0."""
    kept = times(rgb, known)
    if min(known.shape) < 3:
        spread = kept.sum(axis=(0, 1)) / (known.sum() + np.float32(1e-9))
        return np.asarray(kept + spread * (1 - known[..., None]), np.float32)
    share = np.asarray(cv2.pyrDown(known), np.float32)
    small = times(np.asarray(cv2.pyrDown(kept), np.float32), 1 / (share + 1e-9))
    large = cv2.pyrUp(filled(small, np.minimum(4 * share, 1)), dstsize=size_of(rgb))
    return _under(np.asarray(large, np.float32), kept, known)


@in_bands()
def _under(rgb: Pixels, kept: Pixels, known: Pixels) -> Pixels:
    return kept + times(rgb, 1 - known)
