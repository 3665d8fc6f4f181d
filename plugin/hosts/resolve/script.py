"""One run of a menu script. Each is a process of its own, so Resolve never waits for it."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...compose import POLL_INTERVAL_S, Task
from ...host import ComposeError
from .windows import Window, progress_window

# Scripts meet only through the application's own data. One at work keeps noting the time.
_AT_WORK, _CANCEL = "mvoc.at_work", "mvoc.cancel"
_SILENCE_TIMEOUT_S = 20
_CONSOLE_INTERVAL_S = 5


class Script:
    def __init__(self, given: dict[str, Any]) -> None:
        """`given` are the globals that Resolve starts a script with."""
        self.resolve = given.get("resolve") or given["app"].GetResolve()
        self.bmd = given["bmd"]
        self._fusion = self.resolve.Fusion()
        is_studio = "Studio" in (self.resolve.GetProductName() or "")
        self.ui = self._fusion.UIManager if is_studio else None

    def refuse_if_busy(self) -> None:
        if self._is_another_at_work():
            raise ComposeError("mvoc is still at work. Wait for it, or choose Cancel.")

    def cancel_other(self) -> bool:
        self._fusion.SetData(_CANCEL, "yes")
        return self._is_another_at_work()

    def tell(self, text: str) -> None:
        with self._window() as window:
            _conclude(window, text)

    def follow(self, task: Task[Any]) -> None:
        with self._window() as window:
            self._fusion.SetData(_CANCEL, "")
            try:
                self._drive(task, window)
            except Exception as error:
                _conclude(window, f"mvoc failed ({error!r}). Workspace > Console has the details.")
                raise
            _conclude(window, str(task))

    def _drive(self, task: Task[Any], window: Window | None) -> None:
        stage, printed_at = "", 0.0
        if not window:
            say("to stop, choose Workspace > Scripts > mvoc > Cancel.")
        try:
            while task.poll():
                self._fusion.SetData(_AT_WORK, str(time.time()))
                if window:
                    window.say(str(task))
                    window.step()
                elif task.status.stage != stage or time.time() > printed_at + _CONSOLE_INTERVAL_S:
                    stage, printed_at = task.status.stage, time.time()
                    say(str(task))
                if (window and window.dismissed) or self._fusion.GetData(_CANCEL):
                    break
                time.sleep(POLL_INTERVAL_S)
        finally:
            task.cancel()
            self._fusion.SetData(_AT_WORK, "")

    def _is_another_at_work(self) -> bool:
        return time.time() < float(self._fusion.GetData(_AT_WORK) or 0) + _SILENCE_TIMEOUT_S

    @contextmanager
    def _window(self) -> Iterator[Window | None]:
        window = progress_window(self.ui, self.bmd) if self.ui else None
        try:
            yield window
        finally:
            if window:
                window.close()


def say(text: str) -> None:
    """In the console, whose encoding may lack some letters of a path."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(f"mvoc: {text}".encode(encoding, "replace").decode(encoding))


def _conclude(window: Window | None, text: str) -> None:
    say(text)
    if window:
        window.say(text)
        window.widgets["dismiss"].Text = "Close"
        window.wait()
