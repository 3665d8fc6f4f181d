"""The `fit` method: learn a look from each key, and paint a blend of them on every frame."""

from collections.abc import Sequence

from mvoc.bridge.shot.look import Lookbook
from mvoc.engine.methods.fit.looks import Looks
from mvoc.engine.methods.method import AnalysisTask, Method, Results, ShadowAdjustment, Workspace
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.passes import Passes


class FitMethod(Method):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._looks = Looks(workspace)

    def tasks(self) -> list[AnalysisTask]:
        return self._looks.tasks()

    def needs(self, frame: int) -> Sequence[str]:
        return self._looks.needs(frame)

    def apply(self, layers: Layers, results: Results) -> Passes:
        return self._looks.draw(layers, results)

    def look(self, results: Results) -> Lookbook:
        return self._looks.book(results)

    def lift(self, results: Results, element: str, frame: int) -> float:
        return self._looks.lift(results, element, frame)

    def unadjusted(self) -> Method:
        job = self.workspace.job
        if not (job.settings.adjust or job.shot.dialled_keys):
            return self
        shot, settings = job.shot.replace(dialled_keys={}), job.settings.replace(adjust={})
        return FitMethod(self.workspace._replace(job=job.replace(shot=shot, settings=settings)))

    def lift_needs(self, frames: range) -> Sequence[str]:
        return self._looks.track.needs(frames)

    def shadow_adjustment(
        self, results: Results, frame: int, key: int, element: str
    ) -> ShadowAdjustment:
        return self._looks.shadow_adjustment(results, frame, key, element)
