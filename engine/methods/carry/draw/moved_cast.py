"""Places one element's shadows and reflections from a key on another frame."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.draw.paint import moved_paint
from mvoc.engine.methods.carry.lookup import Grid, Lookup, centres
from mvoc.engine.methods.carry.parts import Cast, Footing
from mvoc.engine.methods.carry.ratios import energy, times
from mvoc.engine.pixels.boxes import Box, PixelPatch, Size
from mvoc.engine.pixels.filters import ramp
from mvoc.engine.pixels.geometry import shift, stretch
from mvoc.engine.pixels.grain import GrainSeed
from mvoc.engine.pixels.layers import Matrix, resized

# A shadow that the key's frame cut off goes on for this many element sizes, and fades.
_BORDER = 1
# An element's shadows fade as the share of it that is in frame falls below this.
_LEAVING = 0.3
# Perspective turns or stretches a shadow by at most this share, for each size that its element
# travels across the frame. One key says little about the lens, so the method may overdo it.
_MOST_PERSPECTIVE = 0.06
# A shadow that lies within about this many sizes of the foot has no direction to follow.
_SHORTEST = 0.4


@dataclass(frozen=True)
class MovedCast:
    cast: Cast
    footing: Footing
    # `to_key` maps this frame's pixels to the key's. The two sizes differ in a preview.
    to_key: Matrix
    frame: Size
    key_frame: Box

    @classmethod
    def of(cls, cast: Cast, footing: Footing, frame: Size, full: Size) -> "MovedCast":
        to_key = footing.stand.onto(cast.stand) @ stretch(*np.divide(full, frame))
        return cls(cast, footing, to_key, frame, Box(0, 0, *full))

    @property
    def size(self) -> float:
        """The element's size in this frame's pixels."""
        return self.footing.stand.size * self.frame[0] / self.key_frame.right

    @property
    def foot(self) -> Matrix:
        """The element's stand in this frame's pixels."""
        return np.multiply(self.footing.stand[:2], self.size / self.footing.stand.size)

    @property
    def travel(self) -> float:
        """The distance that the element has moved across the frame since the key, in its sizes."""
        return math.dist(self.footing.stand[:2], self.cast.stand[:2]) / self.cast.stand.size

    @property
    def is_still(self) -> bool:
        return not self.travel and self.footing.likeness > 0.999

    @cached_property
    def lookup(self) -> Lookup | None:
        """Where the cast lies on this frame, or None if it is out of frame."""
        box = self.cast.paint.box
        far = box.grown(round(_BORDER * self.cast.stand.size))
        reach = Box(*np.where(np.equal(box, self.key_frame), far, box).tolist())
        return Lookup.by_matrix(reach, self.to_key, self.frame)

    def in_perspective(self, now: PixelPatch) -> "MovedCast":
        """Turn and stretch the cast about the foot, as the method's has. `now` is the method's."""
        stand, grid = self.cast.stand, Grid.over(now.box, 2 * self.size)
        lookup, own = self._on(grid, self.to_key), self.territory(grid)
        gains = resized(now.pixels, grid.size), lookup.take(self.cast.drawn, self.cast.paint.box)
        weights = [np.sqrt(energy(each)) * own * self._inside(lookup, 0.01) for each in gains]
        if min(each.sum() for each in weights) < 1:
            return self
        arms = lookup.positions.reshape(-1, 2) - stand[:2]
        arm, old_arm = (np.average(arms, axis=0, weights=each.ravel()) for each in weights)
        most, swing = _MOST_PERSPECTIVE * self.travel * np.hypot(*arm), old_arm - arm
        swing *= min(most / (np.hypot(*swing) + 1e-9), 1)
        shear = np.eye(3)
        shear[:2, :2] += np.outer(swing, arm) / (arm @ arm + (_SHORTEST * stand.size) ** 2)
        about_foot = shift(stand.x, stand.y) @ shear @ shift(-stand.x, -stand.y)
        return replace(self, to_key=about_foot @ self.to_key) if self.travel else self

    def painted(self, plate: Pixels, seed: GrainSeed | None) -> PixelPatch:
        """Return the key's cast on this frame."""
        lookup = self.lookup
        assert lookup
        is_cut = np.equal(self.cast.paint.box, self.key_frame).any()
        inner = lookup._replace(positions=self._drawn_in(lookup.positions)) if is_cut else lookup
        gain = moved_paint(self.cast.paint, inner, plate[lookup.box.slices], seed)
        is_faded = is_cut or self.footing.in_frame < _LEAVING
        return PixelPatch(
            lookup.box, times(gain, self._inside(lookup, _BORDER)) if is_faded else gain
        )

    def drawn(self, grid: Grid) -> Pixels:
        """Return the method's cast on the key, moved to this frame."""
        lookup = self._on(grid, self.to_key)
        inner = lookup._replace(positions=self._drawn_in(lookup.positions))
        return times(
            inner.take(self.cast.drawn, self.cast.paint.box), self._inside(lookup, _BORDER)
        )

    def territory(self, grid: Grid) -> Pixels:
        """Return 1 where the key shows what this element casts, and 0 elsewhere."""
        lookup = self._on(grid, self.to_key)
        own = lookup.take(self.cast.territory, self.key_frame, extend=True)
        return own * self._inside(lookup, _BORDER)

    def misled(self, grid: Grid) -> Pixels:
        return self._on(grid, self.to_key).take(self.cast.misled, self.key_frame)

    def ground_change(self, grid: Grid, ground: Pixels) -> Pixels:
        """Return the gain from the ground under the cast to the ground that it had on the key."""
        # Read both in the same way, so that they are equal to the bit while nothing moves.
        in_place = stretch(*np.divide(self.key_frame.size, self.frame))
        now = self._on(grid, in_place).take(ground, self.key_frame, extend=True)
        then = self._on(grid, self.to_key).take(self.cast.ground, self.key_frame, extend=True)
        # A change of exposure does not make it other ground.
        exposure = np.median(self.cast.ground[::8, ::8] - ground[::8, ::8], axis=(0, 1))
        return np.asarray(then - now - exposure, np.float32)

    def _on(self, grid: Grid, to_key: Matrix) -> Lookup:
        matrix = to_key @ shift(*grid.box[:2]) @ stretch(*np.divide(grid.box.size, grid.size))
        scale = abs(np.linalg.det(matrix)) ** -0.5
        return Lookup(grid.box, centres(grid.size, matrix), float(scale))

    def _inside(self, lookup: Lookup, border: float) -> Pixels:
        """Return 1 inside the key's frame, and fade to 0 over `border` element sizes beyond it."""
        (x, y), (width, height) = cv2.split(lookup.positions), self.key_frame.size
        beyond = np.maximum(abs(x - width / 2) - width / 2, abs(y - height / 2) - height / 2)
        fade = np.float32(min(self.footing.in_frame / _LEAVING, 1))
        return np.asarray(ramp(beyond, border * self.cast.stand.size, 0) * fade, np.float32)

    def _drawn_in(self, positions: Pixels) -> Pixels:
        """Move positions beyond the key's frame towards the foot, until they are on its border."""
        last = np.subtract(self.key_frame.size, 0.5, dtype=np.float32)
        foot = np.clip(np.array(self.cast.stand[:2], np.float32), 1, last - 0.5)
        arms = [each - middle for each, middle in zip(cv2.split(positions), foot, strict=True)]
        across, down = (
            np.maximum(arm / (end - middle), arm / (0.5 - middle))
            for arm, middle, end in zip(arms, foot, last, strict=True)
        )
        beyond = np.maximum(np.maximum(across, down), 1)
        return np.asarray(cv2.merge([x + arm / beyond for x, arm in zip(foot, arms, strict=True)]))
