"""Divides what a method missed on a key among the elements, what they cast, and the plate."""

import math
from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.key.clean import CleanKey, feathered
from mvoc.engine.methods.carry.key.frozen_grain import without_added_grain
from mvoc.engine.methods.carry.key.islands import FloorChange, distance_to, plate_paint
from mvoc.engine.methods.carry.key.noise import connected
from mvoc.engine.methods.carry.key.paint import Backing, cut_paint
from mvoc.engine.methods.carry.lookup import scaled_size
from mvoc.engine.methods.carry.parts import (
    CAST,
    ELEMENT,
    HOLDOUT,
    PLATE,
    RIM,
    Cast,
    Paint,
    Part,
    Stand,
)
from mvoc.engine.methods.carry.ratios import (
    energy,
    filled,
    floor_gain,
    times,
    to_log,
    unpremultiplied,
)
from mvoc.engine.methods.carry.rim import fit_rim
from mvoc.engine.pixels.body import body_of
from mvoc.engine.pixels.filters import ramp, soft
from mvoc.engine.pixels.layers import Layers, frame_of, resized, size_of, three_channels, visibility
from mvoc.engine.pixels.passes import Passes

# Islands are judged on a copy whose longer side has at most this many pixels.
_SMALL_SIDE = 640
# Painted areas of the plate are joined until there are at most this many, as each is tracked.
_MOST_PLATE_PARTS = 12
# Opaque paint hides detail up to this share of the size of the element or of the painted area.
_ELEMENT_DETAIL, _CAST_DETAIL, _PLATE_DETAIL = 0.08, 0.04, 0.2
# The key's shadow is continued about this many element sizes under an element.
_UNDER_EDGE = 0.1
# The holdout lies in an element's shadow where the cast gain around it is between these, or more.
_SHADED = 0.02, 0.06
# A gain below this is rounding.
_ROUNDING = 2e-4


