"""Builds the self-test's shot in a Group of its own, which leaves no trace in the script."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nuke

from ...host import ComposeError, Result, Selection
from ...self_test import KnownShot
from . import inputs, script, tree
from .baking import NodeBaker
from .host import NukeHost
from .text import without_tcl

# Not the files' numbers, so that a slip between the two shows.
_START = 11


class _StagedHost(NukeHost):
    def place(self, result: Result, selection: Selection) -> NodeBaker:
        if not script.exists(self._node):
            raise ComposeError("its Group was deleted before it had finished.")
        with script.unrecorded():
            return self._add(result)


@contextmanager
def stage(shot: KnownShot) -> Iterator[NukeHost]:
    with script.unrecorded(), nuke.root():
        group = script.make("Group", label="mvoc self-test")
    try:
        with script.unrecorded(), script.full_size(), group:
            node = _load_toolset(group)
            _connect(node, shot)
        yield _StagedHost(node)
    finally:
        if script.exists(group):
            with script.unrecorded():
                nuke.delete(group)


def _load_toolset(group: Any) -> Any:
    """The very node that the artist gets."""
    toolset = Path(__file__).parents[3] / "ToolSets" / "mvoc.nk"
    nuke.loadToolset(toolset.as_posix())
    for node in group.nodes():
        if node.knob("key_frames") is not None:
            return node
    raise ComposeError(f"{toolset} gave no mvoc node with knobs. Run `mvoc install nuke` again.")


def _connect(node: Any, shot: KnownShot) -> None:
    plate, plain, moved = (
        tree.pass_read(files, shot.used, _START) for files in (shot.plate, shot.plain, shot.moved)
    )
    # Nuke's other way to slip a Read, as the self-test should try both.
    plain["frame_mode"].setValue("offset")
    plain["frame"].setValue(str(shot.used[0] - _START))
    key = script.make("Read", raw=True)
    script.set_file(key, shot.key)
    node.setInput(inputs.PLATE, plate)
    node.setInput(inputs.KEY, key)
    node.setInput(inputs.element_input(1), plain)
    shifted = script.make("Transform", moved, translate=[shot.shift, 0])
    node.setInput(inputs.element_input(2), shifted)
    node["key_frames"].setValue(str(_START + shot.used.index(shot.key_number)))
    node["results"].setValue(without_tcl(shot.folder.as_posix()))
