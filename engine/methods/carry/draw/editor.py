"""Edits a frame's passes a box at a time, so that they still rebuild the comp."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.ratios import lit, times, unpremultiplied
from mvoc.engine.pixels.boxes import NOWHERE, Box, reframed
from mvoc.engine.pixels.layers import frame_of, rgb_of, visibility, with_alpha
from mvoc.engine.pixels.passes import FLOOR, Passes

# Where the floor comes this close to the plate, as a share of its value, it is the plate exactly.
_SAME = 3e-4
# The floor is edited in tiles of this size, so that the work stays in the processor's cache.
_TILE = Box(0, 0, 384, 64)


class PassEditor:
    """Changes copies of some passes. The floor is the plate times `shadow`, plus `light`."""

    def __init__(self, plate: Pixels, passes: Passes) -> None:
        self._plate, self._original = plate, passes
        self._shadow, self._light = passes.shadow, passes.light
        self._elements, self._floor_box = dict(passes.elements), passes.box(FLOOR)

    def passes(self) -> Passes:
        boxes = self._original.boxes | {FLOOR: self._floor_box}
        changes = {"shadow": self._shadow, "light": self._light, "elements": self._elements}
        return replace(self._original, **changes, boxes=boxes)  # type: ignore[arg-type]

    def floor(self, box: Box) -> Pixels:
        return self._plate[box.slices] * self._shadow[box.slices] + self._light[box.slices]

    def light_floor(self, box: Box, gain: Pixels) -> None:
        used = ((Box.around(gain[tile.slices] != 0), tile) for tile in _tiles(box))
        tiles = (part.moved(*tile[:2]) for part, tile in used if part)
        self._edit_floor(box, tiles, lambda floor, tile: lit(floor, gain[tile.slices]))

    def change_plate(self, plate: Pixels, boxes: list[Box]) -> None:
        """Make the passes give the same floor on another plate, which differs only in `boxes`."""
        floors, self._plate = [self.floor(box) for box in boxes], plate
        for box, floor in zip(boxes, floors, strict=True):
            self._set_floor(box, floor)

    def light_element(self, name: str, box: Box, gain: Pixels) -> None:
        colour = unpremultiplied(self._elements[name][box.slices])
        self.add_to_element(name, box, lit(colour, gain) - colour)

    def grade_every_layer(self, graded: Callable[[Pixels, Box], Pixels]) -> None:
        """Grade the whole frame. `graded` gets a layer's unpremultiplied colours, and their box."""
        floor = self.floor(whole := frame_of(self._plate))
        self._set_floor(whole, graded(floor, whole))
        for name in self._original.elements:
            if min((box := self._original.box(name)).size):
                colour = unpremultiplied(self._elements[name][box.slices])
                self.add_to_element(name, box, graded(colour, box) - colour)

    def add_to_element(self, name: str, box: Box, change: Pixels) -> None:
        """Add to an element's unpremultiplied colour."""
        if self._elements[name] is self._original.elements[name]:
            own, whole = self._original.box(name), frame_of(self._plate)
            part = self._elements[name][own.slices]
            self._elements[name] = part.copy() if own == whole else reframed(part, own, whole)
        rgba = self._elements[name][box.slices]
        rgba[:] = with_alpha(rgb_of(rgba) + times(change, rgba[..., 3]), rgba[..., 3])

    def add_to_comp(self, box: Box, change: Pixels) -> None:
        """Add the same change to every layer that shows, which adds it to the comp."""
        clear, unhidden = visibility(self._elements, self._original.boxes)
        self._set_floor(
            box,
            self.floor(box) + change * (np.broadcast_to(clear, self._plate.shape)[box.slices] > 0),
        )
        for name, shows in unhidden.items():
            if part := box.within(self._original.box(name)):
                own = change[part.relative_to(box).slices]
                self.add_to_element(name, part, own * (shows[part.slices] > 0))

    def _set_floor(self, box: Box, new: Pixels) -> None:
        self._edit_floor(box, _tiles(box), lambda _floor, tile: new[tile.slices])

    def _edit_floor(
        self, box: Box, tiles: Iterable[Box], edited: Callable[[Pixels, Box], Pixels]
    ) -> None:
        """Change some tiles within a box of the floor. `edited` gets a tile's floor and place."""
        self._own_floor(box)
        for tile in tiles:
            plate, shadow, light = (
                x[box.slices][tile.slices] for x in (self._plate, self._shadow, self._light)
            )
            plate = plate.copy()
            old = plate * shadow + light
            new = edited(old, tile)
            if (is_changed := new != old).any():
                for target, values in zip(
                    (shadow, light), _split(new, old, plate, light), strict=True
                ):
                    np.copyto(target, values, where=is_changed)

    def _own_floor(self, box: Box) -> None:
        if self._shadow is self._original.shadow:
            own = self._floor_box.slices
            shadow, light = np.ones_like(self._plate), np.zeros(self._plate.shape, np.float32)
            shadow[own], light[own] = self._shadow[own], self._light[own]
            self._shadow, self._light = shadow, light
        self._floor_box = box if self._floor_box == NOWHERE else box.joined(self._floor_box)


def _tiles(box: Box) -> Iterator[Box]:
    """Divide a box into tiles, which are given relative to it."""
    whole = box.relative_to(box)
    corners = product(range(0, whole.bottom, _TILE.bottom), range(0, whole.right, _TILE.right))
    return filter(None, (_TILE.moved(x, y).within(whole) for y, x in corners))


def _split(new: Pixels, old: Pixels, plate: Pixels, light: Pixels) -> tuple[Pixels, Pixels]:
    """Return the shadow and light that give a new floor. Light takes only what shadow cannot."""
    # Darkening dims the light that the method added, as well as the plate.
    kept = light * (new / np.maximum(old, 1e-9)).clip(0, 1) if light.any() else light
    is_lit = abs(new - plate) > _SAME * abs(plate)
    shadow = np.maximum(
        ((new - kept) / np.maximum(plate, 1e-6)).clip(0, 1), ~is_lit | (plate <= 1e-6)
    )
    rest = new - plate * shadow
    return shadow, rest * (is_lit & (abs(rest) > _SAME * abs(new)))
