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
from ..blackmagic.texts import as_lines, parse_values, read_lines, text_control
from .edit import TimelineRef, require, timelines_of

MARKER = "mvoc settings"
_FOLDER_TIP = "The folder for results. Each shot gets a subfolder."
FOLDER = text_control("folder", "results folder", _FOLDER_TIP)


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
    texts = read_lines(next(notes, ""))
    return {**texts, FOLDER.name: texts.get(FOLDER.name) or str(_default_folder(ref))}


def parse(texts: dict[str, str]) -> MarkerSettings:
    values = parse_values(controls(), texts, f"the marker '{MARKER}'")
    folder = Path(values.pop(FOLDER.name)).expanduser()
    if not folder.is_absolute():
        raise ComposeError(f"the results folder '{folder}' must be a full path.")
    return MarkerSettings(folder, values)


def write(ref: TimelineRef, texts: dict[str, str]) -> None:
    note = as_lines(controls(), texts)
    with ref.opened() as timeline:
        old, taken = list(_markers(timeline)), timeline.GetMarkers() or {}
        # Add the new marker before deleting the old one, so that a failure loses no settings.
        # A frame can hold only one marker, so use the first free frame.
        frame = next(frame for frame in count() if frame not in taken)
        require(timeline.AddMarker(frame, "Cream", MARKER, note, 1, ""), "add a marker")
        for frame, _ in old:
            timeline.DeleteMarkerAtFrame(frame)


def has_marker(ref: TimelineRef) -> bool:
    return any(_markers(ref.timeline))


def _markers(timeline: Any) -> Iterator[tuple[int, dict[str, Any]]]:
    markers = (timeline.GetMarkers() or {}).items()
    return ((frame, marker) for frame, marker in markers if marker["name"] == MARKER)


def _default_folder(ref: TimelineRef) -> Path:
    """Return a folder in the first Media Storage location, where Resolve is allowed to render."""
    volumes = ref.resolve.GetMediaStorage().GetMountedVolumeList() or [Path.home()]
    return Path(volumes[0], "mvoc", safe_name(ref.project.GetName()))
