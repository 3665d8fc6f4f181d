"""Builds the cache key of a Nuke bake, from the knobs, wiring and files of all upstream nodes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import nuke

from ...host import FileSequence, fingerprint
from . import colour, script
from .text import FRAME_PATTERN, varies_with_time

_ROOT_KNOBS = ("format", "fps", "first_frame", "last_frame", "colorManagement")
# These knobs do not affect a node's picture.
_COSMETIC_KNOBS = frozenset(
    {"name", "label", "help", "xpos", "ypos", "selected", "hide_input", "postage_stamp"}
    | {"tile_color", "gl_color", "note_font", "note_font_size", "note_font_color", "indicators"}
    | {"onCreate", "onDestroy", "knobChanged", "updateUI", "autolabel", "window"}
)


class _UntrackableError(Exception):
    """The picture may depend on something untracked, such as the clock or the environment."""


def cache_key_of(source: Any) -> str | None:
    try:
        nodes = _upstream(source)
        indices = {node.fullName(): index for index, node in enumerate(nodes)}
        states = [_state(node, indices) for node in nodes]
    except _UntrackableError:
        return None
    settings = [nuke.root()[name].toScript() for name in _ROOT_KNOBS]
    return repr((states, settings, fingerprint(colour.config())))


def _upstream(source: Any) -> list[Any]:
    found, waiting = {}, [source]
    while waiting:
        node = waiting.pop()
        if node is not None and node.fullName() not in found:
            if node.Class() == "Root":
                raise _UntrackableError
            found[node.fullName()] = node
            linked = sorted(node.dependencies(nuke.EXPRESSIONS), key=lambda each: each.fullName())
            waiting += [*_inputs_of(node), *linked]
    return list(found.values())


def _inputs_of(node: Any) -> list[Any]:
    """Return the nodes that feed `node`, following connections into and out of groups."""
    if node.Class() == "Input":
        return [node.parent().input(int(node["number"].value()))]
    inside = [script.output_of(node)] if isinstance(node, nuke.Group) else []
    return [*inside, *(node.input(index) for index in range(node.inputs()))]


def _state(node: Any, indices: dict[str, int]) -> list[Any]:
    if node.Class() == "Read":
        # Open the file now, since a Read fills in some of its knobs when it first does so.
        node.forceValidate()
    files = {name: knob for name, knob in node.knobs().items() if isinstance(knob, nuke.File_Knob)}
    script_lines = node.writeKnobs(nuke.WRITE_NON_DEFAULT_ONLY | nuke.TO_SCRIPT).splitlines()
    lines = [line for line in script_lines if _knob_in(line) not in _COSMETIC_KNOBS]
    # A bracket starts a TCL expression, whose value could depend on anything.
    if any("[" in line for line in lines if _knob_in(line) not in files):
        raise _UntrackableError
    wiring = [None if each is None else indices[each.fullName()] for each in _inputs_of(node)]
    return [node.Class(), lines, wiring, [_fingerprints(files[name]) for name in sorted(files)]]


def _knob_in(line: str) -> str:
    return line.strip().partition(" ")[0]


def _fingerprints(knob: Any) -> list[tuple[str, int, int]]:
    """Fingerprint a file knob's files: all frames on disk, as a retime may use any of them."""
    text = knob.getText()
    if not text:
        return []
    if varies_with_time(text):
        raise _UntrackableError
    context = nuke.OutputContext()
    context.setFrame(1)
    path = Path(script.absolute(knob.getEvaluatedValue(context)))
    if not FRAME_PATTERN.search(text):
        # Ignore a folder, such as an mvoc node's results folder: it does not affect the picture.
        return [] if path.is_dir() else [fingerprint(str(path))]
    numbered = FileSequence.of_file(str(path))
    if numbered is None or not text.endswith(("#" + path.suffix, "d" + path.suffix)):
        raise _UntrackableError
    siblings = sorted(path.parent.glob("*"))
    return [fingerprint(str(each)) for each in siblings if each.name.startswith(numbered[0].prefix)]
