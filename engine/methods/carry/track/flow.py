"""Dense optical flow between two grey pictures."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels

# OpenCV's DIS needs pictures with sides of at least this many pixels.
_LEAST_SIDE = 32


def flow(one: Pixels, other: Pixels) -> Pixels:
    """Return the (x, y) step from each pixel of `one` to `other`. Values run from 0 to 1."""
    height, width = one.shape
    padding = (0, max(_LEAST_SIDE - height, 0)), (0, max(_LEAST_SIDE - width, 0))
    first, second = (np.pad(to_codes(each), padding, "edge") for each in (one, other))
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    # These settings suit small pictures. The high smoothness keeps paint from wobbling.
    solver.setFinestScale(0)
    solver.setPatchStride(4)
    solver.setGradientDescentIterations(12)
    solver.setVariationalRefinementAlpha(80)
    return np.asarray(solver.calc(first, second, None)[:height, :width], np.float32)  # type: ignore[call-overload]


def to_codes(picture: Pixels) -> np.ndarray:
    return np.asarray(picture.clip(0, 1) * 255 + 0.5, np.uint8)
