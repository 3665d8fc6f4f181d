"""The open script: making nodes in it, and changing it with or without an undo step."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nuke

from ...host import ComposeError
from .text import without_tcl


def home() -> str:
    return str(Path(nuke.EXE_PATH).parent)


def make(kind: str, *inputs: Any, **values: Any) -> Any:
    """A node in the current group. Unlike `createNode`, it leaves the selection alone."""
    node = getattr(nuke.nodes, kind)()
    for index, source in enumerate(inputs):
        node.setInput(index, source)
    for name, value in values.items():
        node[name].setValue(value)
    return node


def set_file(node: Any, path: str) -> None:
    """Read back, since a path that Nuke took for an expression would lead somewhere else."""
    node["file"].setValue(without_tcl(path))
    if Path(nuke.filename(node) or "").parent != Path(path).parent:
        raise ComposeError(f"{path}: Nuke cannot spell this path. Choose another results folder.")


def absolute(path: str) -> str:
    """Nuke takes a relative path from the project directory, or else from where it was started."""
    return Path(nuke.root()["project_directory"].evaluate() or "", path).absolute().as_posix()


def exists(node: Any) -> bool:
    """It does not once it is deleted or its script is closed, but still does under a new name."""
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
    """All of it, or on a fault none of it."""
    with _recording(True):
        nuke.Undo.begin(name)
        try:
            yield
        except BaseException:
            nuke.Undo.cancel()
            raise
        nuke.Undo.end()


@contextmanager
def unrecorded() -> Iterator[None]:
    """For changes that are not the artist's: they are no undo step, and no reason to save."""
    root = nuke.root()
    modified = root.modified()
    with _recording(False):
        try:
            yield
        finally:
            root.setModified(modified)


@contextmanager
def full_size() -> Iterator[None]:
    """In proxy mode, Reads name their proxy files and Writes render small."""
    root = nuke.root()
    if not root.proxy():
        yield
        return
    with unrecorded():
        root.setProxy(False)
    try:
        yield
    finally:
        with unrecorded():
            root.setProxy(True)


@contextmanager
def _recording(wanted: bool) -> Iterator[None]:
    """Nuke counts its switches, and has recording off in some callbacks already."""
    if nuke.Undo.disabled() != wanted:
        yield
        return
    there, back = nuke.Undo.enable, nuke.Undo.disable
    if not wanted:
        there, back = back, there
    there()
    try:
        yield
    finally:
        back()
