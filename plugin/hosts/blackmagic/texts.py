"""Settings as lines of text, such as `method = paste`.

The artist can edit such a text by hand in the free Resolve, where scripts cannot open windows.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...host import ComposeError
from ...installation import Control

# This maps each setting's name to its value as typed.
Texts = dict[str, str]
_BOOLEANS = {"on": True, "true": True, "off": False, "false": False}


def text_control(name: str, label: str, tooltip: str) -> Control:
    return Control(name, label, tooltip, advanced=False, kind="text", default="")


def read_lines(note: str) -> Texts:
    lines = (line.partition("=") for line in note.splitlines() if line.strip())
    return {"_".join(name.lower().split()): text.strip() for name, _, text in lines}


def as_lines(controls: Sequence[Control], texts: Texts) -> str:
    """Spell the settings, omitting advanced settings that have their default."""
    lines = []
    for control in controls:
        text = " ".join(texts.get(control.name, "").splitlines()) or as_text(control.default)
        if not control.advanced or text != as_text(control.default):
            lines.append(f"{control.name} = {text}")
    return "\n".join(lines)


def parse_values(controls: Sequence[Control], texts: Texts, place: str) -> dict[str, Any]:
    """Return every control's value. `place` tells the artist where the text is."""
    if unknown := sorted(set(texts) - {control.name for control in controls}):
        raise ComposeError(f"there is no setting '{unknown[0]}'. Correct {place}.")
    return {control.name: _value(control, texts.get(control.name, "")) for control in controls}


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value)


def _value(control: Control, text: str) -> Any:
    if not text or control.kind == "text":
        return text or control.default
    if control.kind in ("choice", "bool"):
        options = {each.lower(): each for each in control.choices} or _BOOLEANS
        if text.lower() not in options:
            raise ComposeError(f"{control.label} '{text}' must be one of {', '.join(options)}.")
        return options[text.lower()]
    try:
        return int(text) if control.kind == "int" else float(text)
    except ValueError:
        kind = "whole number" if control.kind == "int" else "number"
        raise ComposeError(f"{control.label} '{text}' must be a {kind}.") from None
