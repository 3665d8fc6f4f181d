"""Removes the old background's colour from an element's soft edge."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.layers import frame_of, resized, size_of

# The background's colour is sampled from this many pixels around the element.
_SURROUND = 8


def cut_out(picture: Pixels, matte: Pixels) -> Pixels:
    """Cut premultiplied RGBA out of a linear picture. Pixels whose matte is 1 are unchanged."""
    element = np.zeros((*matte.shape, 4), np.float32)
    if box := Box.around(matte > 0):
        crop = (box.grown(_SURROUND).within(frame_of(picture)) or box).slices
        element[crop] = _cleaned(picture[crop], matte[crop])
    return element


def _cleaned(picture: Pixels, matte: Pixels) -> Pixels:
    alpha = matte[..., None]
    # Take the object's colour from where the matte is highest, as a tiny one may never reach 1.
    front, back = _spread(picture, matte == matte.max()), _spread(picture, matte == 0)
    # Correct `front` by the difference between the picture and `front` composited over `back`.
    colour = front + alpha * (picture - alpha * front - (1 - alpha) * back)
    colour = np.maximum(colour, np.minimum(picture, 0))
    return np.dstack([np.where(alpha == 1, picture, colour * alpha), alpha])


def _spread(picture: Pixels, known: np.ndarray) -> Pixels:
    """Extend the colours of the known pixels over the rest of the picture."""
    weight = known.astype(np.float32)[..., None]
    return _filled(np.dstack([picture * weight, weight]))


def _filled(weighted: Pixels) -> Pixels:
    """Fill the gaps in weighted colour recursively, from a half-size copy with narrower gaps."""
    colour, weight = weighted[..., :3], weighted[..., 3:]
    unweighted = colour / np.maximum(weight, np.float32(1e-12))
    if weight.size == 1:
        return np.asarray(unweighted)
    smaller = np.asarray(cv2.pyrDown(weighted), np.float32)
    wider = resized(_filled(smaller), size_of(weighted))
    confidence = np.minimum(4 * weight, 1)
    return np.asarray(confidence * unweighted + (1 - confidence) * wider)
