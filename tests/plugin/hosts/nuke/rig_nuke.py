"""Plays the artist in the fake Nuke, with the plugin as `mvoc install` left it."""

import re
import sys
from importlib import import_module
from pathlib import Path

from fake_nuke import Nuke, displayed
from fake_nuke_pixels import picture
from support import write

# The script's frame for the first file that is used.
START = 21


class NukeRig:
    has_undo = reuses_bakes = True

    def __init__(self, home):
        self.folder = home / ".nuke"
        self.nuke = sys.modules["nuke"] = Nuke(home / "Nuke")
        sys.path.insert(0, str(self.folder))

    def __getitem__(self, name):
        return self.nuke.toNode(name)

    @property
    def node(self):
        return next(each for each in self.nuke.root().nodes() if each.knob("key_frames"))

    def make(self, kind, *inputs, **values):
        node = getattr(self.nuke.nodes, kind)()
        for index, source in enumerate(inputs):
            assert node.setInput(index, source)
        for name, value in values.items():
            node[name].setValue(value)
        return node

    def read(self, path, **values):
        return self.make("Read", file=re.sub(r"[\[$]", r"\\\g<0>", str(path)), **values)

    def sequence(self, files, numbers, **values):
        path = f"{files['folder']}/{files['prefix']}####{files['suffix']}"
        timing = {"frame_mode": "start at", "frame": str(START)}
        return self.read(path, first=numbers[0], last=numbers[-1], **(timing | values))

    def connect(self, **sources):
        for name, source in sources.items():
            assert self.node.setInput(self.node.node(name)["number"].value(), source)

    def build(self, shot, project):
        used = range(*shot["used"])
        self.frames = range(START, START + len(used))
        self.nuke.root()["name"].setValue(f"{project}/shot_v001.nk")
        plate, plain, moved = (
            self.sequence(shot[name], used, name=name) for name in ("plate", "plain", "moved")
        )
        self.nuke.loadToolset(str(self.folder / "ToolSets/mvoc.nk"))
        self.connect(
            plate=self.make("Dot", plate),
            key=self.read(shot["key"], name="key"),
            element1=plain,
            element2=self.make("Transform", moved, translate=[shot["shift"], 0], name="move"),
        )
        self.make("NoOp", self.node, name="downstream")
        self.nuke._frame = START + used.index(shot["key_number"])
        self.press("key_this_frame")

    def press(self, button):
        # Make the timer fire at once, so that the tests see every stage of this small shot.
        import_module("mvoc_nuke.hosts.nuke.running").POLL_INTERVAL_S = 0.001
        self.node[button].execute()

    def tick(self):
        if self.nuke._bars:
            self.nuke._events.get(timeout=10)()
        return bool(self.nuke._bars)

    def message(self):
        bars = [bar._message for bar in self.nuke._bars]
        return displayed(bars[0] if bars else self.node["status"].value(), self.nuke)

    def picture(self, frame, name="downstream"):
        return picture(self[name], frame)[..., :3]

    def shown(self, folder):
        paths = [Path(folder, f"shown.{frame}.exr") for frame in self.frames]
        for path, frame in zip(paths, self.frames, strict=True):
            write(path, self.picture(frame), "float")
        return list(map(str, paths))

    def versions(self):
        backdrops = [each for each in self.node.nodes() if each.Class() == "BackdropNode"]
        return [displayed(each["label"].getText(), self.nuke).split()[0] for each in backdrops]

    def snapshot(self):
        """Describe the script and its undo depth, less the status and a Read's automatic knobs."""
        nodes = [
            (
                node.fullName(),
                {index: each.name() for index, each in sorted(node._inputs.items())},
                {
                    n: k.toScript()
                    for n, k in node.knobs().items()
                    if n not in ("status", "origset")
                },
            )
            for node in [self.nuke.root(), *self.nuke._walk()]
        ]
        return repr((nodes, len(self.nuke.Undo._steps), self.nuke.Undo.disabled()))

    def undo(self):
        self.nuke.Undo.undo()

    def move_element(self, pixels):
        self["move"]["translate"].setValue([pixels, 0])

    def set_mix(self, value):
        self.node["shadow1"].setValue(value)

    def mix(self):
        return self.node.node(f"{self.versions()[-1]}_shadow1")["mix"].value()

    def choose(self, setting, value):
        self.node[f"mvoc_{setting}"].setValue(value)

    def reopen(self):
        self.nuke._reopen()

    def unload(self):
        """Remove the plugin, so that the script behaves as on a machine without mvoc."""
        sys.path[:] = [each for each in sys.path if each != str(self.folder)]
        for name in [name for name in sys.modules if name.partition(".")[0] == "mvoc_nuke"]:
            del sys.modules[name]

    def close(self):
        self.nuke.scriptClear()
        while self.tick():
            pass
        self.unload()
        del sys.modules["nuke"]


def start(home):
    return NukeRig(home)
