"""Runs a method's tasks. Those that the model does not wait for run beside it."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from functools import cache, partial

from mvoc.bridge.cores import Crew
from mvoc.bridge.errors import MvocError
from mvoc.bridge.job import Job
from mvoc.bridge.progress import Reporter
from mvoc.engine.files.analyses import Analyses
from mvoc.engine.methods.method import Task
from mvoc.engine.planning import with_their_needs
from mvoc.engine.threads import keep_bits_steady

TOO_EARLY = "An earlier task has failed or not run; submit the shot again."


class Analyst:
    def __init__(self, job: Job, analyses: Analyses, reporter: Reporter) -> None:
        self._job, self._analyses, self._reporter = job, analyses, reporter
        self._stopping = threading.Event()

    def run(self, tasks: list[Task], meanwhile: Callable[[], None]) -> None:
        """`meanwhile` starts other work, once in each of the model's tasks."""
        in_turn = with_their_needs(tasks, {task.name for task in tasks if task.uses_model}) or tasks
        with (
            self._reporter.stage("analysing") as reached,
            Crew("analysis", 1, keep_bits_steady) as crew,
        ):
            beside = crew.submit(self._run_beside, [x for x in tasks if x not in in_turn])
            try:
                self._run_in_turn(in_turn, meanwhile, reached)
                beside.result()
            finally:
                self._stopping.set()

    def take_up(self, tasks: Iterable[str]) -> None:
        """Passes on what they had to say. A farm may start a task whose needs have failed."""
        for name in tasks:
            if not self._analyses.has(name):
                raise MvocError(f"{self._job.out}: has no result for {name}. {TOO_EARLY}")
            for text in self._analyses.result(name).notices:
                self._reporter.notice(text)

    def _run_in_turn(
        self, tasks: list[Task], meanwhile: Callable[[], None], reached: Callable[[float], None]
    ) -> None:
        total, spent = sum(task.cost for task in tasks), 0.0

        def within(task: Task, start: Callable[[], None], done: float) -> None:
            # Not before the model is under way, or its own reading would wait behind that work.
            if task.uses_model:
                start()
            reached((spent + done * task.cost) / total)

        for task in tasks:
            self._run(task, partial(within, task, cache(meanwhile)))
            spent += task.cost
            reached(spent / total)

    def _run_beside(self, tasks: list[Task]) -> None:
        def check(_done: float) -> None:
            if self._stopping.is_set():
                raise CancelledError

        for task in tasks:
            check(0)
            self._run(task, check)

    def _run(self, task: Task, reached: Callable[[float], None]) -> None:
        self.take_up(task.needs)
        self._analyses.store(task.name, task.run(self._analyses.result, reached))
        self.take_up([task.name])
