"""The `diffusion` method: crops the shot, and runs the model on windows (runs of frames)."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.shot.look import Lookbook
from mvoc.engine.methods.diffusion.generated_keys import WithGeneratedKeys
from mvoc.engine.methods.diffusion.windows.clips import WindowRequest, model_pixels
from mvoc.engine.methods.diffusion.windows.crop import ModelCrop, choose_crop
from mvoc.engine.methods.diffusion.windows.plan import Window, plan_windows, window_weights
from mvoc.engine.methods.fit.looks import CHECK, Looks
from mvoc.engine.methods.method import (
    Analysis,
    AnalysisTask,
    Method,
    Results,
    ShadowAdjustment,
    Workspace,
)
from mvoc.engine.pixels.finish import finish
from mvoc.engine.pixels.layers import Layers, LayerSource, size_of
from mvoc.engine.pixels.passes import Passes

if TYPE_CHECKING:
    from mvoc.engine.methods.diffusion.windows.generate import Generator

CROP_TASK = "framing"


class Diffusion(Method):
    draws_plate_paint = True

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        job = workspace.job
        assert job.model
        self._shot, self._settings = job.shot, job.settings
        self._model = job.model
        # With only `--change` text and no key, the model starts from the first frame's paste.
        keys = job.key_frames or [job.shot.frames.first]
        self._looks = Looks(workspace) if job.key_frames else None
        self._look_tasks = self._looks.tasks() if self._looks else []
        self._generator: Generator | None = None
        self._windows = plan_windows(job.shot.frames, keys, job.model.window(job.settings))
        self._weights = window_weights(self._windows)

    def tasks(self) -> list[AnalysisTask]:
        windows = [
            AnalysisTask(
                each.name,
                partial(self._generate, each),
                needs=[CROP_TASK, *filter(None, [each.after])],
                uses_model=True,
            )
            for each in self._windows
        ]
        # Always wait for CHECK, which refuses bad keys. Wait for the looks only to draw a key.
        drawn = set(self.workspace.job.key_frames) - set(self._shot.key_frames)
        needs = [task.name for task in self._look_tasks if drawn or task.name == CHECK]
        crop = AnalysisTask(CROP_TASK, self._choose_crop, needs, 0.01 * len(windows))
        return [*(x._replace(cost=0.01 * x.cost) for x in self._look_tasks), crop, *windows]

    def needs(self, frame: int) -> list[str]:
        return [*(task.name for task in self._look_tasks), CROP_TASK, *self._weights[frame]]

    def apply(self, layers: Layers, results: Results) -> Passes:
        model_crop = ModelCrop.from_analysis(results(CROP_TASK))
        shares = self._weights[layers.frame].items()
        changes = [
            results(name).arrays[str(layers.frame)] * np.float32(share) for name, share in shares
        ]
        crop, mode = model_crop.crop_at(size_of(layers.plate)), self._settings.finish
        keep = model_crop.inside(crop.size)
        if mode in ("light", "pixels"):
            keep *= model_crop.near(layers.frame - self._shot.frames.first, crop.size)
        change = np.sum(changes, axis=0)
        return finish(layers, crop, change, keep, self.workspace.footage.view, mode)

    def held_out(self, passes: Passes, layers: Layers) -> Passes:
        # A change of the whole frame, such as a sunset, falls on the holdout too.
        is_whole = self._settings.finish in ("frame", "raw")
        return passes if is_whole else super().held_out(passes, layers)

    def lift(self, results: Results, element: str, frame: int) -> float:
        return self._looks.lift(results, element, frame) if self._looks else 0

    def shadow_adjustment(
        self, results: Results, frame: int, key: int, element: str
    ) -> ShadowAdjustment:
        assert self._looks
        return self._looks.shadow_adjustment(results, frame, key, element)

    def look(self, results: Results) -> Lookbook | None:
        return self._looks.book(results) if self._looks else None

    def _footage(self, results: Results) -> LayerSource:
        if not self._looks:
            return self.workspace.footage
        paint = partial(self._looks.draw, results=results)
        return WithGeneratedKeys(self.workspace.footage, paint, self._shot.key_frames)

    def _generator_for(self, results: Results) -> "Generator":
        # Import here, so that a render whose windows are all stored never loads torch.
        from mvoc.engine.methods.diffusion.windows.generate import Generator

        workspace = self.workspace._replace(footage=self._footage(results))
        self._generator = self._generator or Generator(workspace)
        return self._generator

    def _choose_crop(self, results: Results, on_progress: OnProgress) -> Analysis:
        settings = self._settings
        # The paper does not crop. With `--sources layers`, do not crop either: a crop follows the
        # elements, so moving one would force every layer to be inverted again.
        uncropped = (
            settings.preset == "paper" or settings.sources == "layers" or settings.finish == "frame"
        )
        least_pixels = math.inf if uncropped else model_pixels(self.workspace.job)
        crop = choose_crop(self.workspace.job, self._footage(results), least_pixels, on_progress)
        return crop.to_analysis()

    def _generate(self, window: Window, results: Results, on_progress: OnProgress) -> Analysis:
        missing = self._model.padded(len(window.frames), self._settings) - len(window.frames)
        padded = np.pad(window.frames, (0, missing), mode="reflect").tolist()
        crop = ModelCrop.from_analysis(results(CROP_TASK)).crop
        carried = results(window.after).arrays[str(window.frames[0])] if window.after else None
        request = WindowRequest(window.key, window.frames, padded, crop, carried)
        return self._generator_for(results).generate(request, on_progress)
