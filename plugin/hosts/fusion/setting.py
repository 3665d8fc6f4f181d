"""Spells a result's tree as the text of Fusion tools, to paste. It does not need Fusion's API.

That text is one Lua table. Fusion manages no colour, so the tree ends in the plate's own space.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from ...host import Result
from ...tree import TreeClip, TreePlate, TreeStep, steps_of

# These name the tree's first and last tool, after its prefix.
ENTRY, EXIT = "float", "comp"
_STEP_X, _STEP_Y = 110, 50
# These are positions in the menus of ChangeDepth and ChannelBoolean.
_FLOAT32, _UNCHANGED, _OPERATIONS = 4, 4, {"shadow": 6, "light": 1}


class _Lua(NamedTuple):
    """A Lua table with the name of its class before it, as in `Input { Value = 1 }`."""

    kind: str
    entries: Mapping[str, object] | list[object]


def fusion_setting(result: Result, prefix: str, plate: TreePlate | None = None) -> str:
    """Return tools whose names start with `prefix`. With no `plate`, connect one to `ENTRY`."""
    tools, spaces = _Tools(prefix), result.spaces
    source = {"Input": tools.loader("plate", plate.clip, 0)} if plate else {}
    comp = tools.add(ENTRY, "ChangeDepth", 0, source | {"Depth": _FLOAT32})
    comp = tools.convert("to_passes", comp, spaces.config, spaces.plate, spaces.working)
    for step in steps_of(result):
        comp = tools.combine(comp, step)
    comp = tools.convert("from_passes", comp, spaces.config, spaces.working, spaces.plate)
    tools.add(EXIT, "PipeRouter", 0, {"Input": comp})
    table = {"Tools": _Lua("ordered()", tools.by_name), "ActiveTool": f"{prefix}_{EXIT}"}
    return f"{_spelt(table)}\n"


def lua_string(text: str) -> str:
    return '"' + re.sub(r'[\\"\x00-\x1f]', _escaped, text) + '"'


class _Tools:
    """The plate runs from left to right, and the passes join it from above."""

    def __init__(self, prefix: str) -> None:
        self._prefix, self._column = prefix, 0
        self.by_name: dict[str, object] = {}

    def combine(self, below: _Lua, step: TreeStep) -> _Lua:
        above = self.loader(f"{step.name()}_pass", step.clip, 2 if step.ungraded else 1)
        if step.ungraded:
            ungraded = self.loader(f"{step.name('ungraded')}_pass", step.ungraded, 3)
            pictures = {"Background": ungraded, "Foreground": above}
            above = self.add(step.name("grade"), "Dissolve", 1, pictures | {"Mix": 1})
        inputs = {"Background": below, "Foreground": above, "Blend": 1, "Comments": step.title()}
        if step.part == "opacity":
            return self.add(step.name(), "Merge", 0, inputs)
        arithmetic = {"Operation": _OPERATIONS[step.part], "ToAlpha": _UNCHANGED}
        return self.add(step.name(), "ChannelBoolean", 0, inputs | arithmetic)

    def convert(self, name: str, picture: _Lua, config: str, *spaces: str | None) -> _Lua:
        if spaces[0] == spaces[1]:
            return picture
        source, target = (_Lua("FuID", [space]) for space in spaces)
        inputs = {"OCIOConfig": config, "SourceSpace": source, "OutputSpace": target}
        return self.add(name, "OCIOColorSpace", 0, {"Input": picture, **inputs})

    def loader(self, name: str, clip: TreeClip, row: int) -> _Lua:
        fields, inputs = _clip_fields(clip), {}
        if str(fields["Filename"]).lower().endswith(".exr"):
            fields["FormatID"] = "OpenEXRFormat"
            for channel in ("Red", "Green", "Blue", "Alpha"):
                inputs[f"Clip1.OpenEXRFormat.{channel}Name"] = _Lua("FuID", [channel[0]])
        return self.add(name, "Loader", row, inputs, Clips=[_Lua("Clip", fields)])

    def add(
        self, name: str, kind: str, row: int, inputs: Mapping[str, object], **fields: object
    ) -> _Lua:
        """Add a tool `row` rows above the plate's. Return the input that connects to it."""
        name, info = f"{self._prefix}_{name}", "PipeRouter" if kind == "PipeRouter" else "Operator"
        place = _Lua(f"{info}Info", {"Pos": [self._column * _STEP_X, -row * _STEP_Y]})
        wired = {each: _as_input(value) for each, value in inputs.items()}
        self.by_name[name] = _Lua(
            kind, fields | {"NameSet": True, "Inputs": wired, "ViewInfo": place}
        )
        self._column += row == 0
        return _Lua("Input", {"SourceOp": name, "Source": "Output"})


def _clip_fields(clip: TreeClip) -> dict[str, object]:
    """Describe a clip. Its trim counts from the file `StartFrame`, and is from 0 in a movie."""
    files, numbers, frames = clip
    if numbers is None:
        path, start, trim = str(files), -1, range(1)
    elif isinstance(files, str):
        path, start, trim = files, -1, numbers
    else:
        path, start, trim = files.file(numbers[0]), numbers[0], range(len(numbers))
    source = {"ID": "Clip1", "Filename": path, "StartFrame": start, "Length": trim.stop}
    used = {"LengthSetManually": True, "TrimIn": trim[0], "TrimOut": trim[-1]}
    held = {"ExtendFirst": 0, "ExtendLast": len(frames) - len(trim), "Loop": 0}
    return {**source, **used, **held, "GlobalStart": frames[0], "GlobalEnd": frames[-1]}


def _as_input(value: object) -> object:
    is_wire = isinstance(value, _Lua) and value.kind == "Input"
    return value if is_wire else _Lua("Input", {"Value": value})


def _spelt(value: object, indent: str = "") -> str:
    if isinstance(value, _Lua):
        return f"{value.kind} {_spelt(value.entries, indent)}"
    if not isinstance(value, (dict, list)):
        return lua_string(value) if isinstance(value, str) else str(value).lower()
    inner = indent + "\t"
    if isinstance(value, list):
        entries = [_spelt(each, inner) for each in value]
    else:
        entries = [f"{_key(name)} = {_spelt(each, inner)}" for name, each in value.items()]
    if len(entries) <= 2 and not any("\n" in entry for entry in entries):
        return f"{{ {', '.join(entries)} }}"
    return "{\n" + "".join(f"{inner}{entry},\n" for entry in entries) + indent + "}"


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else f"[{lua_string(name)}]"


def _escaped(found: re.Match[str]) -> str:
    return f"\\{found[0]}" if found[0] in '\\"' else f"\\{ord(found[0]):03d}"
