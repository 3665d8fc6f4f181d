"""Runs a task in steps on Nuke's main thread, with a progress bar."""

from __future__ import annotations

import threading
import time
from typing import Any, ClassVar

import nuke

from ...compose import POLL_INTERVAL_S, Composed, HostTask
from ...host import ComposeError, Steps
from ...tcl import as_html
from . import panel, script


class Run:
    """A task and its progress bar. Only one runs at a time, as a render uses the whole machine."""

    current: ClassVar[Run | None] = None

    def __init__(self, node: Any, steps: Steps[Any]) -> None:
        self._node, self._task = node, HostTask(steps)
        self._bar = nuke.ProgressTask("mvoc")
        # The Cancel button only sets this flag, and the next step acts on it. Nuke can handle a
        # click in the middle of a step, and a generator cannot be closed while it is running.
        self.cancelled = False

    @classmethod
    def start(cls, node: Any, steps: Steps[Any]) -> None:
        if cls.current is not None:
            raise ComposeError("mvoc is still at work. Wait for it, or press Cancel.")
        cls.current = run = cls(node, steps)
        if nuke.GUI:
            run._schedule()
        else:
            # Without a GUI there is no event loop, so run the task to its end here.
            while run._step():
                time.sleep(POLL_INTERVAL_S)

    def _schedule(self) -> None:
        """Schedule one step. This is called only after the previous step, so steps never nest."""
        timer = threading.Timer(POLL_INTERVAL_S, nuke.executeInMainThread, [self._tick])
        timer.daemon = True
        timer.start()

    def _tick(self) -> None:
        # Skip the step during the artist's own render, as Nuke refuses to start a second one.
        if nuke.executing() or self._step():
            self._schedule()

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
                # Nuke closes a progress bar only when the last reference to it is dropped.
                Run.current = self._bar = None
        if not task.running:
            self._report()
        return task.running

    def _report(self) -> None:
        """Show the outcome on the node. Also open a dialog for an error, a notice or a message."""
        task = self._task
        if script.exists(self._node):
            panel.show(self._node, str(task))
        outcome = task.outcome
        if task.error or (outcome.result.notices if isinstance(outcome, Composed) else outcome):
            nuke.message(as_html(str(task)))
