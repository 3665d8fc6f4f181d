"""A frame's result as passes: comp = elements over (plate × shadow + light)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mvoc.bridge.colour import Pixels
from mvoc.engine.geometry import Box
from mvoc.engine.layers import Layers, over, visibility


class Claims(NamedTuple):
    """How strongly one element darkens and lights each pixel, if the method knows."""

    shadow: Pixels | float
    light: Pixels | float


@dataclass(frozen=True)
class Passes:
    shadow: Pixels
    light: Pixels
    elements: dict[str, Pixels]
    # By an element's name. Only `--split` asks.
    claims: Callable[[str], Claims] = field(default=lambda _name: Claims(0, 0))

    @classmethod
    def pasted(cls, layers: Layers) -> "Passes":
        one, zero = (np.broadcast_to(np.float32(level), layers.plate.shape) for level in (1, 0))
        return cls(one, zero, layers.elements)

    def comp(self, plate: Pixels) -> Pixels:
        return over(self.elements, plate * self.shadow + self.light)

    @cached_property
    def effect(self) -> NDArray[np.bool_]:
        """Every pixel at which the comp may differ from the plate."""
        levels = [
            (self.shadow, 1),
            (self.light, 0),
            *((rgba, 0) for rgba in self.elements.values()),
        ]
        untouched = (cv2.inRange(pixels, (level,) * 4, (level,) * 4) for pixels, level in levels)
        return np.asarray(reduce(np.bitwise_and, untouched) == 0)

    @cached_property
    def bounds(self) -> tuple[slice, slice]:
        """The rows and columns that hold the effect. Outside them there is nothing to compute."""
        return (Box.around(self.effect) or Box(0, 0, 0, 0)).slices

    def within(self, bounds: tuple[slice, slice]) -> "Passes":
        elements = {name: rgba[bounds] for name, rgba in self.elements.items()}
        return Passes(self.shadow[bounds], self.light[bounds], elements)

    def behind(self, holdout: Pixels | None) -> "Passes":
        """With no shadow or light on what stands in front."""
        if holdout is None:
            return self
        shows = 1 - holdout
        return replace(self, shadow=1 - (1 - self.shadow) * shows, light=self.light * shows)

    def plus(self, change: Pixels) -> "Passes":
        """Passes whose comp is higher by `change`: each layer that shows takes all of it."""
        plate_shows, unhidden = visibility(self.elements)
        elements = {
            name: np.dstack(
                [rgba[..., :3] + change * rgba[..., 3:] * (unhidden[name] > 0), rgba[..., 3]]
            )
            for name, rgba in self.elements.items()
        }
        return replace(self, light=self.light + change * (plate_shows > 0), elements=elements)
