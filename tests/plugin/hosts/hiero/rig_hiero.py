"""The installed plugin in a fake Hiero, which loads it from `Python/StartupUI`."""

import runpy
import sys
from importlib import import_module
from pathlib import Path

import fake_hiero
import fake_hiero_qt as qt
from support import write

_BUTTONS = {
    "open_panel": "Open panel",
    "submit_to_farm": "Submit to farm",
    "load_results": "Load results",
    "compose": "Compose",
    "cancel": "Cancel",
    "self_test": "Self-test",
}


class HieroRig:
    has_undo = reuses_bakes = True

    def __init__(self, home, version):
        self.application = fake_hiero.Application(home / "Nuke", version)
        self._modules, self._path = self.application.modules(), list(sys.path)
        # Another test may have imported the real PySide.
        self._hidden = {name: sys.modules.get(name) for name in self._modules}
        sys.modules.update(self._modules)
        for entry in sorted((home / ".nuke/Python/StartupUI").glob("*.py")):
            runpy.run_path(str(entry))

    def build(self, shot, project):
        self.project = self.application.new_project()
        known = import_module("mvoc_hiero.self_test").KnownShot.of(shot)
        self.plugin("staging").build(self.project, known)
        self.project.saveAs(f"{project}/edit.hrox")
        self._open_timeline()

    def plugin(self, name):
        return import_module(f"mvoc_hiero.hosts.hiero.{name}")

    def menu(self):
        menu = qt.QMenu()
        self.application.send("kShowContextMenu", "kTimeline", menu=menu, sender=self.editor)
        return menu._entries["mvoc"]._entries

    def press(self, button):
        action = self.menu()[_BUTTONS.get(button, button)]
        assert action._enabled
        action.triggered.emit()

    def tick(self):
        due, self.application.timers[:] = list(self.application.timers), []
        for call in due:
            call()
        return bool(self.application.timers)

    def message(self):
        dialog = self.application.window._find(qt.QDialog)
        return dialog._find(qt.QLabel)._shown() if dialog._visible else ""

    def shown(self, folder):
        plate = self.item("plate")
        return [
            str(write(Path(folder, f"{frame}.exr"), fake_hiero.viewed(self.sequence, frame)))
            for frame in range(plate.timelineIn(), plate.timelineOut() + 1)
        ]

    def items(self):
        return [item for track in self.sequence.videoTracks() for item in track.items()]

    def item(self, name):
        (item,) = (item for item in self.items() if item.name() == name)
        return item

    def results(self):
        return [item for item in self.items() if item.name().startswith("mvoc result")]

    def select(self, *items):
        self.editor._selection = items

    def versions(self):
        return [item.name().split()[2] for item in self.results()]

    def snapshot(self):
        return repr([project._contents() for project in self.application.projects])

    def undo(self):
        self.project.undo()

    def move_element(self, pixels):
        self.item("moved").linkedItems()[0].node()["translate"].setValue([pixels, 0])

    def add_effect(self, item, kind, **knobs):
        effect = item.parentTrack().createEffect(kind, trackItem=item)
        for name, value in knobs.items():
            effect.node()[name].setValue(value)
        return effect

    def set_mix(self, value):
        self.results()[-1].parentTrack().setBlendEnabled(True)
        self.add_effect(self.results()[-1], "Grade", channels="rgba", multiply=value)

    def mix(self):
        result = self.results()[-1]
        nodes = [effect.node() for effect in result.linkedItems()]
        (opacity,) = (node["multiply"] for node in nodes if node["channels"].value() == "rgba")
        return opacity.value() if result.parentTrack().isBlendEnabled() else 1

    def choose(self, setting, value, button="accepted"):
        def fill_in(dialog):
            dialog._find(qt.QWidget, setting)._enter(value)
            getattr(dialog._find(qt.QDialogButtonBox), button).emit()

        self.application.window._artist = fill_in
        self.press("Settings...")

    def reopen(self):
        self.project.save()
        self.project.close()
        self.project = self.application.open_project(self.project.path())
        self._open_timeline()

    def close(self):
        self.application.send("kShutdown", None)
        sys.path[:] = self._path
        for name in [name for name in sys.modules if name.partition(".")[0] == "mvoc_hiero"]:
            del sys.modules[name]
        for name, hidden in self._hidden.items():
            sys.modules.pop(name) if hidden is None else sys.modules.update({name: hidden})

    def _open_timeline(self):
        """Open the timeline with everything selected, including the soft effects."""
        (self.sequence,) = self.project.sequences()
        self.editor = fake_hiero.TimelineEditor(self.sequence)
        self.select(*(each for item in self.items() for each in (item, *item.linkedItems())))


def start(home, version=15):
    return HieroRig(home, version)
