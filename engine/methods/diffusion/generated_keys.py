"""Supplies the model with keys that `fit` paints from a look, where the artist painted none."""

from collections.abc import Callable

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.layers import Layers, LayerSource, Matrix
from mvoc.engine.pixels.passes import Passes


class WithGeneratedKeys:
    """A `LayerSource` that paints the key for any frame that is not in `given`."""

    def __init__(
        self, footage: LayerSource, paint: Callable[[Layers], Passes], given: list[int]
    ) -> None:
        self._footage, self._paint, self._given = footage, paint, given
        self.size, self.view = footage.size, footage.view

    def key(self, layers: Layers) -> Pixels:
        return self._footage.key(layers) if layers.frame in self._given else self._made(layers)

    def raw_key(self, layers: Layers) -> Pixels:
        return self._footage.raw_key(layers) if layers.frame in self._given else self._made(layers)

    def layers(self, frame: int) -> Layers:
        return self._footage.layers(frame)

    def source_rgba(self, element: str, frame: int) -> Pixels:
        return self._footage.source_rgba(element, frame)

    def placement(self, element: str, frame: float) -> Matrix:
        return self._footage.placement(element, frame)

    def _made(self, layers: Layers) -> Pixels:
        return self._paint(layers).behind(layers.holdout).comp(layers.plate)
