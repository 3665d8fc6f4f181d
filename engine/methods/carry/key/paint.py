"""Cuts one layer's paint out of a key."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.detail import detail_box, hidden_detail
from mvoc.engine.methods.carry.key.frozen_grain import measure_grain, without_grain
from mvoc.engine.methods.carry.lookup import centres, sampled
from mvoc.engine.methods.carry.parts import Paint
from mvoc.engine.methods.carry.ratios import grey, lit, to_log
from mvoc.engine.methods.carry.track.flow import flow
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.filters import soft, to_display
from mvoc.engine.pixels.grain import Grain
from mvoc.engine.pixels.layers import frame_of, size_of

# Grain is measured in a square of at most this many pixels a side.
_GRAIN_SIDE = 320


class Backing(NamedTuple):
    """The layer under some paint. Its pictures are linear, and cover the whole frame."""

    # `picture` is on the key's frame, and `neighbour` is on a frame beside it.
    picture: Pixels
    neighbour: Pixels
    # This mask marks where `picture` is solid and uncovered.
    shows: np.ndarray
    alpha: Pixels | None = None


def cut_paint(
    gain: Pixels, opacity: Pixels, backing: Backing, blur: float, area: np.ndarray | None = None
) -> Paint | None:
    """Return the paint that applies `gain` to the backing, or None if there is none.

    The paint's box covers the mask `area`, which by default is where the gain is not 0.
    """
    if (found := Box.around(gain != 0 if area is None else area)) is None:
        return None
    box = found.grown(2 + math.ceil(2 * blur * opacity.any())).within(frame_of(gain)) or found
    gain, opacity, picture = (x[box.slices].copy() for x in (gain, opacity, backing.picture))
    if (opaque := detail_box(opacity, blur)) is None:
        return Paint(box, gain, opacity, blur, Grain())
    alpha = np.ones_like(opacity) if backing.alpha is None else backing.alpha[box.slices]
    part, grain = opaque.slices, _live_grain(backing, opaque.moved(box.left, box.top))
    painted = lit(picture[part], gain[part])
    gain[part] += hidden_detail(to_log(picture[part]), opacity[part], alpha[part], blur)
    if grain.amount:
        # Remove the paint's own grain, as it would be frozen. Each frame gets new grain instead.
        gain[part] = without_grain(gain[part], painted, grain, opacity[part])
    return Paint(box, gain, opacity, blur, grain)


def _live_grain(backing: Backing, around: Box) -> Grain:
    """Measure the grain that changes between two frames. A still picture has none."""
    x, y = (around.left + around.right) // 2, (around.top + around.bottom) // 2
    box = Box(x, y, x, y).grown(_GRAIN_SIDE // 2).within(frame_of(backing.picture)) or around
    now, later = (to_display(each[box.slices]) for each in (backing.picture, backing.neighbour))
    # Blur before matching, so that the flow follows the picture and not the grain. Then move by
    # whole pixels, since interpolation would soften the grain.
    motion = np.rint(flow(grey(soft(now, 1.5)), grey(soft(later, 1.5))))
    later = sampled(later, centres(size_of(now), np.eye(3)) + motion, np.eye(3))
    noise, own = (each - soft(each, 2) for each in ((now - later) / np.float32(2**0.5), now))
    shows = cv2.erode(backing.shows[box.slices].astype(np.uint8), np.ones((5, 5))) > 0
    return measure_grain(noise, shows, own)
