"""Creates and reads the mvoc node's knobs. Nuke saves them in the script, as user knobs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import nuke

from ... import installation
from ...compose import label_of
from ...host import ComposeError
from ...installation import Control
from ...tcl import as_html
from . import inputs, script

MIXES = ("shadow", "light", "grade", "opacity")
# Settings get a prefix to avoid clashing with a Group's own knobs, such as `window`.
_SETTING = "mvoc_{}"
_TOOLTIPS = {
    "key_this_frame": "Use the key input's picture on this frame as a key.",
    "preview_this_frame": "Compose only this frame.",
    "compose": "Render the next version of the whole shot.",
    "submit_to_farm": "Have the farm render the next version.",
    "load_results": "Add the version that the farm or the panel has made.",
    "open_panel": "Make keys and compare versions in mvoc's own window.",
    "cancel": "Stop the running command without adding a result.",
    "self_test": "Check the plugin on a small known shot. It takes a minute.",
}


def add_knobs(node: Any) -> None:
    """Add the knobs and menu choices that the node lacks. The node's `onCreate` calls this."""
    controls = installation.controls()
    for knob in _knobs(controls):
        if node.knob(knob.name()) is None:
            node.addKnob(knob)
    for control in (each for each in controls if each.kind == "choice"):
        menu = node[_SETTING.format(control.name)]
        if added := [each for each in control.choices if each not in menu.values()]:
            menu.setValues([*menu.values(), *added])


def settings(node: Any) -> dict[str, Any]:
    return {each.name: _value(node, each) for each in installation.controls()}


def key_frames(node: Any) -> list[int]:
    text = node["key_frames"].getText()
    try:
        return sorted({int(word) for word in text.replace(",", " ").split()})
    except ValueError:
        raise ComposeError(f"key frames '{text}': write them like 1001 1040.") from None


def chosen_frames(node: Any) -> range | None:
    text = node["shot_frames"].getText().strip()
    ends = re.fullmatch(r"(-?\d+)\s*-\s*(-?\d+)", text)
    frames = ends and range(int(ends[1]), int(ends[2]) + 1)
    if text and not frames:
        raise ComposeError(f"frames '{text}': write them like 1001-1100, or leave them empty.")
    return frames or None


def show(node: Any, text: str) -> None:
    with script.without_undo():
        node["status"].setValue(as_html(text))


def _value(node: Any, control: Control) -> Any:
    knob = node[_SETTING.format(control.name)]
    # Use `getText` for text, since `value` would run the brackets in a prompt as TCL.
    return knob.getText() if control.kind == "text" else knob.value()


def _knobs(controls: list[Control]) -> Iterator[Any]:
    yield nuke.Tab_Knob("mvoc_tab", "mvoc")
    yield _row(nuke.String_Knob("key_frames", "key frames"), "Frames to use as keys: 1001 1040.")
    frames_tip = "The frames to render, such as 1001-1100. If empty, all the plate's frames."
    yield _row(nuke.String_Knob("shot_frames", "frames"), frames_tip)
    results_tip = "The folder for results. If empty, a folder named mvoc beside the script."
    yield _row(nuke.File_Knob("results", "results"), results_tip)
    yield from (_setting(each) for each in controls if not each.advanced)
    yield from _buttons()
    yield _row(nuke.Text_Knob("status", "", " "), "What mvoc did last.")
    yield nuke.Tab_Knob("mix_tab", "mix")
    yield _row(nuke.Int_Knob("shown_version", "version"), "The version shown. 0 shows the plate.")
    yield _row(nuke.Boolean_Knob("show_preview", "show preview"), "Show it on the previewed frame.")
    for slot in inputs.SLOTS:
        yield from (_mix(part, slot) for part in MIXES)
    # Keep this tab last. Nuke can only append knobs, so a newer mvoc's settings end up on it.
    yield nuke.Tab_Knob("advanced_tab", "advanced")
    yield from (_setting(each) for each in controls if each.advanced)


def _row(knob: Any, tooltip: str) -> Any:
    knob.setTooltip(as_html(tooltip))
    knob.setFlag(nuke.STARTLINE)
    return knob


def _buttons() -> Iterator[Any]:
    for name, tooltip in _TOOLTIPS.items():
        command = f"from {__package__} import buttons\nbuttons.press({name!r}, nuke.thisNode())"
        button = _row(nuke.PyScript_Knob(name, label_of(name), command), tooltip)
        if name not in ("key_this_frame", "compose", "open_panel"):
            button.clearFlag(nuke.STARTLINE)
        yield button


def _mix(part: str, slot: int) -> Any:
    knob = nuke.Double_Knob(f"{part}{slot}", f"element{slot} {part}")
    knob.setRange(0, 1)
    knob.setValue(1)
    return _row(knob, f"How much of this element's {part} is kept, in every version.")


def _setting(control: Control) -> Any:
    name = _SETTING.format(control.name)
    if control.kind == "choice":
        knob = nuke.Enumeration_Knob(name, control.label, list(control.choices))
    else:
        numbers = {"int": nuke.Int_Knob, "float": nuke.Double_Knob, "bool": nuke.Boolean_Knob}
        knob = numbers.get(control.kind, nuke.String_Knob)(name, control.label)
    if control.kind == "float":
        knob.setRange(control.lowest, control.highest)
    knob.setValue(control.default)
    knob.setFlag(nuke.NO_ANIMATION)
    return _row(knob, control.tooltip)
