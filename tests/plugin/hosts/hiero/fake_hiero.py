"""A running Hiero, as the modules that it offers to a plugin.

It follows Foundry's stubs and shipped Python; `hiero_names.json` says which names were found there.
"""

from functools import cache
from types import ModuleType, SimpleNamespace

import fake_hiero_edit as edit
import fake_hiero_nuke as nuke
import fake_hiero_project as media
import fake_hiero_qt as qt
import fake_hiero_script as script
import numpy as np
import PyOpenColorIO as ocio


class TimelineEditor:
    def __init__(self, sequence):
        self._sequence, self._selection = sequence, ()

    sequence, selection = edit.getter("_sequence"), edit.getter("_selection")


class Viewer:
    _time = 0
    time = edit.getter("_time")


class Application:
    def __init__(self, folder, version):
        self.program = folder / f"Nuke{version}.0"
        self.bundled_config = folder / "plugins/OCIOConfigs/configs/nuke-default/config.ocio"
        self.bundled_config.parent.mkdir(parents=True, exist_ok=True)
        self.bundled_config.write_text(_config(), encoding="utf-8")
        self.version, self.ocio_from_environment = version, False
        # Each edition of Nuke renders only its own kind of script.
        self.suffix = ".nk"
        self.projects, self.timers, self.renders, self._interests = [], [], [], []
        self.window, self.viewer = qt.QWidget(), Viewer()

    def modules(self):
        binding = "PySide6" if self.version >= 16 else "PySide2"
        timer = SimpleNamespace(singleShot=lambda delay_ms, call: self.timers.append(call))
        writer = script.FadingScriptWriter if self.version >= 16 else script.TrackItemScriptWriter
        contents = {
            "hiero": {},
            "hiero.core": _classes(edit, media)
            | {"env": {"VersionMajor": self.version}, "projects": lambda: tuple(self.projects)}
            | {"newProject": self.new_project, "openProject": self.open_project}
            | {"isNC": lambda: self.suffix == ".nknc", "isIndie": lambda: self.suffix == ".nkind"},
            "hiero.core.events": {"registerInterest": self._listen, "sendEvent": self.send},
            "hiero.core.nuke": _picked(script, "Node ReformatNode RootNode TimeClipNode")
            | {"ScriptWriter": script.ScriptWriter, "executeNukeScript": self._render}
            | {"getBundledNukePath": lambda: str(self.program)},
            "hiero.core.FnNukeHelpersV2": _picked(script, "ScriptWriteParameters")
            | {"TrackItemScriptWriter": writer},
            "hiero.ui": {"TimelineEditor": TimelineEditor, "Viewer": Viewer}
            | {"currentViewer": lambda: self.viewer, "mainWindow": lambda: self.window},
            binding: {},
            f"{binding}.QtCore": {"Qt": qt.Qt, "QTimer": timer},
            f"{binding}.QtWidgets": _classes(qt),
        }
        modules = {name: ModuleType(name) for name in contents}
        for name, module in modules.items():
            vars(module).update(contents[name])
            parent, _, own = name.rpartition(".")
            if parent:
                setattr(modules[parent], own, module)
        return modules

    def new_project(self, name=None):
        self.projects.append(media.Project(self))
        return self.projects[-1]

    def open_project(self, path):
        self.new_project()._load(path)
        return self.projects[-1]

    def send(self, type, subtype, **fields):
        for wanted, callback in self._interests:
            if wanted in (type, f"{type}/{subtype}"):
                callback(SimpleNamespace(**fields))

    def _listen(self, type, callback):
        self._interests.append((type, callback))

    def _render(self, path, logfile):
        if not path.endswith(self.suffix):
            raise RuntimeError(f"this edition does not open {path}")
        self.renders.append(nuke.Render(path, logfile))
        return self.renders[-1]


def viewed(sequence, frame):
    """Return the viewer's picture, in the working space. A track that does not blend is opaque."""
    shown = np.zeros((sequence.format().height(), sequence.format().width(), 4), np.float32)
    for track in (track for track in sequence.videoTracks() if track.isEnabled()):
        effects = [each for row in track.subTrackItems() for each in row if _is_on(each, frame)]
        for item in (item for item in track.items() if _is_on(item, frame)):
            layer = _pixels(item, effects, frame)
            assert track.blendMode() == "over" or not track.isBlendEnabled()
            shown = layer + shown * (1 - layer[..., 3:]) if track.isBlendEnabled() else layer
    return shown[..., :3]


def _is_on(item, frame):
    return item.isEnabled() and item.timelineIn() <= frame <= item.timelineOut()


def _pixels(item, effects, frame):
    writer, root = script.ScriptWriter(), script.RootNode(frame, frame, 24)
    root.addProjectSettings(item.project().extractSettings())
    writer.addNode(root)
    parameters = script.ScriptWriteParameters(
        includeEffects=False,
        retimeMethod="Frame",
        reformatMethod={"to_type": script.ReformatNode.kCompReformatToSequence},
    )
    script.TrackItemScriptWriter(item, parameters).writeToScript(writer)
    for effect in effects:
        effect.addToNukeScript(writer)
    # The viewer does not load a script, so it sees each knob exactly as it was set.
    nodes = [(node.type(), node._knobs) for node in writer.getNodes()]
    nodes[1][1]["file"] = item.source()._knob
    return nuke.picture(nodes, frame)


@cache
def _config():
    return ocio.Config.CreateFromFile("ocio://cg-config-latest").serialize()


def _picked(module, names):
    return {name: getattr(module, name) for name in names.split()}


def _classes(*modules):
    return {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__ and name[0] != "_"
    }
