"""Spells a result's tree as the text of Nuke nodes, to paste. It does not need Nuke's API.

In that text a node takes its inputs off a stack, whose top is input 0. So the passes are written
last step first, then the plate, and then the Merges.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...host import Result
from ...tcl import as_html, escape_tcl, quoted, without_patterns
from ...tree import TreeClip, TreePlate, TreeStep, steps_of

_OPERATIONS = {"shadow": "multiply", "light": "plus", "opacity": "over"}
_STEP_X, _STEP_Y = 130, 160
_SCRIPT_SPACE = "scene_linear"

Knobs = dict[str, object]


def merge_knobs(step: TreeStep) -> Knobs:
    """Merge only RGB, so that the plate keeps its alpha, other layers and bounding box."""
    label = as_html(step.title())
    return {"operation": _OPERATIONS[step.part], "output": "rgb", "bbox": "B", "label": label}


def nuke_snippet(result: Result, plate: TreePlate, is_managed: bool) -> str:
    """Return the nodes. If `is_managed`, they convert colour and end in the script's working space.

    Otherwise the plate is linear and stays in its own primaries, whatever the script's config is.
    """
    steps, spaces = steps_of(result), result.spaces
    width, height = plate.size
    shape: Knobs = {"format": f"{width} {height} 0 0 {width} {height} {plate.pixel_aspect:g}"}
    rows = list(enumerate(steps, 1))
    nodes = [node for row, step in reversed(rows) for node in _pass_nodes(step, shape, row)]
    colour: Knobs = {"colorspace": spaces.plate} if is_managed else {"raw": True}
    nodes.append(_node("Read", "plate", 0, 0, _read_knobs(plate.clip) | shape | colour))
    if is_managed:
        nodes.append(_conversion("to_passes", 0.6, _SCRIPT_SPACE, spaces.working))
    for row, step in rows:
        nodes.append(_node("Merge2", step.name(), 0, row + 0.6, {"inputs": 2} | merge_knobs(step)))
    if is_managed:
        nodes.append(_conversion("from_passes", len(rows) + 1, spaces.working, _SCRIPT_SPACE))
    return "".join(nodes)


def _pass_nodes(step: TreeStep, shape: Knobs, row: int) -> Iterator[str]:
    def read(clip: TreeClip, name: str, left: int) -> str:
        return _node("Read", f"{name}_pass", left, row, _read_knobs(clip) | shape | {"raw": True})

    yield read(step.clip, step.name(), 1)
    if step.ungraded:
        yield read(step.ungraded, step.name("ungraded"), 2)
        knobs = {"inputs": 2, "channels": "rgba", "which": 1, "label": as_html(step.title("grade"))}
        yield _node("Dissolve", step.name("grade"), 1, row + 0.6, knobs)


def _read_knobs(clip: TreeClip) -> Knobs:
    files, numbers = clip.files, clip.numbers
    if isinstance(files, str):
        # Nuke counts a movie's frames from 1.
        path, shift = without_patterns(files), 1
    else:
        start, end = map(without_patterns, (f"{files.folder}/{files.prefix}", files.suffix))
        path, shift = f"{start}%0{max(files.padding, 1)}d{end}", 0
    knobs: Knobs = {"inputs": 0, "file": escape_tcl(path)}
    if numbers is None:
        return knobs
    first, last = numbers[0] + shift, numbers[-1] + shift
    knobs |= {"first": first, "last": last, "origfirst": first, "origlast": last, "origset": True}
    timing = {"frame_mode": "start at", "frame": clip.frames[0]}
    return knobs if first == clip.frames[0] else knobs | timing


def _conversion(name: str, row: float, source: str | None, target: str | None) -> str:
    knobs: Knobs = {"in_colorspace": source, "out_colorspace": target}
    return _node("OCIOColorSpace", name, 0, row, knobs)


def _node(kind: str, name: str, left: int, row: float, knobs: Knobs) -> str:
    place = {"name": f"mvoc_{name}", "xpos": -left * _STEP_X, "ypos": round(row * _STEP_Y)}
    lines = "".join(f" {knob} {_value(value)}\n" for knob, value in (knobs | place).items())
    return f"{kind} {{\n{lines}}}\n"


def _value(value: object) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    return value if value.isascii() and value.isidentifier() else quoted(value)
