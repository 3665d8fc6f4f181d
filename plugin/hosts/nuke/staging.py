"""Builds the self-test's shot in a temporary Group, which leaves no trace in the Nuke script."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import nuke

from ...host import ComposeError, Result
from ...self_test import KnownShot
from ...tcl import escape_tcl
from . import inputs, script, tree
from .host import NukeHost

# The shot's frames differ from its file numbers, so that confusing the two fails the test.
_START = 11


class _StagedHost(NukeHost):
    def _undo_context(self, result: Result) -> AbstractContextManager[None]:
        if not script.exists(self._node):
            raise ComposeError("the self-test's Group was deleted before the test had finished.")
        return script.without_undo()


@contextmanager
def stage(shot: KnownShot) -> Iterator[NukeHost]:
    with script.without_undo(), nuke.root():
        group = script.make("Group", label="mvoc self-test")
    try:
        with script.without_undo(), script.full_size(), group:
            node = _load_toolset(group)
            _connect(node, shot)
        yield _StagedHost(node)
    finally:
        if script.exists(group):
            with script.without_undo():
                nuke.delete(group)


def _load_toolset(group: Any) -> Any:
    """Create the mvoc node from the installed ToolSet, as an artist would."""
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
    # Time one Read with the frame mode `offset` and the others with `start at`, to test both modes.
    script.set_knobs(plain, frame_mode="offset", frame=str(shot.used[0] - _START))
    key = script.make("Read", raw=True)
    script.set_file(key, shot.key)
    node.setInput(inputs.PLATE, plate)
    node.setInput(inputs.KEY, key)
    node.setInput(inputs.element_input(1), plain)
    shifted = script.make("Transform", moved, translate=[shot.shift, 0])
    node.setInput(inputs.element_input(2), shifted)
    node["key_frames"].setValue(str(_START + shot.used.index(shot.key_number)))
    node["results"].setValue(escape_tcl(shot.folder.as_posix()))
