"""Takes the old background's colour out of a soft edge."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.layers import frame_of, resized, size_of

# Pixels of background to take its colour from.
_SURROUND = 8


def cut_out(picture: Pixels, matte: Pixels) -> Pixels:
    """Premultiplied RGBA, from linear light. Where the matte is solid it is the picture itself."""
    element = np.zeros((*matte.shape, 4), np.float32)
    if box := Box.around(matte > 0):
        crop = (box.grown(_SURROUND).within(frame_of(picture)) or box).slices
        element[crop] = _cleaned(picture[crop], matte[crop])
    return element


def _cleaned(picture: Pixels, matte: Pixels) -> Pixels:
    alpha = matte[..., None]
    # A speck of an object may have no solid pixel.
    front, back = _spread(picture, matte == matte.max()), _spread(picture, matte == 0)
    # What the two neighbouring colours fail to explain is the object's as far as it covers.
    colour = front + alpha * (picture - alpha * front - (1 - alpha) * back)
    colour = np.maximum(colour, np.minimum(picture, 0))
    return np.dstack([np.where(alpha == 1, picture, colour * alpha), alpha])


def _spread(picture: Pixels, known: np.ndarray) -> Pixels:
    """The colours of the known pixels, carried over the rest from the nearest of them."""
    weight = known.astype(np.float32)[..., None]
    return _filled(np.dstack([picture * weight, weight]))


def _filled(weighted: Pixels) -> Pixels:
    """Each gap takes its colour from a picture of half the size, where it is narrower."""
    colour, weight = weighted[..., :3], weighted[..., 3:]
    own = colour / np.maximum(weight, np.float32(1e-12))
    if weight.size == 1:
        return np.asarray(own)
    smaller = np.asarray(cv2.pyrDown(weighted), np.float32)
    wider = resized(_filled(smaller), size_of(weighted))
    trust = np.minimum(4 * weight, 1)
    return np.asarray(trust * own + (1 - trust) * wider)
