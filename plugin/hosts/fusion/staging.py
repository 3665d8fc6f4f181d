"""Builds the self-test's shot in the open comp, and deletes it again."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...host import ComposeError, HostFootage
from ...self_test import KnownShot
from . import settings, tools
from .host import FusionHost

# The shot's frames differ from its file numbers, so that confusing the two fails the test.
_START = 11


@contextmanager
def stage(comp: Any, resolve: Any, shot: KnownShot) -> Iterator[FusionHost]:
    before = {tool.Name for tool in tools.all_tools(comp)}
    if any(name.lower().startswith("mvoc") and name != settings.NOTE for name in before):
        raise ComposeError("this comp has mvoc's tools. Run the self-test in an empty comp.")
    outputs = [x.FindMainInput(1) for x in tools.all_tools(comp) if tools.kind_of(x) == "MediaOut"]
    wires = [(each, each.GetConnectedOutput()) for each in outputs]
    host = FusionHost(comp, settings.parse(comp, {settings.FOLDER.name: str(shot.folder)}), resolve)
    try:
        build(comp, host, shot)
        yield host
    finally:
        for tool in tools.all_tools(comp):
            if tool.Name not in before:
                tool.Delete()
        for each, output in wires:
            each.ConnectTo(output)


def build(comp: Any, host: FusionHost, shot: KnownShot) -> None:
    host.add_key(HostFootage(shot.key), _START + shot.used.index(shot.key_number))
    plate, plain, moved = (_loader(comp, name, shot) for name in ("plate", "plain", "moved"))
    move = tools.add(comp, "Transform", "move")
    move.ConnectInput("Input", moved)
    move.SetInput("Center", {1: 0.5 + shot.shift / shot.size[0], 2: 0.5})
    flow = comp.CurrentFrame.FlowView
    flow.Select()
    for row, tool in enumerate([plate, plain, move]):
        flow.SetPos(tool, 0, row)
        flow.Select(tool, True)


def _loader(comp: Any, name: str, shot: KnownShot) -> Any:
    loader = tools.add(comp, "Loader", name, getattr(shot, name).file(shot.numbers[0]))
    trim = shot.used.start - shot.numbers.start
    timing = {"ClipTimeStart": trim, "ClipTimeEnd": trim + len(shot.used) - 1, "GlobalIn": _START}
    for each, value in timing.items():
        loader.SetInput(each, value)
    return loader
