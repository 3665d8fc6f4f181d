"""The `fit` method: learn a look from each key, and paint a blend of them on every frame."""

from mvoc.bridge.shot.look import Lookbook
from mvoc.engine.methods.fit.looks import Looks
from mvoc.engine.methods.method import AnalysisTask, Method, Results, Workspace
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.passes import Passes


class FitMethod(Method):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._looks = Looks(workspace)

    def tasks(self) -> list[AnalysisTask]:
        return self._looks.tasks()

    def apply(self, layers: Layers, results: Results) -> Passes:
        return self._looks.draw(layers, results)

    def look(self, results: Results) -> Lookbook:
        return self._looks.book(results)
