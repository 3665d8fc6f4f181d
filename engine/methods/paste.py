"""The `paste` method: the elements over the plate, unchanged."""

from mvoc.engine.methods.method import Method, Results
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.passes import Passes


class Paste(Method):
    def apply(self, layers: Layers, results: Results) -> Passes:
        return Passes.pasted(layers)
