"""Makes the carried shadows follow the artist's adjustments to the method's own."""

from functools import partial, reduce

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.draw.cast import CastGain
from mvoc.engine.methods.carry.ratios import gain_between, lit, raised, times
from mvoc.engine.methods.method import ShadowAdjustment
from mvoc.engine.pixels.boxes import Box, PixelPatch
from mvoc.engine.pixels.geometry import mapped, shift, warped
from mvoc.engine.pixels.layers import Matrix, frame_of, resized
from mvoc.engine.pixels.memo import Memo
from mvoc.engine.pixels.passes import Passes


class AdjustableCast:
    """One key's casts on one frame. `carried` is their gain on the floor of the passes `plain`."""

    def __init__(self, carried: CastGain, plate: Pixels, plain: Passes) -> None:
        self._casts, self._plate, (self._box, gain) = carried.casts, plate, carried.patch
        below, floor = plate[self._box.slices], plain.floor(plate, self._box)
        after, level = lit(floor, gain), raised(below)
        # These are the whole change, and the part of it that is brighter than the plate. Both are
        # shares of the plate, so that they can be moved onto other ground.
        changes = after - floor, np.maximum(after - np.maximum(floor, below), 0)
        pair = np.divide(changes, level, dtype=np.float32)
        self._changes = {
            name: [_tight(times(x, resized(share, self._box.size)), self._box) for x in pair]
            for name, share in carried.shares.items()
        }
        self._memo = Memo()

    def gain(self, adjusted: Passes, adjustments: dict[str, ShadowAdjustment]) -> PixelPatch:
        """Return the casts' gain on the floor of `adjusted`."""
        inputs = [(name, x.strength.tolist(), x.turn.tolist()) for name, x in adjustments.items()]
        box, change, glow = self._memo.get("moved", inputs, partial(self._moved, adjustments))
        floor = adjusted.floor(self._plate, box)
        # What erased the method's shadow must not brighten the plate where that shadow has left.
        most = np.maximum(floor, self._plate[box.slices])
        most += glow
        return PixelPatch(box, gain_between(floor, np.minimum(floor + change, most, out=most)))

    def _moved(self, adjustments: dict[str, ShadowAdjustment]) -> tuple[Box, Pixels, Pixels]:
        """Return the adjusted casts' box, their change there, and the part of it that glows."""
        turns = {name: _about(self._casts[name].foot, x.turn) for name, x in adjustments.items()}
        boxes = (mapped(self._box, turn) for turn in turns.values())
        box = reduce(Box.joined, boxes, self._box).within(frame_of(self._plate)) or self._box
        change, glow = totals = np.zeros((2, *box.size[::-1], 3), np.float32)
        for name, each in adjustments.items():
            for total, (own, pixels) in zip(totals, self._changes[name], strict=True):
                if own and (part := mapped(own, turns[name]).grown(2).within(box)):
                    scaled = np.asarray(cv2.transform(pixels, np.diag(each.strength)), np.float32)
                    total[part.relative_to(box).slices] += _turned(scaled, own, turns[name], part)
        totals *= self._memo.get("level", box, lambda: raised(self._plate[box.slices]))
        return box, change, glow


def share_unchanged(adjustment: ShadowAdjustment) -> float:
    """Return 1 if an adjustment leaves the shadow alone, and 0 if it changes it by half or more."""
    change = max(abs(adjustment.strength - 1).max(), abs(adjustment.turn - np.eye(3)).max())
    return round(max(1 - 2 * float(change), 0), 3)


def _about(foot: Matrix, turn: Matrix) -> Matrix:
    return np.asarray(shift(*foot) @ turn @ shift(*-foot)).round(9)


def _tight(picture: Pixels, box: Box) -> tuple[Box | None, Pixels]:
    used = Box.around(picture != 0)
    return (used.moved(*box[:2]), picture[used.slices].copy()) if used else (None, picture)


def _turned(picture: Pixels, source: Box, turn: Matrix, box: Box) -> Pixels:
    return warped(picture, shift(-box.left, -box.top) @ turn @ shift(*source[:2]), box.size)
