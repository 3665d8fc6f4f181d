"""Spells a result's tree as a node group of stock nodes, which Blender renders without mvoc."""

from __future__ import annotations

from typing import Any

import bpy

from ....host import FileSequence, Result
from ....tree import TreeClip, TreeStep, steps_of
from .. import scenes
from . import graph

_BLENDS = {"shadow": "MULTIPLY", "light": "ADD"}
_STEP_X, _STEP_Y = 240, 280


def build_group(name: str, result: Result) -> Any:
    """Return a node tree that takes the plate and a mix for each pass, and gives the comp."""
    builder = _Builder(bpy.data.node_groups.new(name, "CompositorNodeTree"), result)
    live = result.spaces.scene_linear if bpy.app.version < (5,) else scenes.working_space()
    comp = builder.convert(builder.plate, live, result.working_space)
    for step in steps_of(result):
        comp = builder.combine(comp, step)
    return builder.finish(builder.convert(comp, result.working_space, live))


class _Builder:
    """The plate runs from left to right, and the passes join it from below."""

    def __init__(self, tree: Any, result: Result) -> None:
        self._tree, self._result, self._column = tree, result, 0
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        self._inputs = self._add("NodeGroupInput", 0)
        self.plate = self._input("Plate", "NodeSocketColor")

    def combine(self, below: Any, step: TreeStep) -> Any:
        above = self._read(step.clip, 2 if step.ungraded else 1)
        if step.ungraded:
            grade = self._mix_input(step.title("grade"))
            above = self._mix("MIX", grade, self._read(step.ungraded, 3), above, row=1)
        amount = self._mix_input(step.title())
        if step.part in _BLENDS:
            return self._mix(_BLENDS[step.part], amount, below, above)
        node = self._add("CompositorNodeAlphaOver", 0, label=step.element)
        pictures = [each for each in node.inputs if each.type == "RGBA"]
        factor = next(each for each in node.inputs if each.identifier == "Fac")
        self._link([below, above, amount], [*pictures, factor])
        return node.outputs[0]

    def convert(self, picture: Any, source: str | None, target: str | None) -> Any:
        if source == target:
            return picture
        spaces = {"from_color_space": source, "to_color_space": target}
        node = self._add("CompositorNodeConvertColorSpace", 0, **spaces)
        self._link([picture], node.inputs)
        return node.outputs[0]

    def finish(self, comp: Any) -> Any:
        """Show the plate outside the result's frames, where the passes would freeze."""
        first, last = self._result.frames[0], self._result.frames[-1]
        time = self._add("CompositorNodeSceneTime", 2)
        within = self._add("ShaderNodeMath", 1, operation="COMPARE", label="in the shot")
        within.inputs[1].default_value = (first + last) / 2
        within.inputs[2].default_value = (last - first + 1) / 2
        self._link([time.outputs["Frame"]], within.inputs)
        shown = self._mix("MIX", within.outputs[0], self.plate, comp)
        self._link([shown], self._add("NodeGroupOutput", 0).inputs)
        return self._tree

    def _mix(self, blend: str, amount: Any, first: Any, second: Any, row: int = 0) -> Any:
        node = self._add("ShaderNodeMix", row, data_type="RGBA", blend_type=blend)
        self._link([amount, first, second], [each for each in node.inputs if each.enabled])
        return graph.picture_of(node)

    def _read(self, clip: TreeClip, row: int) -> Any:
        assert isinstance(clip.files, FileSequence)
        node = graph.add_sequence(
            self._tree, clip.files, self._result.numbers, clip.frames[0], None
        )
        node.location = (self._column - 1) * _STEP_X, -row * _STEP_Y
        return node.outputs["Image"]

    def _mix_input(self, name: str) -> Any:
        limits = {"subtype": "FACTOR", "min_value": 0, "max_value": 1, "default_value": 1}
        return self._input(name, "NodeSocketFloat", **limits)

    def _input(self, name: str, kind: str, **values: Any) -> Any:
        socket = self._tree.interface.new_socket(name, in_out="INPUT", socket_type=kind)
        for each, value in values.items():
            setattr(socket, each, value)
        return next(x for x in self._inputs.outputs if x.identifier == socket.identifier)

    def _add(self, kind: str, row: int, **values: Any) -> Any:
        node = graph.add(
            self._tree, kind, location=(self._column * _STEP_X, -row * _STEP_Y), **values
        )
        self._column += row == 0
        return node

    def _link(self, outputs: list[Any], inputs: Any) -> None:
        for output, socket in zip(outputs, inputs):
            self._tree.links.new(output, socket)
