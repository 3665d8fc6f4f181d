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
from .edit import TimelineRef, require, timelines_of

MARKER = "mvoc settings"
_FOLDER_TIP = "The folder for results. Each shot gets a subfolder."
FOLDER = Control("folder", "results folder", _FOLDER_TIP, advanced=False, kind="text", default="")
_BOOLEANS = {"on": True, "true": True, "off": False, "false": False}


class MarkerSettings(NamedTuple):
    folder: Path
    values: dict[str, Any]


def controls() -> list[Control]:
    return [FOLDER, *installation.controls()]


def read(ref: TimelineRef) -> dict[str, str]:
    """Return each setting's text. If this timeline has no marker, use another timeline's."""
    notes = (
        marker["note"]
        for timeline in [ref.timeline, *timelines_of(ref.project)]
        for _, marker in _markers(timeline)
    )
    lines = (line.partition("=") for line in next(notes, "").splitlines() if line.strip())
    texts = {"_".join(name.lower().split()): text.strip() for name, _, text in lines}
    return {**texts, FOLDER.name: texts.get(FOLDER.name) or str(_default_folder(ref))}


def parse(texts: dict[str, str]) -> MarkerSettings:
    known = {control.name: control for control in controls()}
    if unknown := sorted(set(texts) - set(known)):
        raise ComposeError(f"there is no setting '{unknown[0]}'. Correct the marker '{MARKER}'.")
    values = {name: _value(control, texts.get(name, "")) for name, control in known.items()}
    folder = Path(values.pop(FOLDER.name)).expanduser()
    if not folder.is_absolute():
        raise ComposeError(f"the results folder '{folder}' must be a full path.")
    return MarkerSettings(folder, values)


def write(ref: TimelineRef, texts: dict[str, str]) -> None:
    """Save the settings in a new marker, omitting advanced settings that have their default."""
    lines = []
    for control in controls():
        text = " ".join(texts.get(control.name, "").splitlines()) or as_text(control.default)
        if not control.advanced or text != as_text(control.default):
            lines.append(f"{control.name} = {text}")
    with ref.opened() as timeline:
        old, taken = list(_markers(timeline)), timeline.GetMarkers() or {}
        # Add the new marker before deleting the old one, so that a failure loses no settings.
        # A frame can hold only one marker, so use the first free frame.
        frame = next(frame for frame in count() if frame not in taken)
        require(timeline.AddMarker(frame, "Cream", MARKER, "\n".join(lines), 1, ""), "add a marker")
        for frame, _ in old:
            timeline.DeleteMarkerAtFrame(frame)


def has_marker(ref: TimelineRef) -> bool:
    return any(_markers(ref.timeline))


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value)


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
        options = {each.lower(): each for each in control.choices} or _BOOLEANS
        if text.lower() not in options:
            raise ComposeError(f"{control.label} '{text}' must be one of {', '.join(options)}.")
        return options[text.lower()]
    try:
        return int(text) if control.kind == "int" else float(text)
    except ValueError:
        kind = "whole number" if control.kind == "int" else "number"
        raise ComposeError(f"{control.label} '{text}' must be a {kind}.") from None
