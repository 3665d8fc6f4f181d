"""Runs the installed menu scripts of Resolve or Fusion, and plays the artist at their windows."""

import html
import io
import re
import runpy
import sys
import threading
import time
from contextlib import redirect_stdout
from types import SimpleNamespace

from fake_resolve_ui import UIDispatcher

from mvoc.ui.host.specs import HOSTS

_ENTRIES = {
    "open_panel": "Open panel",
    "submit_to_farm": "Submit to farm",
    "load_results": "Load results",
    "key_this_frame": "Key this frame",
    "self_test": "Self-test",
    "take_off": "Take off result",
}
_real_sleep = time.sleep


class Script(threading.Thread):
    """A menu script, which runs beside the host. Each `step` runs it until it next sleeps."""

    def __init__(self, path, given, console):
        super().__init__(daemon=True)
        self._path, self._console = path, console
        self._given = given | {"bmd": SimpleNamespace(UIDispatcher=UIDispatcher)}
        self._go, self._paused = threading.Semaphore(0), threading.Semaphore(0)
        self.ended, self._fault = False, None
        self.start()

    def run(self):
        self._go.acquire()
        try:
            runpy.run_path(str(self._path), self._given, "__main__")
        except BaseException as fault:
            self._fault = fault
        self.ended = True
        self._paused.release()

    def sleep(self):
        self._paused.release()
        self._go.acquire()

    def step(self):
        with redirect_stdout(self._console):
            self._go.release()
            assert self._paused.acquire(timeout=60), "the script blocks"
        if self._fault:
            raise self._fault


def _sleep(seconds):
    thread = threading.current_thread()
    thread.sleep() if isinstance(thread, Script) else _real_sleep(seconds)


class ScriptRig:
    """A subclass says which globals a script is `given`, and whether the host `has_windows`."""

    def __init__(self, host, menu, fusion):
        self._host, self._menu, self._fusion = host, HOSTS[host].roots()[0] / menu, fusion
        self.console, self._scripts, self._path, self._said = io.StringIO(), [], list(sys.path), ""
        time.sleep = _sleep

    @property
    def window(self):
        return next((each for each in self._fusion._windows if each._is_shown), None)

    def press(self, button):
        if button == "cancel" and self.window:
            self.window._click("Cancel")
        else:
            path = self._menu / f"{_ENTRIES.get(button, button.title())}.py"
            self._scripts.append(Script(path, self.given(), self.console))
            self._scripts[-1].step()

    def tick(self):
        """The artist reads the window, and closes it once the work has ended."""
        for script in [each for each in self._scripts if not each.ended]:
            if window := self.window:
                widgets = window.GetItems()
                self._said = widgets["message"].Text
                if widgets["dismiss"].Text == "Close":
                    window._click("Close")
            script.step()
        return not all(script.ended for script in self._scripts)

    def message(self):
        if not self.has_windows():
            return self.console.getvalue().rpartition("mvoc: ")[2]
        return html.unescape(re.sub("<[^>]*>", " ", self._said)).strip()

    def choose(self, setting, value):
        self.press("settings")
        widget = self.window.GetItems()[setting]
        if widget._choices:
            widget.CurrentIndex = widget._choices.index(value)
        elif isinstance(value, bool):
            widget.Checked = value
        else:
            widget.Text = str(value)
        self.window._click("Save")
        self.tick()
        self.tick()

    def finish(self):
        for _ in range(100):
            if not self.tick():
                return
        raise AssertionError("a script will not end")

    def close(self):
        try:
            self._fusion._data["mvoc.cancel"] = "yes"
            if self.window:
                self.window._events.append((self.window._name, "Close"))
            self.finish()
        finally:
            time.sleep, sys.path[:] = _real_sleep, self._path
            self._forget_plugin()

    def _forget_plugin(self):
        for name in [
            name for name in sys.modules if name.partition(".")[0] == f"mvoc_{self._host}"
        ]:
            del sys.modules[name]
