"""Clears the rigs and stands from a keyed picture, with a mask that was tracked on the subject."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.filters import ramp
from mvoc.engine.pixels.layers import size_of

# These distances from the tracked mask are shares of the picture's longer side. Its outline may be
# wrong by the first. Hair and blur fade out between the others.
_OUTLINE_ERROR, _SOFT_REACH = 0.006, (0.05, 0.035)
# Beyond the outline's error, what has this alpha is a rig, and so is its soft edge.
_SOLID = 0.9


def without_rigs(rgba: Pixels, subject: np.ndarray) -> Pixels:
    side = max(size_of(rgba))
    from_subject = _distance_to(subject) / side
    is_beyond = from_subject > _OUTLINE_ERROR
    from_rig = _distance_to(is_beyond & (rgba[..., 3] > _SOLID)) / side
    is_clear = ramp(from_rig, _OUTLINE_ERROR / 2, _OUTLINE_ERROR)
    kept = ramp(from_subject, *_SOFT_REACH) * np.maximum(is_clear, from_subject == 0)
    return np.asarray(rgba * kept[..., None], np.float32)


def _distance_to(mask: np.ndarray) -> Pixels:
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5), np.float32)
