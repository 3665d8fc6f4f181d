"""Makes the carried shadows follow the artist's adjustments to the method's own."""

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.draw.cast import CastGain
from mvoc.engine.methods.carry.ratios import PEDESTAL, lit, times, to_log
from mvoc.engine.methods.method import ShadowAdjustment
from mvoc.engine.pixels.boxes import Box, PixelPatch
from mvoc.engine.pixels.geometry import mapped, shift, warped
from mvoc.engine.pixels.layers import Matrix, frame_of, resized
from mvoc.engine.pixels.passes import Passes


def adjusted_gain(
    carried: CastGain,
    plate: Pixels,
    plain: Passes,
    adjusted: Passes,
    adjustments: dict[str, ShadowAdjustment],
) -> PixelPatch:
    """Return the gain for the floor of `adjusted`. `carried` is the gain for that of `plain`."""
    source, gain = carried.patch
    below, floor = plate[source.slices], plain.floor(plate, source)
    after, level = lit(floor, gain), np.maximum(below, 0) + PEDESTAL
    # Take both as shares of the plate, so that they can be moved onto other ground.
    change, glow = (after - floor) / level, np.maximum(after - np.maximum(floor, below), 0) / level
    turns = {name: _about(carried.casts[name].foot, x.turn) for name, x in adjustments.items()}
    box = source
    for turn in turns.values():
        box = box.joined(mapped(source, turn)).within(frame_of(plate)) or source
    total = np.zeros((2, *box.size[::-1], 3), np.float32)
    for name, each in adjustments.items():
        share = resized(carried.shares[name], source.size)
        for layer, picture in zip(total, (change, glow), strict=True):
            layer += _moved(times(picture, share), source, turns[name], box) * each.strength
    below, floor = plate[box.slices], adjusted.floor(plate, box)
    change, glow = total * (np.maximum(below, 0) + PEDESTAL)
    # What erased the method's shadow must not brighten the plate where that shadow no longer lies.
    after = np.minimum(floor + change, np.maximum(floor, below) + glow)
    return PixelPatch(box, to_log(after) - to_log(floor))


def share_unchanged(adjustment: ShadowAdjustment) -> float:
    """Return 1 if an adjustment leaves the shadow alone, and 0 if it changes it by half or more."""
    change = max(abs(adjustment.strength - 1).max(), abs(adjustment.turn - np.eye(3)).max())
    return round(max(1 - 2 * float(change), 0), 3)


def _about(foot: Matrix, turn: Matrix) -> Matrix:
    return np.asarray(shift(*foot) @ turn @ shift(*-foot)).round(9)


def _moved(picture: Pixels, source: Box, turn: Matrix, box: Box) -> Pixels:
    return warped(picture, shift(-box.left, -box.top) @ turn @ shift(*source[:2]), box.size)
