"""Where things lie on the timeline. Positions count from 0, whatever the start timecode."""

from __future__ import annotations

from typing import Any


def frames_of(item: Any) -> range:
    """Of a track item, an effect or a transition. Hiero's outs are inclusive."""
    return range(item.timelineIn(), item.timelineOut() + 1)


def shared(item: Any, frames: range) -> range:
    own = frames_of(item)
    return range(max(own.start, frames.start), min(own.stop, frames.stop))


def showing(items: Any, frames: range) -> list[Any]:
    """Those that are switched on, and lie on any of the frames."""
    return [item for item in items if shared(item, frames) and item.isEnabled()]
