"""Runs a method's tasks. While a model works, the tasks it does not need use a second thread."""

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
from mvoc.engine.render.planning import with_dependencies

TOO_EARLY = "An earlier task has failed or not run; submit the shot again."


class AnalysisRunner:
    def __init__(self, job: Job, method: Method, analyses: Analyses, reporter: Reporter) -> None:
        self._job, self._analyses, self._reporter = job, analyses, reporter
        self._layers = {task.name: task.layer for task in method.tasks()}
        self._stopping = threading.Event()

    def run(self, tasks: list[AnalysisTask], meanwhile: Callable[[], None]) -> None:
        """Run and store the tasks. Call `meanwhile` once during each task that uses the model."""
        model_tasks = {task.name for task in tasks if task.uses_model}
        foreground = with_dependencies(tasks, model_tasks) or tasks
        threads = ThreadGroup("analysis", 1, disable_ipp)
        with self._reporter.stage("analysing") as on_progress, threads:
            others = [task for task in tasks if task not in foreground]
            background = threads.submit(self._run_background, others)
            try:
                self._run_foreground(foreground, meanwhile, on_progress)
                background.result()
            finally:
                self._stopping.set()

    def forward_notices(self, tasks: Iterable[str]) -> None:
        """Report the tasks' notices. Fail if a result is missing, as can happen on a farm."""
        for name in tasks:
            if not self._analyses.has(name):
                raise MvocError(f"{self._job.out}: has no result for {name}. {TOO_EARLY}")
            for text in self._analyses.result(name).notices:
                self._reporter.notice(text, self._layers.get(name))

    def _run_foreground(
        self, tasks: list[AnalysisTask], meanwhile: Callable[[], None], on_progress: OnProgress
    ) -> None:
        total, finished = sum(task.cost for task in tasks), 0.0

        def report(task: AnalysisTask, start: Callable[[], None], done: float) -> None:
            # Wait for the model's first progress, or its reads would queue behind the other work.
            if task.uses_model:
                start()
            on_progress((finished + done * task.cost) / total)

        for task in tasks:
            self._run(task, partial(report, task, cache(meanwhile)))
            finished += task.cost
            on_progress(finished / total)

    def _run_background(self, tasks: list[AnalysisTask]) -> None:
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
