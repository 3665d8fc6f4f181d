"""Reads and connects the mvoc node's inputs, which are numbered as in `ToolSets/mvoc.nk`."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...host import ComposeError
from . import script

PLATE, KEY, HOLDOUT = range(3)
SLOTS = range(1, 5)
# The depth input follows the elements and their mattes.
DEPTH = 11


class ElementInput(NamedTuple):
    slot: int
    picture: Any
    matte: Any


def element_input(slot: int) -> int:
    """Return the index of the input `element<slot>`. That element's matte is the next input."""
    return HOLDOUT + 2 * slot - 1


def plate(node: Any) -> Any:
    if node.input(PLATE) is None:
        raise ComposeError("connect the background to the plate input.")
    return node.input(PLATE)


def elements(node: Any) -> list[ElementInput]:
    """Return the connected elements, back to front. Refuse one with neither alpha nor matte."""
    slots = _slots(node)
    for each in slots:
        if each.picture is None and each.matte is not None:
            raise ComposeError(f"matte{each.slot} has no element. Connect element{each.slot}.")
        if each.picture is not None and each.matte is None and not script.has_alpha(each.picture):
            raise ComposeError(f"{each.picture.name()} has no alpha. Connect matte{each.slot}.")
    connected = [each for each in slots if each.picture is not None]
    if not connected:
        raise ComposeError("connect what is to be inserted to the element1 input.")
    return connected


def connect_selected(node: Any) -> None:
    """If no element is connected, connect the selected nodes from left to right, plate first."""
    if any(each.picture is not None for each in _slots(node)):
        return
    taken = [node, *(node.input(index) for index in range(node.inputs()))]
    unused = [each for each in node.parent().selectedNodes() if each not in taken]
    selected = [each for each in unused if each.maxOutputs() and node.canSetInput(PLATE, each)]
    free = [index for index in (PLATE, *map(element_input, SLOTS)) if node.input(index) is None]
    if selected:
        with script.undo_step("mvoc: connect"):
            for index, source in zip(free, sorted(selected, key=lambda each: each.xpos())):
                node.setInput(index, source)


def _slots(node: Any) -> list[ElementInput]:
    numbers = {slot: element_input(slot) for slot in SLOTS}
    return [ElementInput(slot, node.input(n), node.input(n + 1)) for slot, n in numbers.items()]
