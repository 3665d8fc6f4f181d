"""Uses `fit` to draw an image for each key that has only a look, since `diffusion` needs images."""

from collections.abc import Callable

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.layers import Layers, LayerSource, Matrix
from mvoc.engine.pixels.passes import Passes


class WithGeneratedKeys:
    """Wraps `footage`. Keys on the `painted` frames are read from it, and `draw` makes the rest."""

    def __init__(
        self, footage: LayerSource, draw: Callable[[Layers], Passes], painted: list[int]
    ) -> None:
        self._footage, self._draw, self._painted = footage, draw, painted
        self.size, self.view = footage.size, footage.view

    def key(self, layers: Layers) -> Pixels:
        is_painted = layers.frame in self._painted
        return self._footage.key(layers) if is_painted else self._drawn_key(layers)

    def raw_key(self, layers: Layers) -> Pixels:
        is_painted = layers.frame in self._painted
        return self._footage.raw_key(layers) if is_painted else self._drawn_key(layers)

    def layers(self, frame: int) -> Layers:
        return self._footage.layers(frame)

    def source_rgba(self, element: str, frame: int) -> Pixels:
        return self._footage.source_rgba(element, frame)

    def placement(self, element: str, frame: float) -> Matrix:
        return self._footage.placement(element, frame)

    def _drawn_key(self, layers: Layers) -> Pixels:
        return self._draw(layers).behind(layers.holdout).comp(layers.plate)
