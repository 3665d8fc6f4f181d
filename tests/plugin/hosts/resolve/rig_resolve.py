"""Plays the artist in the fake Resolve, and runs the installed menu scripts."""

import html
import io
import re
import runpy
import sys
import threading
import time
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace

from fake_resolve import Resolve
from fake_resolve_picture import render_frame
from fake_resolve_ui import UIDispatcher

from mvoc.ui.host.specs import HOSTS

_ENTRIES = {
    "open_panel": "Open panel",
    "submit_to_farm": "Submit to farm",
    "load_results": "Load results",
    "compose": "Compose",
    "self_test": "Self-test",
    "take_off": "Take off result",
}
_real_sleep = time.sleep


class Script(threading.Thread):
    """A menu script, which runs beside Resolve. Each `step` runs it until it next sleeps."""

    def __init__(self, path, resolve, console):
        super().__init__(daemon=True)
        self._path, self._console = path, console
        self._given = {"resolve": resolve, "bmd": SimpleNamespace(UIDispatcher=UIDispatcher)}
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


class ResolveRig:
    has_undo = reuses_bakes = True

    def __init__(self):
        self.resolve, self.console, self._scripts = Resolve(), io.StringIO(), []
        self._menu = HOSTS["resolve"].roots()[0] / "Scripts/Utility/mvoc"
        self._path, self._said = list(sys.path), ""
        time.sleep = _sleep

    @property
    def project(self):
        return self.resolve._manager._open

    @property
    def timeline(self):
        return self.project._timelines[0]

    @property
    def window(self):
        return next((each for each in self.resolve._fusion._windows if each._is_shown), None)

    def item(self, name):
        (found,) = (item for item in self.timeline._items() if item.GetName().startswith(name))
        return found

    def results(self):
        return [item for item in self.timeline._items() if item.GetName().startswith("mvoc result")]

    def build(self, shot, project):
        self.resolve._storage = [project]
        self.resolve._manager.CreateProject("the show")
        width, height = map(str, shot["size"])
        self.project._settings.update(
            timelineResolutionWidth=width, timelineResolutionHeight=height
        )
        self.project._deliver.update(codec="ProRes422", TargetDir="masters", CustomName="final")
        self.project._pool.CreateEmptyTimeline("the edit")
        numbers, used = range(*shot["numbers"]), range(*shot["used"])
        # Avoid the timeline's start, so that counting frames from there would fail a test.
        start = self.timeline._start + 30
        self.timeline._timecode = "01:00:01:08"
        for track, name in enumerate(["plate", "plain", "moved"], 1):
            pattern = "{folder}/{prefix}%04d{suffix}".format(**shot[name])
            files = {"FilePath": pattern, "StartIndex": numbers[0], "EndIndex": numbers[-1]}
            self.add(files, track, start, len(used), used.start - numbers.start)
        self.add(shot["key"], 4, start + shot["key_number"] - used.start, 2)
        self.move_element(shot["shift"])
        self.timeline._selected = self.timeline._items()

    def add(self, files, track, start, length, offset=0):
        while len(self.timeline._tracks) < track:
            self.timeline.AddTrack("video")
        (media,) = self.project._pool.ImportMedia([files])
        source = {"startFrame": media._start, "endFrame": media._start + 1}
        where = {"trackIndex": track, "recordFrame": start}
        (item,) = self.project._pool.AppendToTimeline([{"mediaPoolItem": media, **source, **where}])
        item._length, item._offset = length, offset
        return item

    def press(self, button):
        if button == "cancel" and self.window:
            self.window._click("Cancel")
        else:
            path = self._menu / f"{_ENTRIES.get(button, button.title())}.py"
            self._scripts.append(Script(path, self.resolve, self.console))
            self._scripts[-1].step()

    def tick(self):
        """The artist reads the window, and closes it once the work has ended."""
        self.project._pass_time()
        for script in [each for each in self._scripts if not each.ended]:
            if window := self.window:
                widgets = window.GetItems()
                self._said = widgets["message"].Text
                if widgets["dismiss"].Text == "Close":
                    window._click("Close")
            script.step()
        return not all(script.ended for script in self._scripts)

    def message(self):
        if not self.resolve._studio:
            return self.console.getvalue().rpartition("mvoc: ")[2]
        return html.unescape(re.sub("<[^>]*>", " ", self._said)).strip()

    def shown(self, folder):
        frames = self.item("plate")._frames()
        return [str(render_frame(self.timeline, n, Path(folder, f"{n}.exr"))) for n in frames]

    def versions(self):
        return [item.GetName().split()[2] for item in self.results()]

    def snapshot(self):
        project = self.project
        timelines = [
            (each._name, each._own_settings, each._markers, each._grade, each._timecode)
            for each in project._timelines
        ]
        tracks = [
            (track.name, track.is_on, [_state(item) for item in track.items])
            for track in self.timeline._tracks
        ]
        bins = [
            (each._name, [c.GetName() for c in each._clips]) for each in project._pool._folders()
        ]
        view = self.resolve._page, project._shown._name, project._pool._open._name
        render = project._deliver, list(project._presets), list(project._jobs), project._rendering
        return repr((timelines, tracks, bins, view, render, project._settings))

    def undo(self):
        self.press("take_off")
        self.finish()

    def move_element(self, pixels):
        self.item("moved").SetProperty("Pan", float(pixels))

    def set_mix(self, value):
        self.results()[-1].SetProperty("Opacity", 100 * value)

    def mix(self):
        return self.results()[-1].GetProperty("Opacity") / 100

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

    def reopen(self):
        self.resolve._manager.SaveProject()
        self.resolve._manager.CreateProject("another")
        self.resolve._fusion._data.clear()
        self._forget_plugin()
        self.resolve._manager.LoadProject("the show")

    def finish(self):
        for _ in range(100):
            if not self.tick():
                return
        raise AssertionError("a script will not end")

    def close(self):
        try:
            self.resolve._fusion._data["mvoc.cancel"] = "yes"
            if self.window:
                self.window._events.append((self.window._name, "Close"))
            self.finish()
        finally:
            time.sleep, sys.path[:] = _real_sleep, self._path
            self._forget_plugin()

    def _forget_plugin(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == "mvoc_resolve"]:
            del sys.modules[name]


def _state(item):
    grades = item._grade, item._version, bool(item._group)
    return item._id, item._frames(), item._is_on, item._inspector, item._media._properties, grades


def start(home):
    return ResolveRig()