class KeyDivider:
    """Divides one key. `neighbour` is a frame beside the key's.

    `passes` are the method's. With `has_paint`, they may already hold some of the plate's paint.
    """

    def __init__(
        self, key: CleanKey, layers: Layers, passes: Passes, neighbour: Layers, has_paint: bool
    ) -> None:
        self._layers, self._passes, self._neighbour = layers, passes, neighbour
        self._missed, self._opacity, self._size = key.gain, key.opacity, size_of(layers.plate)
        self._small = scaled_size(self._size, min(_SMALL_SIDE / max(self._size), 1))
        self._bodies = {name: body for name in layers.elements if (body := body_of(layers, name))}
        clear, self._unhidden = visibility(layers.elements)
        self._plate_shows = np.broadcast_to(clear[..., 0], key.opacity.shape)
        self._is_clear = _inside(self._plate_shows)
        self._is_ground = _inside(layers.ground()[..., 0])
        self._backing = Backing(layers.plate, neighbour.plate, self._is_ground > 0)
        self._drawn = floor_gain(layers, passes, frame_of(layers.plate))
        self._on_floor = filled(self._missed, self._is_ground)
        self._is_paint = plate_paint(self._floor_change(has_paint))
        self._paint_share = self._enlarged(self._is_paint)
        self._cast = self._cast_on_floor(has_paint) if self._bodies else self._drawn
        self._uncast = self._drawn + self._on_floor - self._cast

    def paints(self) -> Iterator[tuple[str, Part]]:
        for name in self._bodies:
            yield from self._on_element(name)
        holdout = self._layers.holdout
        if holdout is not None and (paint := self._on_holdout(holdout[..., 0])):
            yield HOLDOUT, paint
        for number, area in enumerate(_grouped(self._is_paint), 1):
            if paint := self._on_plate(self._enlarged(area)):
                yield f"{PLATE}{number}", paint

    def casts(self, painted: Layers, passes: Passes) -> Iterator[tuple[str, Cast]]:
        """Yield the casts. `passes` are the method's on `painted`, which has the plate's paint."""
        ground = to_log(resized(painted.plate, self._small))
        drawn = floor_gain(painted, passes, frame_of(painted.plate))
        opacity = self._opacity * self._is_ground * (1 - self._paint_share)
        backing = self._backing._replace(picture=painted.plate)
        # The method's own effect is included, as the carry removes it where the key has none.
        reach = (self._cast != 0).any(axis=2) | (drawn != 0).any(axis=2)
        misled = self._misled(drawn)
        for name, territory in self._territories().items():
            body, share = self._bodies[name], resized(territory, self._size)
            gain, blur = times(self._cast, share), max(_CAST_DETAIL * body.size, 1.5)
            if paint := cut_paint(gain, opacity * share, backing, blur, reach & (share > 0)):
                own = times(drawn, share)[paint.box.slices]
                yield CAST + name, Cast(paint, Stand.of(body), own, territory, misled, ground)

    def edges(self) -> Pixels:
        """Return a matte of the pixels that hold more than one layer, and of the holdout."""
        return np.asarray((1 - self._is_ground) * (self._plate_shows > 0), np.float32)

    def _cast_on_floor(self, has_paint: bool) -> Pixels:
        """Return the elements' gain on the floor, with a guess where that is hidden or painted."""
        known = self._is_ground * (1 - self._paint_share)
        by_method = self._drawn + _extended(self._missed, known)
        # Under paint, and just under an element's edge, continue the key's own shadow, or a gap
        # would open there. Further under an element, the method knows better what is cast.
        continued = _extended(self._drawn + self._missed, known)
        near = soft(self._is_ground, _UNDER_EDGE * max(x.size for x in self._bodies.values()))
        share = np.minimum(5 * near, 1) * (1 - self._is_ground)
        share = share * (1 - self._paint_share) + self._paint_share * (not has_paint)
        return _rounded(by_method + times(continued - by_method, share))

    def _misled(self, drawn: Pixels) -> Pixels:
        """Return a small matte of what the method drew only because the plate was painted."""
        method, key = (np.sqrt(energy(resized(x, self._small))) for x in (drawn, self._cast))
        is_extra = connected(method > 2 * key + _SHADED[0] / 2, self._is_paint)
        return np.minimum(3 * soft(is_extra.astype(np.float32), 4), 1)

    def _on_element(self, name: str) -> Iterator[tuple[str, Part]]:
        rgba, body = self._passes.elements[name], self._bodies[name]
        shows = rgba[..., 3] * self._unhidden[name][..., 0]
        part, gain = self._layers.box(name).joined(body.box).slices, np.zeros_like(self._missed)
        gain[part] = _rounded(filled(self._missed[part], (shows[part] > 0).astype(np.float32)))
        colour = unpremultiplied(rgba)
        gain[part] = without_added_grain(gain[part], colour[part], _inside(shows[part]) > 0)
        if not gain[part].any() or shows[body.box.slices].max() < 0.05:
            return
        if rim := fit_rim(gain[body.box.slices], shows[body.box.slices], body):
            gain[body.box.slices] -= rim.drawn(body, body.box)
            yield RIM + name, rim
        neighbour = unpremultiplied(self._neighbour.elements[name])
        backing = Backing(colour, neighbour, shows > 0.99, rgba[..., 3])
        opacity = self._opacity * _inside(shows)
        blur = max(_ELEMENT_DETAIL * body.size, 1.5)
        if paint := cut_paint(gain, opacity, backing, blur):
            yield ELEMENT + name, paint

    def _on_holdout(self, matte: Pixels) -> Paint | None:
        solid = _inside(matte)
        gain = filled(self._missed, solid * self._is_clear)
        # A shadow that runs onto the holdout must not stay behind there, so leave it out.
        shaded = ramp(abs(self._cast).max(axis=2), *_SHADED)
        share = (matte > 0) * (1 - shaded)
        opacity = self._opacity * solid * self._is_clear * share
        blur = max(_PLATE_DETAIL * math.sqrt(opacity.sum()), 1.5)
        backing = self._backing._replace(shows=solid * self._is_clear > 0, alpha=matte)
        return cut_paint(_rounded(times(gain, share)), opacity, backing, blur)

    def _on_plate(self, share: Pixels) -> Paint | None:
        opacity = self._floor_opacity * share
        blur = max(_PLATE_DETAIL * math.sqrt(opacity.sum()), 1.5)
        return cut_paint(
            _rounded(times(self._uncast, np.sign(share))), opacity, self._backing, blur
        )

    @cached_property
    def _floor_opacity(self) -> Pixels:
        return filled(three_channels(self._opacity), self._is_ground)[..., 0]

    def _floor_change(self, has_paint: bool) -> FloorChange:
        def small(pixels: Pixels) -> Pixels:
            return resized(np.ascontiguousarray(pixels, np.float32), self._small)

        # A model may have graded the whole frame, which is no island.
        drawn = small(self._drawn)
        drawn = (drawn - np.median(drawn, axis=(0, 1))).astype(np.float32)
        zoom = self._small[0] / self._size[0]
        return FloorChange(
            gain=drawn + small(self._on_floor),
            drawn=drawn * (not has_paint),
            opacity=small(self._opacity),
            missed=small((self._missed != 0).any(axis=2) * self._is_ground) > 0,
            solid=small(self._plate_shows) < 0.5,
            shows=small(self._layers.ground()[..., 0]) > 0.5,
            stands=[Stand(*np.multiply(Stand.of(x), zoom)) for x in self._bodies.values()],
        )

    def _enlarged(self, mask: np.ndarray) -> Pixels:
        """Return a full-size matte that is 1 on a small mask, and soft just outside it."""
        return resized(feathered(mask), self._size)

    def _territories(self) -> dict[str, Pixels]:
        """Give each part of the plate to the element that shades it, or else to the nearest one."""
        claims = {}
        for name, body in self._bodies.items():
            solid = resized(self._layers.silhouette(name).copy(), self._small) > 0.01
            shade, light = self._passes.weights(name)
            effect = np.broadcast_to(np.add(shade, light, dtype=np.float32), self._drawn.shape)[
                ..., 1
            ]
            blur = 0.2 * body.size * self._small[0] / self._size[0]
            claims[name] = soft(resized(effect.copy(), self._small), blur)
            claims[name] += 0.1 / (1 + distance_to(solid))
        best = np.max(list(claims.values()), axis=0, initial=0)
        # Territories overlap a little. Where they do, the stronger effect is drawn.
        return {
            name: np.minimum(2.5 * soft((x >= best).astype(np.float32), 2), 1)
            for name, x in claims.items()
        }


