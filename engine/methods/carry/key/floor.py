"""Splits a key's change to the floor into what the elements cast, and paint on the plate.

The floor is the plate with the shadow and light on it.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.key.clean import CleanKey, feathered
from mvoc.engine.methods.carry.key.islands import FloorChange, distance_to, plate_paint
from mvoc.engine.methods.carry.key.noise import connected
from mvoc.engine.methods.carry.lookup import scaled_size
from mvoc.engine.methods.carry.parts import Stand
from mvoc.engine.methods.carry.ratios import energy, filled, floor_gain, rounded, times
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.filters import inside, ramp, soft
from mvoc.engine.pixels.layers import Layers, frame_of, resized, size_of, visibility
from mvoc.engine.pixels.parallel.bands import in_bands
from mvoc.engine.pixels.passes import Passes

# Islands are judged on a copy whose longer side has at most this many pixels.
_SMALL_SIDE = 640
# Painted areas of the plate are joined until there are at most this many, as each is tracked.
_MOST_PLATE_PARTS = 12
# The key's shadow is continued about this many element sizes under an element.
_UNDER_EDGE = 0.1
# The method's effect exceeds the key's where it is more than twice as strong, plus this gain.
_EXCESS = 0.01


class KeyFloor:
    """The floor of one key. `bodies` are the elements that show on its frame.

    `passes` are the method's. With `has_paint`, they may already hold some of the plate's paint.
    """

    def __init__(
        self,
        key: CleanKey,
        layers: Layers,
        passes: Passes,
        bodies: dict[str, Body],
        has_paint: bool,
    ) -> None:
        self._key, self._layers, self._passes, self._bodies = key, layers, passes, bodies
        self._size = size_of(layers.plate)
        self.small = scaled_size(self._size, min(_SMALL_SIDE / max(self._size), 1))
        # `plate_shows` is 1 where no element covers the plate. `is_ground` omits the holdout too.
        self.plate_shows = np.broadcast_to(
            visibility(layers.elements, layers.boxes)[0][..., 0], key.opacity.shape
        )
        self.is_ground = inside(layers.ground()[..., 0])
        # These gains are the method's, and what the key has beyond that.
        self.drawn = floor_gain(layers, passes, frame_of(layers.plate))
        missed = filled(key.gain, self.is_ground)
        self._is_paint = plate_paint(self._change(missed, has_paint))
        self.paint_share = self._enlarged(self._is_paint)
        # The key's whole gain on the floor is `cast` plus `paint`.
        self.cast = self._cast(has_paint) if bodies else self.drawn
        self.paint = self.drawn + missed - self.cast

    def painted_areas(self) -> Iterator[Pixels]:
        """Yield a matte for each area of the plate's paint."""
        return map(self._enlarged, _grouped(self._is_paint))

    def misled(self, drawn: Pixels) -> Pixels:
        """Return a small matte of what the method drew only because the plate was painted."""
        method, key = (np.sqrt(energy(resized(x, self.small))) for x in (drawn, self.cast))
        is_extra = connected(method > 2 * key + _EXCESS, self._is_paint)
        return np.minimum(3 * soft(is_extra.astype(np.float32), 4), 1)

    def territories(self) -> dict[str, Pixels]:
        """Give each part of the plate to the element that shades it, or else to the nearest one."""
        claims = {name: self._claim(name, body) for name, body in self._bodies.items()}
        best = np.max(list(claims.values()), axis=0, initial=0)
        # Territories overlap a little. Where they do, the stronger effect is drawn.
        return {
            name: np.minimum(2.5 * soft((x >= best).astype(np.float32), 2), 1)
            for name, x in claims.items()
        }

    def _claim(self, name: str, body: Body) -> Pixels:
        solid = resized(self._layers.silhouette(name).copy(), self.small) > 0.01
        weights = np.add(*self._passes.weights(name), dtype=np.float32)
        effect = np.broadcast_to(weights, self.drawn.shape)[..., 1]
        blur = 0.2 * body.size * self.small[0] / self._size[0]
        claim = soft(resized(effect.copy(), self.small), blur)
        claim += 0.1 / (1 + distance_to(solid))
        return claim

    def _cast(self, has_paint: bool) -> Pixels:
        """Return the elements' gain on the floor, with a guess where that is hidden or painted."""
        known = self.is_ground * (1 - self.paint_share)
        by_method = self.drawn + _extended(self._key.gain, known)
        # Under paint, and just under an element's edge, continue the key's own shadow, or a gap
        # would open there. Further under an element, the method knows better what is cast.
        continued = _extended(self.drawn + self._key.gain, known)
        near = soft(self.is_ground, _UNDER_EDGE * max(x.size for x in self._bodies.values()))
        share = np.minimum(5 * near, 1) * (1 - self.is_ground)
        share = share * (1 - self.paint_share) + self.paint_share * (not has_paint)
        return rounded(by_method + times(continued - by_method, share))

    def _change(self, missed: Pixels, has_paint: bool) -> FloorChange:
        def small(pixels: Pixels) -> Pixels:
            return resized(np.ascontiguousarray(pixels, np.float32), self.small)

        # A model may have graded the whole frame, which is no island.
        drawn = small(self.drawn)
        drawn = (drawn - np.median(drawn, axis=(0, 1))).astype(np.float32)
        zoom = self.small[0] / self._size[0]
        return FloorChange(
            gain=drawn + small(missed),
            drawn=drawn * (not has_paint),
            opacity=small(self._key.opacity),
            missed=small(self._key.gain.any(axis=2) * self.is_ground) > 0,
            solid=small(self.plate_shows) < 0.5,
            shows=small(self._layers.ground()[..., 0]) > 0.5,
            stands=[Stand(*np.multiply(Stand.of(x), zoom)) for x in self._bodies.values()],
        )

    def _enlarged(self, mask: np.ndarray) -> Pixels:
        """Return a full-size matte that is 1 on a small mask, and soft just outside it."""
        return resized(feathered(mask), self._size)


def _extended(gain: Pixels, known: Pixels) -> Pixels:
    """Fill a gain as `filled` does, but take the first two pixels from their neighbours alone."""
    return filled(*_one_step_out(gain, known))


@in_bands(margin=2)
def _one_step_out(gain: Pixels, known: Pixels) -> tuple[Pixels, Pixels]:
    share = np.asarray(cv2.blur(known, (5, 5)), np.float32)
    nearby = times(np.asarray(cv2.blur(times(gain, known), (5, 5)), np.float32), 1 / (share + 1e-6))
    reached = np.maximum(known, ramp(share, 0.02, 0.1))
    return nearby + times(gain - nearby, known), reached


def _grouped(mask: np.ndarray) -> list[np.ndarray]:
    """Split a mask into areas that are well apart."""
    gap, distance = 4, distance_to(mask)
    while True:
        count, labels = cv2.connectedComponents((distance <= gap).view(np.uint8))
        if count <= _MOST_PLATE_PARTS + 1:
            return [mask & (labels == label) for label in range(1, count)]
        gap *= 2
