"""Builds a result inside the mvoc node from stock nodes, so that Nuke renders it without mvoc.

Each version is a column of nodes on a backdrop. A chain of Switches below the columns selects the
version to output.
"""

from __future__ import annotations

import re
from typing import Any

import nuke

from ...host import ComposeError, FileSequence, Result
from ...tcl import as_html
from ...tree import TreeClip, TreeStep, steps_of
from . import colour, script
from .snippet import merge_knobs

_STEP_X, _STEP_Y = 130, 110
_COLUMN_X = 4 * _STEP_X
_PREVIEW = "preview"
_VERSION_SWITCH = re.compile(r"v(\d+)_switch")


def add(node: Any, result: Result, slots: list[int]) -> None:
    """Add a result and show it. `slots` gives the input slot of each of the result's elements."""
    plate, output = node.node("plate"), script.output_of(node)
    if plate is None or output is None:
        raise ComposeError(
            f"{node.name()} has lost its plate input or its output. Make a new mvoc node. "
            f"The result is in {result.folder}."
        )
    _remove_preview(node, output)
    earlier = _versions(node)
    # Use a higher number than any version in the node. The version numbers on disk start again
    # from 1 when the node is renamed or its results folder changes.
    number = max(int(result.version[1:]), max(earlier, default=0) + 1)
    name = _PREVIEW if result.is_preview else f"v{number:03d}"
    chosen = "parent.show_preview" if result.is_preview else f"parent.shown_version == {number}"
    with node:
        column = _Column(name, result, (len(earlier) + 1) * _COLUMN_X)
        comp = column.build(plate, slots)
        switch = script.make("Switch", output.input(0), comp, name=f"{name}_switch")
    # Outside the result's frames the passes would freeze, so show the plate there.
    within = f"frame >= {result.frames[0]} && frame <= {result.frames[-1]}"
    switch["which"].setExpression(f"{chosen} && {within}")
    bottom = max(comp.ypos() + 2 * _STEP_Y, output.ypos() - _STEP_Y)
    switch.setXYpos(comp.xpos(), bottom)
    output.setInput(0, switch)
    output.setXYpos(comp.xpos(), bottom + _STEP_Y)
    node["show_preview"].setValue(result.is_preview)
    if not result.is_preview:
        node["shown_version"].setValue(number)


def pass_read(files: FileSequence, numbers: range, start: int) -> Any:
    """Create a raw Read that plays the files with these `numbers`, starting on frame `start`."""
    first, last = numbers[0], numbers[-1]
    read = script.make("Read", raw=True, postage_stamp=False)
    script.set_file(read, files.printf)
    script.set_knobs(read, first=first, last=last, origfirst=first, origlast=last, origset=True)
    return script.set_knobs(read, frame_mode="start at", frame=str(start))


def _versions(node: Any) -> list[int]:
    found = (_VERSION_SWITCH.fullmatch(each.name()) for each in node.nodes())
    return [int(match[1]) for match in found if match]


def _remove_preview(node: Any, output: Any) -> None:
    """Delete the preview's nodes, if any. Each new result or preview replaces the last preview."""
    switch = node.node(f"{_PREVIEW}_switch")
    if switch is not None and output.input(0) == switch:
        output.setInput(0, switch.input(0))
    for each in node.nodes():
        if each.name().startswith(f"{_PREVIEW}_"):
            nuke.delete(each)


class _Column:
    """One version's nodes. The plate runs down the right side, and passes join from the left."""

    def __init__(self, name: str, result: Result, x: int) -> None:
        self._name, self._result, self._x, self._y = name, result, x, 0

    def build(self, plate: Any, slots: list[int]) -> Any:
        """Build `elements over (plate × shadows + lights)`, and return the last node."""
        script_space, pass_space = colour.working_space(), self._result.working_space
        comp = self._append(script.make("NoOp", plate), "plate")
        comp = self._convert(comp, script_space, pass_space, "to_passes")
        for step in steps_of(self._result):
            comp = self._merge(comp, step._replace(number=slots[step.number - 1]))
        comp = self._convert(comp, pass_space, script_space, "from_passes")
        self._backdrop()
        return comp

    def _merge(self, below: Any, step: TreeStep) -> Any:
        above = self._read(step.clip, f"{step.name()}_pass", 1)
        if step.ungraded:
            ungraded = self._read(step.ungraded, f"{step.name('ungraded')}_pass", 2)
            self._y += _STEP_Y
            dissolve = script.make("Dissolve", ungraded, above, channels="rgba")
            dissolve["which"].setExpression(f"parent.{step.name('grade')}")
            above = self._put(dissolve, step.name("grade"), 1)
        merge = script.make("Merge2", below, above, **merge_knobs(step))
        merge["mix"].setExpression(f"parent.{step.name()}")
        return self._append(merge, step.name())

    def _read(self, clip: TreeClip, name: str, left: int) -> Any:
        assert isinstance(clip.files, FileSequence)
        return self._put(pass_read(clip.files, self._result.numbers, clip.frames[0]), name, left)

    def _convert(self, comp: Any, source: str, target: str, name: str) -> Any:
        if source == target:
            return comp
        spaces = {"in_colorspace": source, "out_colorspace": target}
        return self._append(script.make("OCIOColorSpace", comp, **spaces), name)

    def _backdrop(self) -> None:
        label = as_html(f"{self._name}\n{self._result.folder}")
        size = {"bdwidth": _COLUMN_X - _STEP_X // 2, "bdheight": self._y + _STEP_Y}
        backdrop = script.make("BackdropNode", name=f"{self._name}_backdrop", label=label, **size)
        backdrop.setXYpos(self._x - 2 * _STEP_X - _STEP_X // 4, -_STEP_Y)

    def _append(self, node: Any, name: str) -> Any:
        self._put(node, name, 0)
        self._y += _STEP_Y
        return node

    def _put(self, node: Any, name: str, left: int) -> Any:
        """Name a node and position it on the current row, `left` steps left of the plate."""
        node["name"].setValue(f"{self._name}_{name}")
        node.setXYpos(self._x - left * _STEP_X, self._y)
        return node
