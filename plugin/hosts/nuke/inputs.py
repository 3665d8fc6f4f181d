"""The mvoc node's inputs, in the order that `ToolSets/mvoc.nk` gives them."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...host import ComposeError
from . import script

PLATE, KEY, HOLDOUT = range(3)
SLOTS = range(1, 5)


class Element(NamedTuple):
    slot: int
    picture: Any
    matte: Any


def element_input(slot: int) -> int:
    """Its matte's is the next."""
    return HOLDOUT + 2 * slot - 1


def plate(node: Any) -> Any:
    if node.input(PLATE) is None:
        raise ComposeError("connect the background to the plate input.")
    return node.input(PLATE)


def elements(node: Any) -> list[Element]:
    """Back to front."""
    pairs = _pairs(node)
    for each in pairs:
        if each.picture is None and each.matte is not None:
            raise ComposeError(f"matte{each.slot} has no element. Connect element{each.slot}.")
        if each.picture is not None and each.matte is None and not script.has_alpha(each.picture):
            raise ComposeError(f"{each.picture.name()} has no alpha. Connect matte{each.slot}.")
    connected = [each for each in pairs if each.picture is not None]
    if not connected:
        raise ComposeError("connect what is to be inserted to the element1 input.")
    return connected


def connect_selected(node: Any) -> None:
    """A node with no element takes the selected nodes, from left to right: plate, then elements."""
    if any(each.picture is not None for each in _pairs(node)):
        return
    taken = [node, *(node.input(index) for index in range(node.inputs()))]
    selected = [
        each
        for each in node.parent().selectedNodes()
        if each not in taken and each.maxOutputs() and node.canSetInput(PLATE, each)
    ]
    free = [index for index in (PLATE, *map(element_input, SLOTS)) if node.input(index) is None]
    if selected:
        with script.undo_step("mvoc: connect"):
            for index, source in zip(free, sorted(selected, key=lambda each: each.xpos())):
                node.setInput(index, source)


def _pairs(node: Any) -> list[Element]:
    return [
        Element(slot, node.input(element_input(slot)), node.input(element_input(slot) + 1))
        for slot in SLOTS
    ]
