"""Ends any method with the carry, which docs/carry.md describes.

For each key, one task divides it into parts, a chain of tasks tracks those parts outwards, and
others smooth the elements' paths. A frame is drawn from the keys on either side of it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from mvoc.bridge.base.errors import LayerId
from mvoc.bridge.job.carry_report import CarryReport
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.shot.look import Lookbook
from mvoc.bridge.shot.placement import blend_weights
from mvoc.engine.methods.carry.draw.frame import CarriedFrame
from mvoc.engine.methods.carry.key.analyse import analyse_key
from mvoc.engine.methods.carry.report import carry_report
from mvoc.engine.methods.carry.span import KeySpan
from mvoc.engine.methods.carry.track.path import join_runs
from mvoc.engine.methods.carry.track.runs import TrackRun, track_run, tracked_areas
from mvoc.engine.methods.method import Analysis, AnalysisTask, CacheRule, Method, Results
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.passes import Passes

# These settings do not change what the carry finds on a key.
_AFTER_THE_CARRY = {"adjust", "carry", "format", "full_frame", "split"}


class Carried(Method):
    """A method, and after it the carry of the shot's painted keys."""

    def __init__(self, method: Method) -> None:
        super().__init__(method.workspace)
        shot = method.workspace.job.shot
        # The carry adds what the method misses before any adjustment, or it would undo them.
        self._method, self._plain, self._keys = method, method.unadjusted(), sorted(shot.key_frames)
        ends = [shot.frames.first, *self._keys, shot.frames.last]
        self._spans = {x: KeySpan(x, ends[i], ends[i + 2]) for i, x in enumerate(self._keys)}

    def tasks(self) -> list[AnalysisTask]:
        own = (task for span in self._spans.values() for task in self._tasks_of(span))
        return [*self._method.tasks(), *own]

    def forecast(self, tasks: Sequence[str]) -> list[str]:
        return self._method.forecast(tasks)

    def needs(self, frame: int) -> Sequence[str]:
        needs, keys = list(self._method.needs(frame)), blend_weights(self._keys, frame)
        for span in map(self._spans.__getitem__, keys):
            # Each key's paint fades by how it shows on the other key's frame.
            needs += [span.path_task(span.key), span.path_task(frame)]
            needs += [span.run_on(other).name for other in keys if other != span.key]
        return needs

    def apply(self, layers: Layers, results: Results) -> Passes:
        # The viewer asks for a frame again after each adjustment, which changes none of this.
        job = self.workspace.job
        inputs = job.out, job.settings.carry
        frame = layers.memo.get("carry", inputs, partial(self._frame, layers, results))
        if not job.is_adjusted(layers.frame):
            return frame.passes()
        is_same = self._method is self._plain
        passes = frame.plain if is_same else self._method.apply(frame.layers, results)
        return frame.adjusted(
            passes, partial(self._method.shadow_adjustment, results, layers.frame)
        )

    def held_out(self, passes: Passes, layers: Layers) -> Passes:
        # `apply` has done this already, since a key may also paint on the holdout.
        return passes

    def look(self, results: Results) -> Lookbook | None:
        return self._method.look(results)

    def carry_report(self, results: Results, is_done: Callable[[str], bool]) -> CarryReport | None:
        spans = {
            key: span
            for key, span in self._spans.items()
            if is_done(span.parts_task) and is_done(span.path_task(key))
        }
        return carry_report(spans, self._keys, results, is_done) if spans else None

    def _frame(self, layers: Layers, results: Results) -> CarriedFrame:
        shares, amount = blend_weights(self._keys, layers.frame), self.workspace.job.settings.carry
        keys = {x: self._spans[x].on_frame(layers.frame, shares, amount, results) for x in shares}
        # Pass a copy. The memo of `layers` keeps the result, and a cycle would delay freeing it.
        return CarriedFrame(keys, replace(layers), self._plain, results)

    def _tasks_of(self, span: KeySpan) -> list[AnalysisTask]:
        analyse, layer = partial(self._analyse, span), LayerId("key", str(span.key))
        job, needs = self.workspace.job, self._plain.needs(span.key)
        settings = job.settings.model_dump(exclude=_AFTER_THE_CARRY)
        # A model's output also depends on the machine, so what it misses is not cached.
        rule = None if job.model else CacheRule(keys=True, details=lambda _: settings)
        tasks = [AnalysisTask(span.parts_task, analyse, needs, layer=layer, cached=rule)]
        rule = CacheRule(details=lambda results: tracked_areas(results(span.parts_task).arrays))
        for run in span.runs:
            needs, track = (
                [span.parts_task, *filter(None, [run.after])],
                partial(self._track, span, run),
            )
            tasks.append(AnalysisTask(run.name, track, needs, len(run.frames) / 16, cached=rule))
        for name, frames in span.paths.items():
            needs = [span.parts_task, *(run.name for run in span.runs_near(frames))]
            for each in (span.near(frames), range(span.key, span.key + 1)):
                needs += self._plain.lift_needs(each)
            tasks.append(AnalysisTask(name, partial(self._join, span, frames), needs, cost=0.01))
        return tasks

    def _analyse(self, span: KeySpan, results: Results, _: OnProgress) -> Analysis:
        frames, footage = self.workspace.job.shot.frames, self.workspace.footage
        beside = frames.beside(span.key)
        return analyse_key(self._plain, results, footage.layers(span.key), footage.layers(beside))

    def _track(
        self, span: KeySpan, run: TrackRun, results: Results, on_progress: OnProgress
    ) -> Analysis:
        before = results(run.after).arrays if run.after else {}
        parts = results(span.parts_task).arrays
        return track_run(self.workspace.footage, run, parts, before, on_progress)

    def _join(self, span: KeySpan, frames: range, results: Results, _: OnProgress) -> Analysis:
        runs = {run: results(run.name).arrays for run in span.runs_near(frames)}
        parts, lift = results(span.parts_task).arrays, partial(self._plain.lift, results)
        return Analysis(arrays=join_runs(span.key, frames, span.near(frames), parts, runs, lift))
