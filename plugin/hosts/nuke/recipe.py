"""Describes everything that a node's picture depends on, so that a bake can be used again."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import nuke

from ...host import Files, file_stamp
from . import colour, script
from .text import FRAME_PATTERN, varies_with_time

_ROOT_KNOBS = ("format", "fps", "first_frame", "last_frame", "colorManagement")
_NO_BEARING = frozenset(
    {"name", "label", "help", "xpos", "ypos", "selected", "hide_input", "postage_stamp"}
    | {"tile_color", "gl_color", "note_font", "note_font_size", "note_font_color", "indicators"}
    | {"onCreate", "onDestroy", "knobChanged", "updateUI", "autolabel", "window"}
)


class _UnknowableError(Exception):
    """An expression may read anything: the clock, the environment, any knob."""


def recipe_of(source: Any) -> str | None:
    try:
        nodes = _upstream(source)
        places = {node.fullName(): place for place, node in enumerate(nodes)}
        states = [_state(node, places) for node in nodes]
    except _UnknowableError:
        return None
    settings = [nuke.root()[name].toScript() for name in _ROOT_KNOBS]
    return repr((states, settings, file_stamp(colour.config())))


def _upstream(source: Any) -> list[Any]:
    found, waiting = {}, [source]
    while waiting:
        node = waiting.pop()
        if node is not None and node.fullName() not in found:
            if node.Class() == "Root":
                raise _UnknowableError
            found[node.fullName()] = node
            linked = sorted(node.dependencies(nuke.EXPRESSIONS), key=lambda each: each.fullName())
            waiting += [*_feeds(node), *linked]
    return list(found.values())


def _feeds(node: Any) -> list[Any]:
    """Its inputs, through the walls of groups."""
    if node.Class() == "Input":
        return [node.parent().input(int(node["number"].value()))]
    inside = [script.output_of(node)] if isinstance(node, nuke.Group) else []
    return [*inside, *(node.input(index) for index in range(node.inputs()))]


def _state(node: Any, places: dict[str, int]) -> list[Any]:
    if node.Class() == "Read":
        # It fills in some of its knobs when it first opens its file.
        node.forceValidate()
    files = {name: knob for name, knob in node.knobs().items() if isinstance(knob, nuke.File_Knob)}
    script_lines = node.writeKnobs(nuke.WRITE_NON_DEFAULT_ONLY | nuke.TO_SCRIPT).splitlines()
    lines = [line for line in script_lines if _knob_in(line) not in _NO_BEARING]
    if any("[" in line for line in lines if _knob_in(line) not in files):
        raise _UnknowableError
    wiring = [None if each is None else places[each.fullName()] for each in _feeds(node)]
    return [node.Class(), lines, wiring, [_stamps(files[name]) for name in sorted(files)]]


def _knob_in(line: str) -> str:
    return line.strip().partition(" ")[0]


def _stamps(knob: Any) -> list[tuple[str, int, int]]:
    """Of every frame on disk, since a retime downstream may ask for any of them."""
    spelling = knob.getText()
    if not spelling:
        return []
    if varies_with_time(spelling):
        raise _UnknowableError
    context = nuke.OutputContext()
    context.setFrame(1)
    path = Path(script.absolute(knob.getEvaluatedValue(context)))
    if not FRAME_PATTERN.search(spelling):
        # A folder, such as an mvoc node's for results, changes with no bearing on the picture.
        return [] if path.is_dir() else [file_stamp(str(path))]
    numbered = Files.around(str(path))
    if numbered is None or not spelling.endswith(("#" + path.suffix, "d" + path.suffix)):
        raise _UnknowableError
    beside = sorted(path.parent.glob("*"))
    return [file_stamp(str(each)) for each in beside if each.name.startswith(numbered[0].prefix)]
