"""A frame's result as passes: comp = elements over (plate × shadow + light)."""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from mvoc.bridge.colour import Pixels
from mvoc.engine.geometry import Box
from mvoc.engine.layers import Layers, over, visibility


@dataclass(frozen=True)
class Passes:
    shadow: Pixels
    light: Pixels
    elements: dict[str, Pixels]
    # For `--split`, if the method knows: how strongly each element darkens and lights each pixel.
    shadow_claims: dict[str, Pixels] = field(default_factory=dict)
    light_claims: dict[str, Pixels] = field(default_factory=dict)

    @classmethod
    def pasted(cls, layers: Layers) -> "Passes":
        one, zero = (np.broadcast_to(np.float32(level), layers.plate.shape) for level in (1, 0))
        return cls(one, zero, layers.elements)

    def comp(self, plate: Pixels) -> Pixels:
        return over(self.elements, plate * self.shadow + self.light)

    @cached_property
    def effect(self) -> NDArray[np.bool_]:
        """Every pixel at which the comp may differ from the plate."""
        touched = [
            self.shadow != 1,
            self.light != 0,
            *(rgba != 0 for rgba in self.elements.values()),
        ]
        planes = (plane for each in touched for plane in np.moveaxis(each, 2, 0))
        return np.asarray(reduce(np.logical_or, planes))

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