def _inside(matte: Pixels) -> Pixels:
    """Return 1 where a matte is solid, but not on its edge, where other layers mix in."""
    return cv2.erode((matte > 0.99).astype(np.uint8), np.ones((3, 3))).astype(np.float32)


def _extended(gain: Pixels, known: Pixels) -> Pixels:
    """Fill a gain as `filled` does, but take the first two pixels from their neighbours alone."""
    share = np.asarray(cv2.blur(known, (5, 5)), np.float32)
    nearby = times(np.asarray(cv2.blur(times(gain, known), (5, 5)), np.float32), 1 / (share + 1e-6))
    reached = np.maximum(known, ramp(share, 0.02, 0.1))
    return filled(nearby + times(gain - nearby, known), reached)


def _rounded(gain: Pixels) -> Pixels:
    return np.asarray(np.where(abs(gain) > _ROUNDING, gain, np.float32(0)))


def _grouped(mask: np.ndarray) -> list[np.ndarray]:
    """Split a mask into areas that are well apart."""
    gap, distance = 4, distance_to(mask)
    while True:
        count, labels = cv2.connectedComponents((distance <= gap).view(np.uint8))
        if count <= _MOST_PLATE_PARTS + 1:
            return [mask & (labels == label) for label in range(1, count)]
        gap *= 2
