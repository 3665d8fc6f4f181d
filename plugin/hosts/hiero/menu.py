"""Adds the mvoc menu to Hiero's timeline, and runs the chosen command from a Qt timer."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from hiero.core import events

from ...compose import ACTIONS, POLL_INTERVAL_S, HostTask, label_of
from ...host import ComposeError, Host, Steps
from ...self_test import self_test
from . import qt, settings
from .baking import program_folder
from .host import HieroHost
from .staging import stage
from .windows import ProgressWindow, ask_settings


class HieroMenu:
    """The timeline's context menu, which runs one task at a time."""

    def __init__(self) -> None:
        self._task: HostTask[Any] | None = None
        self._window: ProgressWindow | None = None

    def add_to(self, event: Any) -> None:
        editor, menu = event.sender, event.menu.addMenu("mvoc")
        running = bool(self._task and self._task.running)
        for name, action in ACTIONS.items():
            _add(menu, label_of(name), not running, partial(self._start_on, editor, action))
        _add(menu, "Settings...", True, lambda: self._edit_settings(editor.sequence().project()))
        _add(menu, "Cancel", running, self.cancel)
        test = partial(self_test, "hiero", program_folder(), stage)
        _add(menu, "Self-test", not running, lambda: self._start(test()))

    def cancel(self) -> None:
        if self._task and self._task.running:
            self._task.cancel()
            self._report(self._task)

    def _progress(self) -> ProgressWindow:
        self._window = self._window or ProgressWindow(self.cancel)
        return self._window

    def _start_on(self, editor: Any, action: Callable[[Host], Steps[Any]]) -> None:
        self._start(action(HieroHost.of(editor)))

    def _start(self, steps: Steps[Any]) -> None:
        self._task = HostTask(steps)
        self._progress().show()
        # Run the first step now, so that the selection is read before it can change.
        self._poll(self._task)

    def _poll(self, task: HostTask[Any]) -> None:
        if not task.running:
            return
        # Use single-shot timers, since Hiero would fire a repeating timer during a slow step.
        if task.poll():
            timer = qt.module("QtCore").QTimer
            timer.singleShot(round(1000 * POLL_INTERVAL_S), lambda: self._poll(task))
        self._report(task)

    def _report(self, task: HostTask[Any]) -> None:
        self._progress().report(str(task), task.status.done if task.running else None)

    def _edit_settings(self, project: Any) -> None:
        try:
            chosen = ask_settings(settings.load(project))
        except ComposeError as error:
            self._progress().report(str(error), None)
            return
        if chosen is not None:
            settings.save(project, chosen)


def register() -> None:
    menu = HieroMenu()
    events.registerInterest("kShowContextMenu/kTimeline", menu.add_to)
    # Cancel on shutdown, or a bake's Nuke process would outlive Hiero.
    events.registerInterest("kShutdown", lambda _event: menu.cancel())


def _add(menu: Any, text: str, enabled: bool, callback: Callable[[], None]) -> None:
    action = menu.addAction(text)
    action.setEnabled(enabled)
    action.triggered.connect(lambda: callback())
