"""Measures how far a surface's track can be trusted at each pixel, from 0 to 1."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.ratios import grey
from mvoc.engine.methods.carry.track.view import SurfaceView
from mvoc.engine.pixels.filters import ramp, soft

# These blurs are in units of the surface's size.
_MISMATCH_BLUR, _SHADING_BLUR, _STRETCH_BLUR = 0.06, 0.15, 0.04
# Trust falls by 1/e where the views differ by _MISMATCH. It starts from _HEADROOM and is cut to 1,
# so that grain and resampling do not make paint transparent.
_MISMATCH, _HEADROOM = 0.09, 1.2
# A surface that turns gets lighter or darker. Up to this factor, that is no mismatch.
_SHADING = 1.12
# Trust rises from 0 to 1 as the share of the key that a length of surface covers rises between
# these.
_STRETCH = -0.1, 0.25


def match(now: SurfaceView, then: Pixels) -> Pixels:
    """Return 1 where `then`, the key's view warped to this frame, looks like `now`."""
    alpha = now.alpha.copy()
    one, other = (
        soft(grey(each, (1, 1, 1, 0)) * alpha, _SHADING_BLUR * now.size) + 1e-3
        for each in (now.picture, then)
    )
    shading = (one / other).clip(1 / _SHADING, _SHADING)
    error = now.picture - then * cv2.merge([shading] * 3 + [np.ones_like(shading)])
    miss = grey(error * error, (1 / 3, 1 / 3, 1 / 3, 1 / 4))
    total, count = (soft(each, _MISMATCH_BLUR * now.size) for each in (miss * alpha, alpha))
    return np.asarray(np.minimum(_HEADROOM * np.exp(-total / (count + 1e-6) / _MISMATCH**2), 1))


def unstretched(now: SurfaceView, key: SurfaceView, offsets: Pixels) -> Pixels:
    """Return 0 where a sliver of the key would be smeared over new surface, and 1 elsewhere."""
    on_key = now.positions + soft(offsets, _STRETCH_BLUR * now.size)
    scale = now.size / key.stand.size / 8
    across, down = (cv2.Sobel(on_key, cv2.CV_32F, dx, 1 - dx, scale=scale) for dx in (1, 0))
    (a, c), (b, d) = cv2.split(across), cv2.split(down)
    # This is the smaller singular value of the map's Jacobian. It is negative where the map folds.
    least = (cv2.magnitude(a + d, c - b) - cv2.magnitude(a - d, c + b)) / 2
    return np.asarray(ramp(least, *_STRETCH), np.float32)
