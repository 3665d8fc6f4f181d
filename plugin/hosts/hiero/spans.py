"""Frame ranges of Hiero's items. Frames count from 0, whatever the sequence's start timecode."""

from __future__ import annotations

from typing import Any

from ...host import overlap


def frames_of(item: Any) -> range:
    """Return the frames of a track item, effect or transition. Hiero's out points are inclusive."""
    return range(item.timelineIn(), item.timelineOut() + 1)


def showing(items: Any, frames: range) -> list[Any]:
    """Return the items that are enabled and overlap `frames`."""
    return [item for item in items if overlap(frames_of(item), frames) and item.isEnabled()]
