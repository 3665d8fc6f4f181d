"""Runs a method's tasks. Those that the model does not wait for run beside it."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from functools import cache, partial

from mvoc.bridge.base.cores import ThreadGroup
from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.progress import OnProgress, Reporter
from mvoc.engine.files.analyses import Analyses
from mvoc.engine.methods.method import AnalysisTask, Method
from mvoc.engine.pixels.threads import disable_ipp
from mvoc.engine.render.planning import with_their_needs

TOO_EARLY = "An earlier task has failed or not run; submit the shot again."


class AnalysisRunner:
    def __init__(self, job: Job, method: Method, analyses: Analyses, reporter: Reporter) -> None:
        self._job, self._analyses, self._reporter = job, analyses, reporter
        self._layers = {task.name: task.layer for task in method.tasks()}
        self._stopping = threading.Event()

    def run(self, tasks: list[AnalysisTask], meanwhile: Callable[[], None]) -> None:
        """`meanwhile` starts other work, once in each of the model's tasks."""
        in_turn = with_their_needs(tasks, {task.name for task in tasks if task.uses_model}) or tasks
        with (
            self._reporter.stage("analysing") as on_progress,
            ThreadGroup("analysis", 1, disable_ipp) as threads,
        ):
            beside = threads.submit(self._run_beside, [x for x in tasks if x not in in_turn])
            try:
                self._run_in_turn(in_turn, meanwhile, on_progress)
                beside.result()
            finally:
                self._stopping.set()

    def forward_notices(self, tasks: Iterable[str]) -> None:
        """Passes on what they had to say. A farm may start a task whose needs have failed."""
        for name in tasks:
            if not self._analyses.has(name):
                raise MvocError(f"{self._job.out}: has no result for {name}. {TOO_EARLY}")
            for text in self._analyses.result(name).notices:
                self._reporter.notice(text, self._layers.get(name))

    def _run_in_turn(
        self,
        tasks: list[AnalysisTask],
        meanwhile: Callable[[], None],
        on_progress: OnProgress,
    ) -> None:
        total, spent = sum(task.cost for task in tasks), 0.0

        def within(task: AnalysisTask, start: Callable[[], None], done: float) -> None:
            # Not before the model is under way, or its own reading would wait behind that work.
            if task.uses_model:
                start()
            on_progress((spent + done * task.cost) / total)

        for task in tasks:
            self._run(task, partial(within, task, cache(meanwhile)))
            spent += task.cost
            on_progress(spent / total)

    def _run_beside(self, tasks: list[AnalysisTask]) -> None:
        def check(_done: float) -> None:
            if self._stopping.is_set():
                raise CancelledError

        for task in tasks:
            check(0)
            self._run(task, check)

    def _run(self, task: AnalysisTask, on_progress: OnProgress) -> None:
        self.forward_notices(task.needs)
        self._analyses.store(task.name, task.run(self._analyses.result, on_progress))
        self.forward_notices([task.name])
