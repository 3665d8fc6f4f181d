"""Cuts what a method missed on a key into parts: for the elements, their casts, and the plate."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.key.clean import CleanKey
from mvoc.engine.methods.carry.key.floor import KeyFloor
from mvoc.engine.methods.carry.key.frozen_grain import without_added_grain
from mvoc.engine.methods.carry.key.paint import Backing, cut_paint
from mvoc.engine.methods.carry.lookup import Grid
from mvoc.engine.methods.carry.parts import (
    CAST,
    ELEMENT,
    HOLDOUT,
    PLATE,
    RIM,
    Cast,
    Paint,
    Part,
    Shortfall,
    Stand,
)
from mvoc.engine.methods.carry.ratios import (
    energy,
    filled,
    floor_gain,
    rounded,
    times,
    to_log,
    unpremultiplied,
)
from mvoc.engine.methods.carry.rim import fit_rim
from mvoc.engine.pixels.body import body_of
from mvoc.engine.pixels.filters import inside, ramp
from mvoc.engine.pixels.layers import Layers, frame_of, resized, size_of, three_channels, visibility
from mvoc.engine.pixels.passes import Passes

# Opaque paint hides detail up to this share of the size of the element or of the painted area.
_ELEMENT_DETAIL, _CAST_DETAIL, _PLATE_DETAIL = 0.08, 0.04, 0.2
# The holdout lies in an element's shadow where the cast gain around it is between these, or more.
_SHADED = 0.02, 0.06


class KeyDivider:
    """Divides one key. `neighbour` is a frame beside the key's. For the rest, see `KeyFloor`."""

    def __init__(
        self, key: CleanKey, layers: Layers, passes: Passes, neighbour: Layers, has_paint: bool
    ) -> None:
        self._layers, self._passes, self._neighbour = layers, passes, neighbour
        self._missed, self._opacity = key.gain, key.opacity
        self._bodies = {name: body for name in layers.elements if (body := body_of(layers, name))}
        self._unhidden = visibility(layers.elements, layers.boxes)[1]
        self._floor = KeyFloor(key, layers, passes, self._bodies, has_paint)
        self._backing = Backing(layers.plate, neighbour.plate, self._floor.is_ground > 0)
        # This is known once `paints` has run.
        self.has_added_grain = False

    def paints(self) -> Iterator[tuple[str, Part]]:
        for name in self._bodies:
            yield from self._on_element(name)
        holdout = self._layers.holdout
        if holdout is not None and (paint := self._on_holdout(holdout[..., 0])):
            yield HOLDOUT, paint
        for number, area in enumerate(self._floor.painted_areas(), 1):
            if paint := self._on_plate(area):
                yield f"{PLATE}{number}", paint

    def casts(self, painted: Layers, passes: Passes) -> Iterator[tuple[str, Cast]]:
        """Yield the casts. `passes` are the method's on `painted`, which has the plate's paint."""
        floor, plate = self._floor, painted.plate
        ground = to_log(resized(plate, floor.small))
        drawn = floor_gain(painted, passes, frame_of(plate))
        opacity = self._opacity * floor.is_ground * (1 - floor.paint_share)
        backing = self._backing._replace(picture=plate)
        # The method's own effect is included, as the carry removes it where the key has none.
        reach, misled = floor.cast.any(axis=2) | drawn.any(axis=2), floor.misled(drawn)
        for name, territory in floor.territories().items():
            body, share = self._bodies[name], resized(territory, size_of(plate))
            gain, blur = times(floor.cast, share), max(_CAST_DETAIL * body.size, 1.5)
            if paint := cut_paint(gain, opacity * share, backing, blur, reach & (share > 0)):
                own = times(drawn[paint.box.slices], share[paint.box.slices])
                stand, missed = Stand.of(body), _shortfall(paint, own, body.size)
                # Frames read this only on their grids, so it is kept at twice a grid's detail.
                small = resized(own, Grid.over(paint.box, body.size / 2).size)
                yield CAST + name, Cast(paint, stand, small, missed, territory, misled, ground)

    def edges(self) -> Pixels:
        """Return a matte of the pixels that hold more than one layer, and of the holdout."""
        return np.asarray((1 - self._floor.is_ground) * (self._floor.plate_shows > 0), np.float32)

    def _on_element(self, name: str) -> Iterator[tuple[str, Part]]:
        rgba, body = self._passes.elements[name], self._bodies[name]
        shows = rgba[..., 3] * self._unhidden[name][..., 0]
        part, gain = self._layers.box(name).joined(body.box).slices, np.zeros_like(self._missed)
        gain[part] = rounded(filled(self._missed[part], (shows[part] > 0).astype(np.float32)))
        colour = unpremultiplied(rgba)
        smooth = without_added_grain(gain[part], colour[part], inside(shows[part]) > 0)
        self.has_added_grain |= not np.array_equal(smooth, gain[part])
        gain[part] = smooth
        if not gain[part].any() or shows[body.box.slices].max() < 0.05:
            return
        if rim := fit_rim(gain[body.box.slices], shows[body.box.slices], body):
            gain[body.box.slices] -= rim.drawn(body, body.box)
            yield RIM + name, rim
        neighbour = unpremultiplied(self._neighbour.elements[name])
        backing = Backing(colour, neighbour, shows > 0.99, rgba[..., 3])
        opacity = self._opacity * inside(shows)
        blur = max(_ELEMENT_DETAIL * body.size, 1.5)
        if paint := cut_paint(gain, opacity, backing, blur):
            yield ELEMENT + name, paint

    def _on_holdout(self, matte: Pixels) -> Paint | None:
        shows = inside(matte) * inside(self._floor.plate_shows)
        gain = filled(self._missed, shows)
        # A shadow that runs onto the holdout must not stay behind there, so leave it out.
        shaded = ramp(abs(self._floor.cast).max(axis=2), *_SHADED)
        share = (matte > 0) * (1 - shaded)
        opacity = self._opacity * shows * share
        blur = max(_PLATE_DETAIL * math.sqrt(opacity.sum()), 1.5)
        backing = self._backing._replace(shows=shows > 0, alpha=matte)
        return cut_paint(rounded(times(gain, share)), opacity, backing, blur)

    def _on_plate(self, share: Pixels) -> Paint | None:
        opacity = self._floor_opacity * share
        blur = max(_PLATE_DETAIL * math.sqrt(opacity.sum()), 1.5)
        return cut_paint(
            rounded(times(self._floor.paint, np.sign(share))), opacity, self._backing, blur
        )

    @cached_property
    def _floor_opacity(self) -> Pixels:
        return filled(three_channels(self._opacity), self._floor.is_ground)[..., 0]


def _shortfall(paint: Paint, drawn: Pixels, element_size: float) -> Shortfall:
    grid = Grid.over(paint.box, element_size)
    wanted, got = (resized(x, grid.size) for x in (paint.gain, drawn))
    share = energy(wanted - got).sum() / (energy(wanted).sum() + 1e-6)
    return Shortfall(float(energy(paint.gain - drawn).sum()), float(share))
