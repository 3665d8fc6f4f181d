"""Helpers for the open Nuke script: creating nodes, and controlling undo and proxy mode."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import nuke

from ...host import ComposeError
from ...tcl import escape_tcl


def program_folder() -> str:
    return str(Path(nuke.EXE_PATH).parent)


def make(kind: str, *inputs: Any, **values: Any) -> Any:
    """Create a node in the current group without selecting it, which `nuke.createNode` would do."""
    node = getattr(nuke.nodes, kind)()
    for index, source in enumerate(inputs):
        node.setInput(index, source)
    return set_knobs(node, **values)


def set_knobs(node: Any, **values: Any) -> Any:
    for name, value in values.items():
        node[name].setValue(value)
    return node


def set_file(node: Any, path: str) -> None:
    """Set the node's file knob, and check that Nuke does not evaluate it to another folder."""
    node["file"].setValue(escape_tcl(path))
    if Path(nuke.filename(node) or "").parent != Path(path).parent:
        raise ComposeError(f"{path}: Nuke misreads this path. Choose another results folder.")


def absolute(path: str) -> str:
    """Resolve a path as Nuke does: from the project directory, or else the working directory."""
    return Path(nuke.root()["project_directory"].evaluate() or "", path).absolute().as_posix()


def exists(node: Any) -> bool:
    """Return whether the node is still in the open script, even if it has been renamed."""
    try:
        return bool(nuke.toNode(f"root.{node.fullName()}") == node)
    except ValueError:
        return False


def output_of(group: Any) -> Any:
    return next((node for node in group.nodes() if node.Class() == "Output"), None)


def has_alpha(node: Any) -> bool:
    return "rgba.alpha" in node.channels()


@contextmanager
def undo_step(name: str) -> Iterator[None]:
    """Record the block as one undo step, and roll it back if it raises."""
    with _recording(True):
        nuke.Undo.begin(name)
        try:
            yield
        except BaseException:
            nuke.Undo.cancel()
            raise
        nuke.Undo.end()


@contextmanager
def without_undo() -> Iterator[None]:
    """Keep the block's changes out of the undo history and the script's modified flag."""
    root = nuke.root()
    modified = root.modified()
    with _recording(False):
        try:
            yield
        finally:
            root.setModified(modified)


@contextmanager
def full_size() -> Iterator[None]:
    """Switch proxy mode off for the block, as it makes Reads and Writes use proxy files."""
    root = nuke.root()
    if not root.proxy():
        yield
        return
    with without_undo():
        root.setProxy(False)
    try:
        yield
    finally:
        with without_undo():
            root.setProxy(True)


@contextmanager
def _recording(wanted: bool) -> Iterator[None]:
    """Switch undo recording on or off for the block, unless it is in that state already."""
    # Nuke counts calls to `enable` and `disable`, so each call must be undone exactly once.
    switch = {True: nuke.Undo.enable, False: nuke.Undo.disable}
    with ExitStack() as restore:
        if nuke.Undo.disabled() == wanted:
            switch[wanted]()
            restore.callback(switch[not wanted])
        yield
