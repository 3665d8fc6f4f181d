"""The timeline's mvoc menu, and the timer that moves its work on."""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from hiero.core import events

from ...compose import POLL_INTERVAL_S, Task, compose, load, open_panel, submit
from ...host import ComposeError, Host, Status
from ...self_test import self_test
from . import qt, settings
from .baking import home
from .host import HieroHost
from .staging import stage
from .windows import ProgressWindow, ask_settings

Steps = Callable[[Host], Generator[Status, None, Any]]

_ON_SELECTION: dict[str, Steps] = {
    "Compose": compose,
    "Open panel": open_panel,
    "Submit to farm": submit,
    "Load results": load,
}


class Menu:
    """It runs one task at a time."""

    def __init__(self) -> None:
        self._task: Task[Any] | None = None
        self._window: ProgressWindow | None = None

    def add_to(self, event: Any) -> None:
        editor, menu, running = event.sender, event.menu.addMenu("mvoc"), self._is_running()
        for text, steps in _ON_SELECTION.items():
            _add(menu, text, not running, partial(self._start_on, editor, steps))
        _add(menu, "Settings...", True, lambda: self._edit_settings(editor.sequence().project()))
        _add(menu, "Cancel", running, self.cancel)
        _add(menu, "Self-test", not running, lambda: self._start(self_test("hiero", home(), stage)))

    def cancel(self) -> None:
        if self._task and self._task.running:
            self._task.cancel()
            self._report(self._task)

    def _is_running(self) -> bool:
        return bool(self._task and self._task.running)

    def _progress(self) -> ProgressWindow:
        self._window = self._window or ProgressWindow(self.cancel)
        return self._window

    def _start_on(self, editor: Any, steps: Steps) -> None:
        self._start(steps(HieroHost.of(editor)))

    def _start(self, steps: Generator[Status, None, Any]) -> None:
        self._task = Task(steps)
        self._progress().show()
        # The first step reads the selection, as it is when the menu is used.
        self._poll(self._task)

    def _poll(self, task: Task[Any]) -> None:
        if not task.running:
            return
        # One shot at a time, as Hiero runs timers in the middle of a slow call.
        if task.poll():
            timer = qt.module("QtCore").QTimer
            timer.singleShot(round(1000 * POLL_INTERVAL_S), lambda: self._poll(task))
        self._report(task)

    def _report(self, task: Task[Any]) -> None:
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
    menu = Menu()
    events.registerInterest("kShowContextMenu/kTimeline", menu.add_to)
    # A bake's process would outlive the host.
    events.registerInterest("kShutdown", lambda _event: menu.cancel())


def _add(menu: Any, text: str, enabled: bool, act: Callable[[], None]) -> None:
    action = menu.addAction(text)
    action.setEnabled(enabled)
    action.triggered.connect(lambda: act())
