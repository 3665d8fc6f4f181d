"""Runs the tasks with which a method analyses a shot, and stores their results.

If some tasks use a model, then they and their dependencies run on the calling thread, while all
other tasks run on a background thread, each once the tasks that it needs are done. Otherwise
every task runs on the calling thread.
"""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from functools import partial

from mvoc.bridge.base.cores import ThreadGroup
from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.snapshot import InputSnapshot
from mvoc.bridge.protocol.progress import OnProgress, Reporter
from mvoc.engine.files.analyses import Analyses
from mvoc.engine.methods.method import AnalysisTask, Method
from mvoc.engine.pixels.parallel.threads import disable_ipp
from mvoc.engine.render.planning import with_dependencies
from mvoc.engine.render.task_cache import TaskCache

RESUBMIT_ADVICE = "An earlier task has failed or not run; submit the shot again."


class AnalysisRunner:
    def __init__(
        self,
        job: Job,
        method: Method,
        analyses: Analyses,
        inputs: InputSnapshot,
        reporter: Reporter,
    ) -> None:
        self._job, self._analyses, self._inputs, self._reporter = job, analyses, inputs, reporter
        self._tasks = {task.name: task for task in method.tasks()}
        self._cache, self._reported = TaskCache(job, inputs), set[str]()
        # `_unfinished` names the tasks that this process has yet to run. `_changed` guards that
        # set, and `_is_stopping`.
        self._changed, self._unfinished = threading.Condition(), set[str]()
        self._is_stopping = False

    def run(self, tasks: list[AnalysisTask], on_model_busy: Callable[[], None]) -> None:
        """Run the tasks. Call `on_model_busy` when each model task first reports progress."""
        model_tasks = {task.name for task in tasks if task.uses_model}
        foreground = with_dependencies(tasks, model_tasks) or tasks
        self._unfinished = {task.name for task in tasks}
        threads = ThreadGroup("analysis", 1, disable_ipp)
        with self._reporter.stage("analysing") as on_progress, threads:
            others = [task for task in tasks if task not in foreground]
            background = threads.submit(self._run_background, others)

            def on_foreground_progress(fraction: float) -> None:
                # Raise a background task's error now, and not after the model has finished.
                if background.done():
                    background.result()
                on_progress(fraction)

            try:
                self._run_foreground(foreground, on_model_busy, on_foreground_progress)
                background.result()
            finally:
                with self._changed:
                    self._is_stopping = True
                    self._changed.notify_all()

    def catch_up(self, names: Iterable[str], on_progress: OnProgress) -> None:
        """Run those of these tasks, and of the tasks that they need, that have no result yet."""
        waiting = list(names)[::-1]
        while waiting:
            task = self._tasks[waiting[-1]]
            if task.name in self._reported or self._analyses.has(task.name):
                self.require_and_report([waiting.pop()])
            elif needs := [name for name in task.needs if name not in self._reported]:
                waiting += needs[::-1]
            else:
                self._run(task, on_progress)

    def require_and_report(self, tasks: Iterable[str]) -> None:
        """Report each task's notices. Raise if a task has no result, as can happen on a farm."""
        for name in (each for each in tasks if each not in self._reported):
            if not self._analyses.has(name):
                raise MvocError(f"{self._job.out}: has no result for {name}. {RESUBMIT_ADVICE}")
            for text in self._analyses.result(name).notices:
                self._reporter.notice(text, self._tasks[name].layer)
            self._reported.add(name)

    def _run_foreground(
        self, tasks: list[AnalysisTask], on_model_busy: Callable[[], None], on_progress: OnProgress
    ) -> None:
        total_cost, finished_cost = sum(task.cost for task in tasks), 0.0
        unstarted_model_tasks = {task.name for task in tasks if task.uses_model}

        def on_task_progress(task: AnalysisTask, fraction: float) -> None:
            # `on_model_busy` starts other work on the frame threads. If it were called before the
            # task's first progress, the task's reads of the footage would queue behind that work.
            if task.name in unstarted_model_tasks:
                unstarted_model_tasks.remove(task.name)
                on_model_busy()
            on_progress((finished_cost + fraction * task.cost) / total_cost)

        for task in tasks:
            self._run(task, partial(on_task_progress, task))
            finished_cost += task.cost
            on_progress(finished_cost / total_cost)

    def _run_background(self, tasks: list[AnalysisTask]) -> None:
        def raise_if_stopping(_fraction: float) -> None:
            if self._is_stopping:
                raise CancelledError

        for task in tasks:
            with self._changed:
                while not (self._is_stopping or self._unfinished.isdisjoint(task.needs)):
                    self._changed.wait()
            raise_if_stopping(0)
            self._run(task, raise_if_stopping)

    def _run(self, task: AnalysisTask, on_progress: OnProgress) -> None:
        self.require_and_report(task.needs)
        analysis = self._cache.result(task, self._analyses.result, on_progress)
        if task.uses_model and self._job.model:
            # The model may have been replaced between the first check and its loading.
            self._inputs.verify_model(self._job.model)
        self._analyses.store(task.name, analysis)
        self.require_and_report([task.name])
        with self._changed:
            self._unfinished.discard(task.name)
            self._changed.notify_all()
