"""A Fusion comp as a host: its selected tools are the layers, and results are pasted as tools."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...host import PLATE_LINEAR, HostFootage, HostLayer, Result, Selection
from ...nodes import HostNode, NodeLayer, assign_roles
from ..blackmagic.script import program_folder
from . import loaders, results, tools
from .baking import ToolBaker
from .settings import NoteSettings

# The comp stores the names of the tools that were last selected under this key.
_REMEMBERED = "mvoc.layers"
_SRGB = "srgb_texture"


class FusionHost:
    def __init__(self, comp: Any, settings: NoteSettings, resolve: Any) -> None:
        """`resolve` is None in Fusion on its own."""
        self._comp, self._settings = comp, settings
        project = resolve and resolve.GetProjectManager().GetCurrentProject()
        self._is_managed = bool(project) and project.GetSetting("colorScienceMode") != "davinciYRGB"
        self.program_folder = program_folder() if resolve else _fusion_folder()

    def selection(self) -> Selection:
        comp = self._comp
        layers = assign_roles(self._nodes(), (comp.GetData(_REMEMBERED) or "").split())
        comp.SetData(_REMEMBERED, " ".join(layer.node.name for layer in layers))
        plate, attributes = layers[0].node, comp.GetAttrs()
        start, end = (int(attributes[f"COMPN_Render{each}"]) for each in ("Start", "End"))
        frames = loaders.frames_of(comp, tools.find(comp, plate.name)) or range(start, end + 1)
        return Selection(
            name=f"{Path(attributes['COMPS_Name']).stem}_{plate.title}",
            folder=self._settings.folder,
            rate=comp.GetPrefs("Comp.FrameFormat.Rate"),
            layers=[self._layer(layer, frames) for layer in layers],
            settings=self._settings.values,
            colour_config=os.environ.get("OCIO"),
            centred=True,
            split_passes=True,
        )

    def place(self, result: Result, selection: Selection) -> ToolBaker:
        plate = selection.plate.baker
        assert isinstance(plate, ToolBaker)
        last = results.place(self._comp, result, tools.find(self._comp, plate.name))
        return replace(plate, name=last)

    def add_key(self, picture: HostFootage, frame: int) -> None:
        with tools.undo_step(self._comp, "mvoc: key this frame"):
            loader = tools.add(self._comp, "Loader", file=picture.path)
            loader.SetInput("GlobalOut", frame)
            loader.SetInput("GlobalIn", frame)
            # The key is a tool of its own, so that the artist can insert others before it.
            tools.add(self._comp, "PipeRouter", f"mvoc_key_{frame}").ConnectInput("Input", loader)

    def _nodes(self) -> list[HostNode]:
        nodes = []
        for tool in tools.all_tools(self._comp):
            attributes, output = tool.GetAttrs(), tool.FindMainOutput(1)
            is_picture = output and output.GetAttrs()["OUTS_DataType"] == "Image"
            if is_picture and not attributes["TOOLB_PassThrough"]:
                place = tools.position(self._comp, tool)
                nodes.append(HostNode(tool.Name, tool.Name, place, attributes["TOOLB_Selected"]))
        return nodes

    def _layer(self, layer: NodeLayer, shot: range) -> HostLayer:
        comp, space = self._comp, self._settings.colour_space
        tool = tools.find(comp, layer.node.name)
        while tools.kind_of(tool) == "PipeRouter" and tools.upstream(tool):
            tool = tools.upstream(tool)
        own, footage = loaders.frames_of(comp, tool), loaders.footage_of(comp, tool, space)
        is_linear = loaders.is_linear(comp, tool, self._is_managed)
        # Undeclared, a key would be taken to be in the space of a baked plate's code values.
        linear = PLATE_LINEAR if layer.role == "key" else None
        if footage and layer.role in ("plate", "key"):
            footage = replace(footage, alpha="none", colour_space=linear if is_linear else space)
        baker = ToolBaker(comp, layer.node.name, linear if is_linear else space or _SRGB)
        return layer.on_frames(shot, own, footage, baker)


def _fusion_folder() -> str:
    folders = {"win32": program_folder(), "darwin": "/Applications/Blackmagic Fusion"}
    return folders.get(sys.platform, "/opt/BlackmagicDesign")
