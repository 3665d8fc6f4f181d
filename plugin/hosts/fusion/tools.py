"""Helpers for a Fusion comp: finding, adding and connecting tools, and controlling undo."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...host import ComposeError

# With this position, Fusion places a new tool itself.
_ANYWHERE = -32768


def all_tools(comp: Any) -> list[Any]:
    return list((comp.GetToolList(False) or {}).values())


def kind_of(tool: Any) -> str:
    return str(tool.GetAttrs()["TOOLS_RegID"])


def find(comp: Any, name: str) -> Any:
    tool = comp.FindTool(name)
    if tool is None:
        raise ComposeError(f"{name} was renamed or deleted. Compose again.")
    return tool


def position(comp: Any, tool: Any) -> tuple[float, float]:
    x, y = comp.CurrentFrame.FlowView.GetPosTable(tool).values()
    return x, y


def upstream(tool: Any) -> Any:
    """Return the tool that feeds a tool's main input, or None."""
    main = tool.FindMainInput(1)
    output = main and main.GetConnectedOutput()
    return output.GetTool() if output else None


def add(comp: Any, kind: str, name: str | None = None, file: str | None = None) -> Any:
    """Add a tool that is connected to nothing."""
    # A new tool is otherwise inserted after the active one.
    comp.SetActiveTool(None)
    # Unlocked, the comp asks for a Loader's file. Values set under the lock may not render.
    comp.Lock()
    try:
        tool = comp.AddTool(kind, _ANYWHERE, _ANYWHERE)
    finally:
        comp.Unlock()
    if tool is None:
        raise ComposeError(f"Fusion did not add a {kind}. Close any dialog, and try again.")
    if name:
        tool.SetAttrs({"TOOLS_Name": name})
    if file:
        tool.SetInput("Clip", file)
    return tool


@contextmanager
def undo_step(comp: Any, name: str, is_kept: bool = True) -> Iterator[None]:
    """Record the block as one undo step, or as none. Delete the tools that it adds if it raises."""
    before, is_done = {tool.Name for tool in all_tools(comp)}, False
    comp.StartUndo(name)
    try:
        yield
        is_done = True
    finally:
        for tool in () if is_done else all_tools(comp):
            if tool.Name not in before:
                tool.Delete()
        comp.EndUndo(is_kept and is_done)
