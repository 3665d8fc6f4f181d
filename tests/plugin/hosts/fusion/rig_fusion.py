"""Plays the artist in the fake Fusion, on its own or as a page of the fake Resolve."""

import copy
import re
import sys
from importlib import import_module
from pathlib import Path

from fake_fusion import Comp
from fake_fusion_pixels import picture
from fake_resolve import Resolve
from script_rig import ScriptRig
from support import write

from mvoc.ui.host.specs import HOSTS

FRAMES = range(11, 16)


class FusionRig(ScriptRig):
    has_undo, reuses_bakes = True, False

    def __init__(self):
        self.resolve, self.comp, self.is_in_resolve = Resolve(), Comp(), False
        super().__init__("fusion", "Scripts/Comp/mvoc Fusion", self.resolve._fusion)
        sys.path.append(str(HOSTS["fusion"].roots()[0] / "mvoc"))

    def __getitem__(self, name):
        return self.comp.FindTool(name)

    def given(self):
        resolve = self.resolve if self.is_in_resolve else None
        return {"resolve": resolve, "app": self._fusion, "comp": self.comp}

    def has_windows(self):
        return self.resolve._studio

    def build(self, shot, project):
        self.comp._path = f"{project}/shot.comp"
        plugin = {x: import_module(f"mvoc_fusion.hosts.fusion.{x}") for x in ("host", "staging")}
        known = import_module("mvoc_fusion.self_test").KnownShot.of(shot)
        plugin["staging"].build(self.comp, plugin["host"].FusionHost(self.comp, None, None), known)
        self.comp._add("MediaOut", "MediaOut1").ConnectInput("Input", self["plate"])

    def picture(self, frame, name="MediaOut1"):
        return picture(self[name], frame)[..., :3]

    def shown(self, folder):
        return [str(write(Path(folder, f"{n}.exr"), self.picture(n), "float")) for n in FRAMES]

    def versions(self):
        return re.findall(r"mvoc_result_(v\d+)_comp", " ".join(x.Name for x in self.comp._tools))

    def snapshot(self):
        def state(each):
            return each._value, each._source and each._source._tool.Name

        return repr(
            [(x.Name, x._clip, [*map(state, x._inputs.values())]) for x in self.comp._tools]
        )

    def undo(self):
        self.comp._tools = self.comp._undo.pop()

    def move_element(self, pixels):
        self["move"].SetInput("Center", {1: 0.5 + pixels / 256, 2: 0.5})

    def set_mix(self, value):
        self[f"mvoc_result_{self.versions()[-1]}_shadow1"].SetInput("Blend", value)

    def mix(self):
        return self[f"mvoc_result_{self.versions()[-1]}_shadow1"].GetInput("Blend")

    def reopen(self):
        self.comp = copy.deepcopy(self.comp)
        self._forget_plugin()


def start(home):
    return FusionRig()
