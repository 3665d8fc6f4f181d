"""Moves one task on from Nuke's main thread, under a progress bar."""

from __future__ import annotations

import threading
import time
from collections.abc import Generator
from typing import Any, ClassVar

import nuke

from ...compose import POLL_INTERVAL_S, Composed, Task
from ...host import ComposeError, Status
from . import panel, script
from .text import as_html


class Run:
    """One at a time, as a render takes the whole machine."""

    current: ClassVar[Run | None] = None

    def __init__(self, node: Any, steps: Generator[Status, None, Any]) -> None:
        self._node, self._task = node, Task(steps)
        self._bar = nuke.ProgressTask("mvoc")
        # Only noted here: Nuke handles clicks in the middle of a bake, when the task cannot end.
        self.cancelled = False

    @classmethod
    def start(cls, node: Any, steps: Generator[Status, None, Any]) -> None:
        if cls.current is not None:
            raise ComposeError("mvoc is still at work. Wait for it, or press Cancel.")
        cls.current = run = cls(node, steps)
        if nuke.GUI:
            run._later()
        else:
            # There is no event loop to come back from.
            while run._step():
                time.sleep(POLL_INTERVAL_S)

    def _later(self) -> None:
        """Asked for only once a step is over, so that steps never pile up or nest."""
        timer = threading.Timer(POLL_INTERVAL_S, nuke.executeInMainThread, [self._tick])
        timer.daemon = True
        timer.start()

    def _tick(self) -> None:
        # While the artist's own render runs, Nuke refuses to start another.
        if nuke.executing() or self._step():
            self._later()

    def _step(self) -> bool:
        task = self._task
        try:
            if self.cancelled or self._bar.isCancelled() or not script.exists(self._node):
                task.cancel()
            elif task.poll():
                self._bar.setMessage(as_html(str(task)))
                self._bar.setProgress(round(100 * task.status.done))
        finally:
            if not task.running:
                # A progress bar closes only when it is let go of.
                Run.current = self._bar = None
        if not task.running:
            self._report()
        return task.running

    def _report(self) -> None:
        """A dialog only for what the artist must not miss."""
        task = self._task
        if script.exists(self._node):
            panel.show(self._node, str(task))
        outcome = (
            task.outcome.result.notices if isinstance(task.outcome, Composed) else task.outcome
        )
        if task.error or outcome:
            nuke.message(as_html(str(task)))
