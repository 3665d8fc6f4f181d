"""A method's output: one frame's passes, where comp = elements over (plate × shadow + light)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import NOWHERE, Box, reframed
from mvoc.engine.pixels.layers import Boxes, Layers, boxes_in, frame_of, lay_over, visibility

# FLOOR names the shadow and light passes' box in `Passes.boxes`. No element can have this name.
FLOOR = ""


class ElementWeights(NamedTuple):
    """How much one element darkens and lights each pixel, relative to others. 0 means unknown."""

    shadow: Pixels | float
    light: Pixels | float


@dataclass(frozen=True)
class Passes:
    """Linear pictures of the plate's size. Start from `pasted`, and replace what changes."""

    # `shadow` multiplies the plate and `light` is added to it. Both are RGB.
    shadow: Pixels
    light: Pixels
    # The elements are premultiplied RGBA with their grades applied, and ordered back to front.
    elements: dict[str, Pixels]
    # Each pass is ignored outside its box. If you draw outside a box, widen or remove it.
    boxes: Boxes = field(default_factory=dict)
    # `--split` calls this with each element's name, to divide shadow and light among them.
    weights: Callable[[str], ElementWeights] = field(default=lambda _name: ElementWeights(0, 0))

    @classmethod
    def pasted(cls, layers: Layers) -> "Passes":
        """Return passes that change nothing. To add shadow or light, widen the empty FLOOR box."""
        one, zero = (np.broadcast_to(np.float32(level), layers.plate.shape) for level in (1, 0))
        return cls(one, zero, layers.elements, layers.boxes | {FLOOR: NOWHERE})

    def box(self, name: str) -> Box:
        return self.boxes.get(name, frame_of(self.shadow))

    def floor(self, plate: Pixels, box: Box) -> Pixels:
        """Return a box of the plate with the shadow and light on it."""
        floor = plate[box.slices] * self.shadow[box.slices]
        floor += self.light[box.slices]
        return floor

    def comp(self, plate: Pixels) -> Pixels:
        ground, box = plate.copy(), self.box(FLOOR)
        ground[box.slices] = self.floor(plate, box)
        return lay_over(ground, self.elements, self.boxes)

    @cached_property
    def effect(self) -> NDArray[np.bool_]:
        """A mask of every pixel at which the comp may differ from the plate."""
        levels = [(FLOOR, self.shadow, 1), (FLOOR, self.light, 0)]
        levels += [(name, rgba, 0) for name, rgba in self.elements.items()]
        effect = np.zeros(self.shadow.shape[:2], bool)
        for name, pixels, level in levels:
            if (part := pixels[self.box(name).slices]).size:
                effect[self.box(name).slices] |= cv2.inRange(part, (level,) * 4, (level,) * 4) == 0
        return effect

    @cached_property
    def bounds(self) -> Box:
        """The bounding box of `effect`. Outside it the comp is the plate."""
        return Box.around(self.effect) or NOWHERE

    def within(self, box: Box) -> "Passes":
        part = box.slices
        elements = {name: rgba[part] for name, rgba in self.elements.items()}
        return Passes(self.shadow[part], self.light[part], elements, boxes_in(self.boxes, box))

    def changed_part(self, plate: Pixels) -> Pixels:
        """Return the comp, cropped to `bounds`."""
        return self.within(self.bounds).comp(plate[self.bounds.slices])

    def behind(self, holdout: Pixels | None) -> "Passes":
        """Return these passes with no shadow or light on the held-out foreground."""
        if holdout is None:
            return self
        shadow, light, floor = self.shadow.copy(), self.light.copy(), self.box(FLOOR).slices
        shows = 1 - holdout[floor]
        shadow[floor], light[floor] = 1 - (1 - shadow[floor]) * shows, light[floor] * shows
        return replace(self, shadow=shadow, light=light)

    def plus(self, change: Pixels) -> "Passes":
        """Return passes whose comp is higher by `change`, which is added to each visible layer."""
        plate_shows, unhidden = visibility(self.elements, self.boxes)
        elements = {}
        for name, whole in self.elements.items():
            part = self.box(name).slices
            rgba = whole[part].copy()
            rgba[..., :3] += change[part] * rgba[..., 3:] * (unhidden[name][part] > 0)
            elements[name] = reframed(rgba, self.box(name), frame_of(whole))
        light = self.light + change * (plate_shows > 0)
        boxes = {name: box for name, box in self.boxes.items() if name != FLOOR}
        return replace(self, light=light, elements=elements, boxes=boxes)
