"""Where a shot sits in its timeline, and what its result takes over from the plate's clip."""

from typing import Any

from pydantic import Field

from mvoc.bridge.frames import FrameRange
from mvoc.bridge.value import Value


class Seat(Value):
    # How many frames into the timeline the cut starts.
    position: int
    # The shot's frames, less its handles.
    cut: FrameRange
    # The lowest track of titles or cutaways that a result on top would hide.
    below_track: int | None = None
    # As OTIO text: the transitions at its ends, and the effects that frame it.
    head: str | None = None
    tail: str | None = None
    effects: tuple[str, ...] = ()
    cdl: dict[str, Any] = Field(default_factory=dict)
