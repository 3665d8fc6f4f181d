"""Removes the old background's colour from an element's soft edge."""

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.fill import extended_from
from mvoc.engine.pixels.layers import frame_of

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
    front, back = (extended_from(picture, matte == level) for level in (matte.max(), 0))
    # Correct `front` by the difference between the picture and `front` composited over `back`.
    colour = front + alpha * (picture - alpha * front - (1 - alpha) * back)
    colour = np.maximum(colour, np.minimum(picture, 0))
    return np.dstack([np.where(alpha == 1, picture, colour * alpha), alpha])
