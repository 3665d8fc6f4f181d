"""One run of a Resolve menu script. Each run is a separate process, so it never blocks Resolve."""

from __future__ import annotations

import sys
import time
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any

from ...compose import POLL_INTERVAL_S, HostTask
from ...host import ComposeError
from .windows import ResolveWindow, progress_window

# Scripts share these Fusion data keys. A busy script keeps writing the time to `_HEARTBEAT`.
_HEARTBEAT, _CANCEL = "mvoc.at_work", "mvoc.cancel"
_HEARTBEAT_TIMEOUT_S = 20
_CONSOLE_INTERVAL_S = 5


class Script:
    def __init__(self, script_globals: dict[str, Any]) -> None:
        self.resolve = script_globals.get("resolve") or script_globals["app"].GetResolve()
        self.bmd = script_globals["bmd"]
        self._fusion = self.resolve.Fusion()
        is_studio = "Studio" in (self.resolve.GetProductName() or "")
        self.ui = self._fusion.UIManager if is_studio else None

    def refuse_if_busy(self) -> None:
        if self._is_busy():
            raise ComposeError("mvoc is still at work. Wait for it, or choose Cancel.")

    def cancel_other(self) -> bool:
        """Ask the busy script to cancel, and return whether there is one."""
        self._fusion.SetData(_CANCEL, "yes")
        return self._is_busy()

    def show_message(self, text: str) -> None:
        with self._window() as window:
            _show_outcome(window, text)

    def run(self, task: HostTask[Any]) -> None:
        with self._window() as window:
            self._fusion.SetData(_CANCEL, "")
            try:
                self._poll_until_done(task, window)
            except Exception as error:
                message = f"mvoc failed ({error!r}). Workspace > Console has the details."
                _show_outcome(window, message)
                raise
            _show_outcome(window, str(task))

    def _poll_until_done(self, task: HostTask[Any], window: ResolveWindow | None) -> None:
        stage, printed_at = "", 0.0
        if not window:
            log("to stop, choose Workspace > Scripts > mvoc > Cancel.")
        try:
            while task.poll():
                self._fusion.SetData(_HEARTBEAT, str(time.time()))
                if window:
                    window.set_message(str(task))
                    window.step()
                elif task.status.stage != stage or time.time() > printed_at + _CONSOLE_INTERVAL_S:
                    stage, printed_at = task.status.stage, time.time()
                    log(str(task))
                if (window and window.dismissed) or self._fusion.GetData(_CANCEL):
                    break
                time.sleep(POLL_INTERVAL_S)
        finally:
            task.cancel()
            self._fusion.SetData(_HEARTBEAT, "")

    def _is_busy(self) -> bool:
        return time.time() < float(self._fusion.GetData(_HEARTBEAT) or 0) + _HEARTBEAT_TIMEOUT_S

    def _window(self) -> AbstractContextManager[ResolveWindow | None]:
        return closing(progress_window(self.ui, self.bmd)) if self.ui else nullcontext()


def log(text: str) -> None:
    """Print to Resolve's console, replacing any characters that its encoding lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(f"mvoc: {text}".encode(encoding, "replace").decode(encoding))


def _show_outcome(window: ResolveWindow | None, text: str) -> None:
    log(text)
    if window:
        window.set_message(text)
        window.widgets["dismiss"].Text = "Close"
        window.wait()
