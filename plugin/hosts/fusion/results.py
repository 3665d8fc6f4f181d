"""Pastes a result's tree into a Fusion comp, in the place of the version before it."""

from __future__ import annotations

import re
import time
from pathlib import Path
from typing import Any

from ...host import ComposeError, Result
from ...tree import steps_of
from . import tools
from .setting import ENTRY, EXIT, fusion_setting, lua_string

_PASTE_TIMEOUT_S = 20
_LAST_TOOL = re.compile(rf"mvoc_result_v(\d+)_{EXIT}")


def place(comp: Any, result: Result, plate: Any) -> str:
    """Add the tree, and return the name of its last tool."""
    if not (result.spaces.plate and result.spaces.working):
        raise ComposeError("Fusion's OCIO config lacks the plate's space. Set the colour space.")
    found = (_LAST_TOOL.fullmatch(tool.Name) for tool in tools.all_tools(comp))
    latest = max((int(match[1]) for match in found if match), default=0)
    earlier, prefix = _prefix(latest), _prefix(max(int(result.version[1:]), latest + 1))
    with tools.undo_step(comp, f"mvoc {result.version}"):
        last = _paste(comp, fusion_setting(result, prefix), Path(result.folder), f"{prefix}_{EXIT}")
        tools.find(comp, f"{prefix}_{ENTRY}").ConnectInput("Input", plate)
        _copy_mixes(comp, result, earlier, prefix)
        for each in _inputs_to_feed(comp, comp.FindTool(f"{earlier}_{EXIT}")):
            each.ConnectTo(last.FindMainOutput(1))
    return str(last.Name)


def _prefix(version: int) -> str:
    return f"mvoc_result_v{version:03d}"


def _paste(comp: Any, text: str, version: Path, last: str) -> Any:
    """Paste through Lua, as Python's tables lose their order. Lua runs beside this script."""
    path = version.with_name(f"{version.name}.setting")
    path.write_text(text, encoding="utf-8")
    comp.SetActiveTool(None)
    comp.Execute(f"comp:Paste(bmd.readfile({lua_string(path.as_posix())}))")
    deadline = time.monotonic() + _PASTE_TIMEOUT_S
    while (tool := comp.FindTool(last)) is None:
        if time.monotonic() > deadline:
            raise ComposeError(f"Fusion did not paste {path}. Drag that file into the comp.")
        time.sleep(0.05)
    return tool


def _copy_mixes(comp: Any, result: Result, earlier: str, prefix: str) -> None:
    for step in steps_of(result):
        for name, mix in ((step.name(), "Blend"), (step.name("grade"), "Mix")):
            old, new = (comp.FindTool(f"{each}_{name}") for each in (earlier, prefix))
            if old and new and (curve := getattr(old, mix).GetConnectedOutput()):
                getattr(new, mix).ConnectTo(curve)
            elif old and new:
                new.SetInput(mix, old.GetInput(mix))


def _inputs_to_feed(comp: Any, earlier: Any) -> list[Any]:
    """Return what the earlier version feeds. The first version feeds Resolve's MediaOut."""
    if earlier:
        return list((earlier.FindMainOutput(1).GetConnectedInputs() or {}).values())
    outputs = (tool for tool in tools.all_tools(comp) if tools.kind_of(tool) == "MediaOut")
    return [tool.FindMainInput(1) for tool in outputs][:1]
