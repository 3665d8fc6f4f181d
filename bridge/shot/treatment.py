"""What an artist does to an element itself, before any key: its edge, focus, side and timing."""

from pydantic import Field

from mvoc.bridge.base.limits import MAX_FRAMES
from mvoc.bridge.base.value import Value

MOST_EDGE_PIXELS, MOST_DEFOCUS_PIXELS = 64, 256


class Treatment(Value):
    """Lengths are in the plate's pixels, whatever the element's scale."""

    choke: float = Field(
        default=0,
        ge=-MOST_EDGE_PIXELS,
        le=MOST_EDGE_PIXELS,
        description="Shrink the element's matte by N pixels. A negative N spreads it.",
    )
    soften: float = Field(
        default=0, ge=0, le=MOST_EDGE_PIXELS, description="Soften its edge by N pixels each way."
    )
    defocus: float = Field(
        default=0, ge=0, le=MOST_DEFOCUS_PIXELS, description="Defocus it by a disc of radius N."
    )
    flop: bool = Field(default=False, description="Mirror its footage from left to right.")
    # The element's clips hold the slip, so that an editor shows it. This only records it.
    slip: int = Field(
        default=0,
        ge=-MAX_FRAMES,
        le=MAX_FRAMES,
        description="Play it and its matte N frames later, or earlier if N is negative.",
    )
