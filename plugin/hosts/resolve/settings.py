"""Stores mvoc's settings in the note of a Resolve timeline marker.

A Resolve project has no storage for a script's data. A marker is saved with the project, and can be
edited by hand in the free edition, where scripts cannot open windows.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ... import installation
from ...host import ComposeError, safe_name
from ...installation import Control
from .edit import TimelineRef, must, timelines_of

MARKER = "mvoc settings"
FOLDER = Control("folder", "results folder", "Each shot gets a folder here.", False, "text", "")
_BOOLEANS = {"on": True, "true": True, "off": False, "false": False}


class MarkerSettings(NamedTuple):
    folder: Path
    values: dict[str, Any]


def controls() -> list[Control]:
    return [FOLDER, *installation.controls()]


def read(ref: TimelineRef) -> dict[str, str]:
    """Return the settings as text, from this timeline's marker or else the project's first one."""
    notes = (
        marker["note"]
        for timeline in [ref.timeline, *timelines_of(ref.project)]
        for _, marker in _markers(timeline)
    )
    lines = (line.partition("=") for line in next(notes, "").splitlines() if line.strip())
    texts = {"_".join(name.lower().split()): text.strip() for name, _, text in lines}
    return {**texts, FOLDER.name: texts.get(FOLDER.name) or str(_default_folder(ref))}


def parse(texts: dict[str, str]) -> MarkerSettings:
    """Validate the settings' texts and convert them to values."""
    known = {control.name: control for control in controls()}
    if unknown := sorted(set(texts) - set(known)):
        raise ComposeError(f"'{unknown[0]}' is no setting. Correct the marker '{MARKER}'.")
    values = {name: _value(control, texts.get(name, "")) for name, control in known.items()}
    folder = Path(values.pop(FOLDER.name)).expanduser()
    if not folder.is_absolute():
        raise ComposeError(f"the results folder '{folder}' must be a full path.")
    return MarkerSettings(folder, values)


def write(ref: TimelineRef, texts: dict[str, str]) -> None:
    """Replace the marker. List an advanced setting only if it differs from its default."""
    lines = []
    for control in controls():
        text = " ".join(texts.get(control.name, "").splitlines()) or as_text(control.default)
        if not control.advanced or text != as_text(control.default):
            lines.append(f"{control.name} = {text}")
    with ref.opened() as timeline:
        old, taken = list(_markers(timeline)), timeline.GetMarkers() or {}
        # Add the new marker first, so a failure loses nothing. A frame can hold only one marker.
        frame = next(frame for frame in count() if frame not in taken)
        must(timeline.AddMarker(frame, "Cream", MARKER, "\n".join(lines), 1, ""), "add a marker")
        for frame, _ in old:
            timeline.DeleteMarkerAtFrame(frame)


def has_marker(ref: TimelineRef) -> bool:
    return any(_markers(ref.timeline))


def as_text(value: Any) -> str:
    return ("off", "on")[value] if isinstance(value, bool) else str(value)


def _markers(timeline: Any) -> Iterator[tuple[int, dict[str, Any]]]:
    markers = (timeline.GetMarkers() or {}).items()
    return ((frame, marker) for frame, marker in markers if marker["name"] == MARKER)


def _default_folder(ref: TimelineRef) -> Path:
    """Return a folder in the first Media Storage location, where Resolve is allowed to render."""
    volumes = ref.resolve.GetMediaStorage().GetMountedVolumeList() or [Path.home()]
    return Path(volumes[0], "mvoc", safe_name(ref.project.GetName()))


def _value(control: Control, text: str) -> Any:
    if not text or control.kind == "text":
        return text or control.default
    if control.kind in ("choice", "bool"):
        options = {each: each for each in control.choices} or _BOOLEANS
        if text.lower() not in options:
            raise ComposeError(f"{control.label} '{text}' must be one of {', '.join(options)}.")
        return options[text.lower()]
    try:
        return int(text) if control.kind == "int" else float(text)
    except ValueError:
        kind = "whole number" if control.kind == "int" else "number"
        raise ComposeError(f"{control.label} '{text}' must be a {kind}.") from None
