"""Plays the artist in the fake Resolve, and runs the installed menu scripts."""

from pathlib import Path

from fake_resolve import Resolve
from fake_resolve_picture import render_frame
from script_rig import ScriptRig


class ResolveRig(ScriptRig):
    has_undo = reuses_bakes = True

    def __init__(self):
        self.resolve = Resolve()
        super().__init__("resolve", "Scripts/Utility/mvoc", self.resolve._fusion)

    def given(self):
        return {"resolve": self.resolve}

    def has_windows(self):
        return self.resolve._studio

    def tick(self):
        self.project._pass_time()
        return super().tick()

    @property
    def project(self):
        return self.resolve._manager._open

    @property
    def timeline(self):
        return self.project._timelines[0]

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

    def reopen(self):
        self.resolve._manager.SaveProject()
        self.resolve._manager.CreateProject("another")
        self.resolve._fusion._data.clear()
        self._forget_plugin()
        self.resolve._manager.LoadProject("the show")


def _state(item):
    grades = item._grade, item._version, bool(item._group)
    return item._id, item._frames(), item._is_on, item._inspector, item._media._properties, grades


def start(home):
    return ResolveRig()
