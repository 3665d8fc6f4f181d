"""One run of a menu script. Each run is a separate process, so it never blocks the host."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import Any

from ...compose import POLL_INTERVAL_S, HostTask
from ...host import ComposeError
from .windows import ScriptWindow, progress_window

# Scripts share these Fusion data keys. A busy script keeps writing the time to `_HEARTBEAT`.
_HEARTBEAT, _CANCEL = "mvoc.at_work", "mvoc.cancel"
_HEARTBEAT_TIMEOUT_S = 20
_CONSOLE_INTERVAL_S = 5


class Script:
    def __init__(self, script_globals: dict[str, Any], cancel_entry: str) -> None:
        """`cancel_entry` says where the menu has its Cancel."""
        # In Fusion on its own, `resolve` is None, and so may the method be that gives it.
        get_resolve = getattr(script_globals.get("app"), "GetResolve", None)
        self.resolve: Any = script_globals.get("resolve") or (get_resolve and get_resolve())
        self.bmd, self._cancel_entry = script_globals["bmd"], cancel_entry
        self._fusion = self.resolve.Fusion() if self.resolve else script_globals["app"]
        has_windows = not self.resolve or "Studio" in (self.resolve.GetProductName() or "")
        self.ui = self._fusion.UIManager if has_windows else None

    def choose(self, entry: str, run: Callable[[], None]) -> None:
        """Cancel the busy script if `entry` says so. Otherwise call `run`, and show its error."""
        try:
            if entry == "cancel":
                log("cancelling." if self._cancel_other() else "nothing is running.")
            else:
                # Refuse even Settings while busy, since a bake changes the project for a while.
                self._refuse_if_busy()
                run()
        except (ComposeError, OSError) as error:
            with self._window() as window:
                _show_outcome(window, str(error))

    def _refuse_if_busy(self) -> None:
        if self._is_busy():
            raise ComposeError("mvoc is still at work. Wait for it, or choose Cancel.")

    def _cancel_other(self) -> bool:
        """Ask the busy script to cancel, and return whether there is one."""
        self._fusion.SetData(_CANCEL, "yes")
        return self._is_busy()

    def run(self, task: HostTask[Any]) -> None:
        with self._window() as window:
            self._fusion.SetData(_CANCEL, "")
            try:
                self._poll_until_done(task, window)
            except Exception as error:
                message = f"mvoc failed ({error!r}). The Console has the details."
                _show_outcome(window, message)
                raise
            _show_outcome(window, str(task))

    def _poll_until_done(self, task: HostTask[Any], window: ScriptWindow | None) -> None:
        stage, printed_at = "", 0.0
        if not window:
            log(f"to stop, choose {self._cancel_entry}.")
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

    def _window(self) -> AbstractContextManager[ScriptWindow | None]:
        return closing(progress_window(self.ui, self.bmd)) if self.ui else nullcontext()


def program_folder() -> str:
    """Return Resolve's default program folder. `sys.executable` is not inside it."""
    folders = {
        "win32": Path(os.environ.get("PROGRAMFILES", ""), "Blackmagic Design"),
        "darwin": Path("/Applications/DaVinci Resolve"),
    }
    return str(folders.get(sys.platform, "/opt/resolve"))


def log(text: str) -> None:
    """Print to the host's console, replacing any characters that its encoding lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(f"mvoc: {text}".encode(encoding, "replace").decode(encoding))


def _show_outcome(window: ScriptWindow | None, text: str) -> None:
    log(text)
    if window:
        window.set_message(text)
        window.widgets["dismiss"].Text = "Close"
        window.wait()
