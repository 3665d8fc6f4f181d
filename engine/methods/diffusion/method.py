"""The `diffusion` method: `fit`, plus what a video model makes of the rest of each painted key.

It crops the shot, and runs the model on windows (runs of frames). docs/diffusion.md describes it.
"""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.shot.look import Lookbook
from mvoc.engine.methods.diffusion.on_fit import share_kept, share_visible, stacked, through
from mvoc.engine.methods.diffusion.source import SourceComp
from mvoc.engine.methods.diffusion.windows.clips import WindowRequest, model_pixels
from mvoc.engine.methods.diffusion.windows.crop import ModelCrop, choose_crop
from mvoc.engine.methods.diffusion.windows.plan import Window, window_weights, windows_of
from mvoc.engine.methods.fit.method import FitMethod
from mvoc.engine.methods.method import (
    Analysis,
    AnalysisTask,
    Method,
    Results,
    ShadowAdjustment,
    Workspace,
)
from mvoc.engine.methods.paste import Paste
from mvoc.engine.pixels.finish import finish
from mvoc.engine.pixels.layers import Layers, size_of
from mvoc.engine.pixels.passes import Passes

if TYPE_CHECKING:
    from mvoc.engine.methods.diffusion.windows.generate import Generator

CROP_TASK = "framing"
_NOTHING_TO_ADD = (
    "the model did not run, as fit draws all of a look. It needs a painted key or --change."
)


class Diffusion(Method):
    draws_plate_paint = True

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        job = workspace.job
        self._settings, self._is_paper = job.settings, job.settings.is_paper
        self._fit: Method = FitMethod(workspace) if job.key_frames else Paste(workspace)
        # The model starts from the unadjusted fit, or it would take an adjustment for an error.
        self._plain = self._fit if self._is_paper else self._fit.unadjusted()
        self._windows = {each.name: each for each in windows_of(job)}
        self._weights = window_weights(list(self._windows.values()))

    def tasks(self) -> list[AnalysisTask]:
        fitting = self._fit.tasks()
        windows = [
            AnalysisTask(
                name,
                partial(self._generate, each),
                needs=[CROP_TASK, *(task.name for task in fitting), *filter(None, [each.after])],
                uses_model=True,
            )
            for name, each in self._windows.items()
        ]
        needs, cost = [task.name for task in fitting], 0.01 * (1 + len(windows))
        crop = AnalysisTask(CROP_TASK, self._choose_crop, needs, cost)
        return [*(x._replace(cost=0.01 * x.cost) for x in fitting), crop, *windows]

    def forecast(self, tasks: Sequence[str]) -> list[str]:
        windows = [self._windows[name] for name in tasks if name in self._windows]
        return self._generator.forecast([len(x.frames) for x in windows]) if windows else []

    def needs(self, frame: int) -> list[str]:
        return [*self._fit.needs(frame), CROP_TASK, *self._weights.get(frame, ())]

    def apply(self, layers: Layers, results: Results) -> Passes:
        base = Passes.pasted(layers) if self._is_paper else self._fit.apply(layers, results)
        base = base.behind(layers.holdout) if self._changes_whole_frame else base
        if not self._windows:
            return base
        shares = self._weights[layers.frame].items()
        changes = [results(name).arrays[str(layers.frame)] * np.float32(x) for name, x in shares]
        model_crop = ModelCrop.from_analysis(results(CROP_TASK))
        crop = model_crop.crop_at(size_of(layers.plate))
        change, keep = np.sum(changes, axis=0), model_crop.inside(crop.size)
        on_elements: Mapping[str, float] = {}
        if not self._changes_whole_frame:
            keep *= model_crop.near(layers.frame - self.workspace.job.shot.frames.first, crop.size)
        if not (self._changes_whole_frame or self._is_paper):
            keep, on_elements = keep * share_visible(change, crop.size), model_crop.on_elements
            if self._fit is not self._plain:
                keep *= share_kept(base, self._plain.apply(layers, results), layers, crop)
        view, mode = self.workspace.footage.view, self._settings.finish
        extra = finish(through(layers, base), crop, change, keep, view, mode)
        return stacked(base, extra, on_elements)

    def held_out(self, passes: Passes, layers: Layers) -> Passes:
        # A change of the whole frame, such as a sunset, falls on the holdout too.
        return passes if self._changes_whole_frame else super().held_out(passes, layers)

    def unadjusted(self) -> Method:
        if self._fit is self._plain:
            return self
        plain = copy(self)
        plain._fit = self._plain
        return plain

    def lift(self, results: Results, element: str, frame: int) -> float:
        return self._fit.lift(results, element, frame)

    def lift_needs(self, frames: range) -> Sequence[str]:
        return self._fit.lift_needs(frames)

    def shadow_adjustment(
        self, results: Results, frame: int, key: int, element: str
    ) -> ShadowAdjustment:
        return self._fit.shadow_adjustment(results, frame, key, element)

    def look(self, results: Results) -> Lookbook | None:
        return self._fit.look(results)

    @property
    def _changes_whole_frame(self) -> bool:
        return self._settings.finish in ("frame", "raw")

    @cached_property
    def _generator(self) -> "Generator":
        # Import here, so that a render whose windows are all stored never loads torch.
        from mvoc.engine.methods.diffusion.windows.generate import Generator

        return Generator(self.workspace)

    def _source(self, results: Results) -> SourceComp:
        return SourceComp(self.workspace, partial(self._plain.apply, results=results))

    def _choose_crop(self, results: Results, on_progress: OnProgress) -> Analysis:
        if not self._windows:
            return Analysis(notices=[_NOTHING_TO_ADD])
        # The paper does not crop. With `--sources layers`, do not crop either: a crop follows the
        # elements, so moving one would force every layer to be inverted again.
        is_whole = self._is_paper or self._changes_whole_frame or self._settings.sources == "layers"
        least_pixels = math.inf if is_whole else model_pixels(self.workspace.job)
        keys = sorted({each.key for each in self._windows.values()})
        return choose_crop(self._source(results), keys, least_pixels, on_progress).to_analysis()

    def _generate(self, window: Window, results: Results, on_progress: OnProgress) -> Analysis:
        crop = ModelCrop.from_analysis(results(CROP_TASK)).crop
        carried = results(window.after).arrays[str(window.frames[0])] if window.after else None
        request = WindowRequest(self._source(results), window.key, window.frames, crop, carried)
        return self._generator.generate(request, on_progress)
