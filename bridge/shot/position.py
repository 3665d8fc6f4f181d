"""Where a shot sits in its timeline, and what its result takes over from the plate's clip."""

from typing import Annotated, Any

from pydantic import Field

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.value import Value, stored_as


class TimelinePosition(Value):
    # How many frames into the timeline the cut starts.
    start: Annotated[int, stored_as("position")]
    # The shot's frames, less its handles.
    cut: FrameRange
    # The lowest track of titles or cutaways that a result on top would hide.
    below_track: int | None = None
    # As OTIO text: the transitions at its ends, and the effects that frame it.
    head: str | None = None
    tail: str | None = None
    effects: tuple[str, ...] = ()
    cdl: dict[str, Any] = Field(default_factory=dict)
