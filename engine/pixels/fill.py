"""Extends colour from the pixels where it is known over the rest of a picture."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.layers import resized, size_of


def extended_from(picture: Pixels, known: np.ndarray) -> Pixels:
    weight = known.astype(np.float32)[..., None]
    return extended(np.dstack([picture * weight, weight]))


def extended(weighted: Pixels) -> Pixels:
    """Fill the gaps in colour that is multiplied by its last channel, from ever smaller copies."""
    colour, weight = weighted[..., :-1], weighted[..., -1:]
    unweighted = colour / np.maximum(weight, np.float32(1e-12))
    if weight.size == 1:
        return np.asarray(unweighted)
    smaller = np.asarray(cv2.pyrDown(weighted), np.float32)
    wider = resized(extended(smaller), size_of(weighted))
    confidence = np.minimum(4 * weight, 1)
    return np.asarray(confidence * unweighted + (1 - confidence) * wider)
