"""A frame's result as passes: comp = elements over (plate × shadow + light)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import NOWHERE, Box
from mvoc.engine.pixels.layers import Boxes, Layers, boxes_in, frame_of, lay_over, visibility

# No element can have this name.
FLOOR = ""


class Claims(NamedTuple):
    """How strongly one element darkens and lights each pixel, if the method knows."""

    shadow: Pixels | float
    light: Pixels | float


@dataclass(frozen=True)
class Passes:
    shadow: Pixels
    light: Pixels
    elements: dict[str, Pixels]
    # Outside its box an element is empty; and outside that of FLOOR, shadow and light do nothing.
    boxes: Boxes = field(default_factory=dict)
    # By an element's name. Only `--split` asks.
    claims: Callable[[str], Claims] = field(default=lambda _name: Claims(0, 0))

    @classmethod
    def pasted(cls, layers: Layers) -> "Passes":
        one, zero = (np.broadcast_to(np.float32(level), layers.plate.shape) for level in (1, 0))
        return cls(one, zero, layers.elements, layers.boxes | {FLOOR: NOWHERE})

    def box(self, name: str) -> Box:
        return self.boxes.get(name, frame_of(self.shadow))

    def comp(self, plate: Pixels) -> Pixels:
        ground, floor = plate.copy(), self.box(FLOOR).slices
        ground[floor] = plate[floor] * self.shadow[floor] + self.light[floor]
        return lay_over(ground, self.elements, self.boxes)

    @cached_property
    def effect(self) -> NDArray[np.bool_]:
        """Every pixel at which the comp may differ from the plate."""
        levels = [(FLOOR, self.shadow, 1), (FLOOR, self.light, 0)]
        levels += [(name, rgba, 0) for name, rgba in self.elements.items()]
        effect = np.zeros(self.shadow.shape[:2], bool)
        for name, pixels, level in levels:
            if (part := pixels[self.box(name).slices]).size:
                effect[self.box(name).slices] |= cv2.inRange(part, (level,) * 4, (level,) * 4) == 0
        return effect

    @cached_property
    def bounds(self) -> Box:
        """It holds the effect. Outside it there is nothing to compute."""
        return Box.around(self.effect) or NOWHERE

    def within(self, box: Box) -> "Passes":
        part = box.slices
        elements = {name: rgba[part] for name, rgba in self.elements.items()}
        return Passes(self.shadow[part], self.light[part], elements, boxes_in(self.boxes, box))

    def changed_part(self, plate: Pixels) -> Pixels:
        """The comp, within `bounds`."""
        return self.within(self.bounds).comp(plate[self.bounds.slices])

    def behind(self, holdout: Pixels | None) -> "Passes":
        """With no shadow or light on what stands in front."""
        if holdout is None:
            return self
        shadow, light, floor = self.shadow.copy(), self.light.copy(), self.box(FLOOR).slices
        shows = 1 - holdout[floor]
        shadow[floor], light[floor] = 1 - (1 - shadow[floor]) * shows, light[floor] * shows
        return replace(self, shadow=shadow, light=light)

    def plus(self, change: Pixels) -> "Passes":
        """Passes whose comp is higher by `change`: each layer that shows takes all of it."""
        plate_shows, unhidden = visibility(self.elements)
        elements = {
            name: np.dstack(
                [rgba[..., :3] + change * rgba[..., 3:] * (unhidden[name] > 0), rgba[..., 3]]
            )
            for name, rgba in self.elements.items()
        }
        light = self.light + change * (plate_shows > 0)
        boxes = {name: box for name, box in self.boxes.items() if name != FLOOR}
        return replace(self, light=light, elements=elements, boxes=boxes)
