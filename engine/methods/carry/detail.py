"""Finds the detail of the footage that opaque paint hides."""

import math

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.ratios import times
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.filters import soft
from mvoc.engine.pixels.layers import frame_of

# Hidden pixels have this weight in the blur, so that it has a value even deep inside a patch.
_HIDDEN_WEIGHT = np.float32(0.01)


def detail_box(opacity: Pixels, blur: float) -> Box | None:
    """Return the box that `hidden_detail` needs to see, or None if nothing is opaque."""
    box = Box.around(opacity)
    return box and box.grown(2 + math.ceil(2 * blur)).within(frame_of(opacity))


def hidden_detail(footage: Pixels, opacity: Pixels, alpha: Pixels, blur: float) -> Pixels:
    """Return the gain that paint of this opacity takes out of `footage`, which is a logarithm.

    Subtracting it leaves only the light around the paint. So a painted-out object does not come
    back as an outline when the tracking slips, and the paint still follows a change of exposure.
    `alpha` is the matte of the footage's layer.
    """
    weight = (1 + _HIDDEN_WEIGHT - opacity) * alpha
    total, count = (soft(x, blur, cv2.BORDER_CONSTANT) for x in (times(footage, weight), weight))
    light = times(total, 1 / (count + 1e-9))
    return times(footage - light, opacity * (count > 1e-6))
