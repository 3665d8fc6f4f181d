"""Settings live in the note of a timeline marker.

A project has no place for a script's data. A marker is saved with it, and can be edited by hand
in the free edition, where scripts have no windows.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ... import installation
from ...host import ComposeError, safe_name
from ...installation import Control
from .edit import Edit, must, timelines_of

MARKER = "mvoc settings"
FOLDER = Control("folder", "results folder", "Each shot gets a folder here.", False, "text", "")
_SWITCHES = {"on": True, "true": True, "off": False, "false": False}


class Choices(NamedTuple):
    folder: Path
    values: dict[str, Any]


def controls() -> list[Control]:
    return [FOLDER, *installation.controls()]


def read(edit: Edit) -> dict[str, str]:
    """As written. A timeline with no marker goes by the first in the project that has one."""
    notes = (
        marker["note"]
        for timeline in [edit.timeline, *timelines_of(edit.project)]
        for _, marker in _markers(timeline)
    )
    lines = (line.partition("=") for line in next(notes, "").splitlines() if line.strip())
    texts = {"_".join(name.lower().split()): text.strip() for name, _, text in lines}
    return {**texts, FOLDER.name: texts.get(FOLDER.name) or str(_usual_folder(edit))}


def understood(texts: dict[str, str]) -> Choices:
    known = {control.name: control for control in controls()}
    if unknown := sorted(set(texts) - set(known)):
        raise ComposeError(f"'{unknown[0]}' is no setting. Correct the marker '{MARKER}'.")
    values = {name: _value(control, texts.get(name, "")) for name, control in known.items()}
    folder = Path(values.pop(FOLDER.name)).expanduser()
    if not folder.is_absolute():
        raise ComposeError(f"the results folder '{folder}' must be a full path.")
    return Choices(folder, values)


def write(edit: Edit, texts: dict[str, str]) -> None:
    """Advanced settings are listed only where they are off their defaults."""
    lines = []
    for control in controls():
        text = " ".join(texts.get(control.name, "").splitlines()) or spelled(control.default)
        if not control.advanced or text != spelled(control.default):
            lines.append(f"{control.name} = {text}")
    with edit.opened() as timeline:
        old, taken = list(_markers(timeline)), timeline.GetMarkers() or {}
        # The new one first, so that a refusal loses nothing. A frame holds only one.
        frame = next(frame for frame in count() if frame not in taken)
        must(timeline.AddMarker(frame, "Cream", MARKER, "\n".join(lines), 1, ""), "add a marker")
        for frame, _ in old:
            timeline.DeleteMarkerAtFrame(frame)


def has_marker(edit: Edit) -> bool:
    return any(_markers(edit.timeline))


def spelled(value: Any) -> str:
    return ("off", "on")[value] if isinstance(value, bool) else str(value)


def _markers(timeline: Any) -> Iterator[tuple[int, dict[str, Any]]]:
    markers = (timeline.GetMarkers() or {}).items()
    return ((frame, marker) for frame, marker in markers if marker["name"] == MARKER)


def _usual_folder(edit: Edit) -> Path:
    """Beside Resolve's own cache, where it is sure to be allowed to render."""
    volumes = edit.resolve.GetMediaStorage().GetMountedVolumeList() or [Path.home()]
    return Path(volumes[0], "mvoc", safe_name(edit.project.GetName()))


def _value(control: Control, text: str) -> Any:
    if not text or control.kind == "text":
        return text or control.default
    if control.kind in ("choice", "bool"):
        options = {each: each for each in control.choices} or _SWITCHES
        if text.lower() not in options:
            raise ComposeError(f"{control.label} '{text}' must be one of {', '.join(options)}.")
        return options[text.lower()]
    try:
        return int(text) if control.kind == "int" else float(text)
    except ValueError:
        kind = "whole number" if control.kind == "int" else "number"
        raise ComposeError(f"{control.label} '{text}' must be a {kind}.") from None
