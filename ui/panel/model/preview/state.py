"""Keeps a job ready for the viewer as the shot changes: checked, and with its keys fitted.

Checks and fits take seconds, so each runs only when what it rests on has changed.
"""

import shutil
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from mvoc.bridge.base.errors import InputError, LayerId, MvocError, Problem
from mvoc.bridge.base.limits import MAX_FRAMES
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.job.checks import with_studio_config
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.plan import Plan
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.methods import METHODS
from mvoc.bridge.shot.settings import GENERAL, Settings
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.work.kinds import MakePlan, Render, RenderNotices
from mvoc.ui.panel.model.problems import (
    LayerProblems,
    by_layer,
    usable_job,
    without_layers,
)
from mvoc.ui.panel.model.runner import BackgroundTask, Runner

# A drag must have come to rest for this long before the whole shot is read again.
_SETTLE_S = 0.4


class Fitted(NamedTuple):
    """The job has the keys that could be used, and its folder what was learned from them."""

    job: Job
    faults: LayerProblems
    notes: LayerProblems


class PreviewState:
    def __init__(self, disk: Runner, analysis: Runner, changed: Callable[[], None]) -> None:
        self._disk, self._analysis, self._changed = disk, analysis, changed
        self._scratch, self._numbers = Path(tempfile.mkdtemp(prefix="mvoc-panel-")), count()
        self._shot: Shot | None = None
        self._checked: Job | None = None
        self._faults: LayerProblems = {}
        self._fitted: Fitted | None = None
        self._checked_basis: object = None
        self._fitted_basis: object = None
        self._checking: BackgroundTask | None = None
        self.fitting: BackgroundTask | None = None
        self.revision, self.colour_spaces = 0, list[str]()
        # The layers that pass the checks, as they are now; and the same with a look to paint.
        self.job: Job | None = None
        self.painter: Job | None = None

    @property
    def is_busy(self) -> bool:
        return any(task and task.is_running for task in (self._checking, self.fitting))

    @property
    def faults(self) -> LayerProblems:
        return (self._fitted.faults if self._fitted else {}) | self._faults

    @property
    def notes(self) -> LayerProblems:
        return self._fitted.notes if self._fitted else {}

    def close(self) -> None:
        self._analysis.run("", lambda _task: shutil.rmtree(self._scratch, ignore_errors=True))

    def reload(self) -> None:
        self.revision += 1
        self.update(self._shot)

    def update(self, shot: Shot | None) -> None:
        self._shot = shot
        basis = shot and (self._footage(shot), self.revision)
        if basis != self._checked_basis:
            self._checked_basis = basis
            self._check(shot)
        elif not (self._checking and self._checking.is_running):
            self._stage()

    def _footage(self, shot: Shot) -> object:
        chosen = _for_viewer(shot)
        return tuple(shot.layers()), chosen.ocio, chosen.view, chosen.look, chosen.format

    def _check(self, shot: Shot | None) -> None:
        def work(_task: BackgroundTask) -> tuple[Job | None, LayerProblems]:
            job, faults = usable_job(shot, _for_viewer(shot)) if shot else (None, {})
            # It takes a while to open, and every copy of the job then shares it.
            colours = job.colours if job else Colours(_for_viewer(shot).ocio if shot else None)
            self.colour_spaces = colours.names()
            return job, faults

        def checked(result: tuple[Job | None, LayerProblems]) -> None:
            self._checked, self._faults = result
            self._stage()

        if self._checking:
            self._checking.cancel()
        self._checking = self._disk.run(
            "checking", work, checked, lambda error: checked((None, {None: error.problems}))
        )

    def _stage(self) -> None:
        self.job = self.painter = None
        if self._checked and self._shot:
            shot = without_layers(self._shot, self._faults)
            shot = shot.keyless if self._checked.look else shot
            update = {"shot": shot, "settings": _for_viewer(shot)}
            self.job = self._checked.replace(**update)
            self.painter = self._painter(self.job)
        self._refit()
        self._changed()

    def _painter(self, job: Job) -> Job | None:
        """While a new fit is on its way, the last one serves if it is for the same layers."""
        if not METHODS[job.settings.method].has_tasks:
            return job
        last = self._fitted and self._fitted.job
        if not last or _outline(last) != _outline(job):
            return None
        shot = job.shot.replace(keys=last.shot.keys)
        return job.replace(
            shot=shot, out=last.out, look=last.look, headers=last.headers | job.headers
        )

    def _refit(self) -> None:
        job = self.job
        needs_fit = job and job.shot.elements and METHODS[job.settings.method].has_tasks
        basis = (
            job
            and needs_fit
            and (self._footage(job.shot), self.revision, job.shot.elements, job.settings.method)
        )
        if basis == self._fitted_basis:
            return
        self._fitted_basis = basis
        if self.fitting:
            self.fitting.cancel()
        if job and needs_fit:
            out = self._scratch / str(next(self._numbers))
            self.fitting = self._analysis.run(
                "preview", lambda task: _fit(task, job, out), self._take, self._give_up
            )
        else:
            self._fitted = None

    def _take(self, fitted: Fitted) -> None:
        self._fitted = fitted
        self._stage()

    def _give_up(self, error: MvocError) -> None:
        if self.job:
            problems = [*error.problems, Problem("Reload Footage tries again.")]
            self._fitted, self._faults = None, self._faults | {None: problems}
            self.painter = None
            self._changed()


def _for_viewer(shot: Shot) -> Settings:
    """`fit` stands in for a model, which is far too slow; and a guess for a key that is missing."""
    chosen = {name: each for name, each in shot.settings.items() if name in GENERAL}
    method = chosen.get("method", "fit")
    method = "fit" if METHODS[method].needs_model else method
    return settings.resolve(with_studio_config(chosen) | {"method": method, "auto_key": True})


def _fit(task: BackgroundTask, job: Job, out: Path) -> Fitted:
    """A key that cannot be used is set aside, so that the others still show."""
    for _ in range(10):
        time.sleep(_SETTLE_S / 10)
        task.check_cancelled()
    faults: LayerProblems = {}
    while True:
        shot = without_layers(job.shot, faults).replace(look_keys={})
        own = job.replace(shot=shot, out=out / str(len(faults)))
        try:
            return Fitted(own, faults, by_layer(_analyse(task, own)))
        except InputError as error:
            found = by_layer(error.problems)
            if not all(layer and layer.role == "key" for layer in found):
                raise
            faults |= found


def _outline(job: Job) -> object:
    return job.settings.method, job.shot.element_names, job.frames


def _analyse(task: BackgroundTask, job: Job) -> list[Problem]:
    """Run the same analysis as a render, so that the viewer matches it. Return the notices."""
    engine = task.engine()
    layers: dict[str, LayerId | None] = {}
    for step in engine.run(MakePlan(job=job, chunk=MAX_FRAMES)).answer_as(Plan).steps:
        if step.kind == "analyse":
            done = engine.run(Render(job=job, task=step), task.listen)
            layers |= done.answer_as(RenderNotices).layers
    return [Problem(text, layer=layer) for text, layer in layers.items()]
