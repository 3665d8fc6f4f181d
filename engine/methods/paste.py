"""Cut and paste: the elements over the plate, as they are."""

from mvoc.engine.methods.method import AnalysisTask, Results
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.passes import Passes


class Paste:
    def tasks(self) -> list[AnalysisTask]:
        return []

    def needs(self, frame: int) -> list[str]:
        return []

    def apply(self, layers: Layers, results: Results) -> Passes:
        return Passes.pasted(layers)

    def look(self, results: Results) -> None:
        return None
