"""Tells whether two ranges of file numbers count the same frames, or meet only by chance."""

from typing import Literal

from mvoc.bridge.base.frames import DEFAULT_FIRST_FRAME, FrameRange

# Footage that is numbered for one shot begins within this many frames of the shot's first frame.
_LONGEST_HANDLE_FRAMES = 100

Alignment = Literal["by number", "from the start", "unclear"]


def alignment(layer: FrameRange, base: FrameRange, base_is_movie: bool = False) -> Alignment:
    """Return how a sequence's numbers line up with `base`, which is its plate's or element's."""
    shared = layer.overlap(base)
    if shared is None or (base_is_movie and _counts_files(layer)):
        return "from the start"
    shift, same_length = layer.first - base.first, layer.count == base.count
    is_mixed = _counts_files(layer) != _counts_files(base)
    # One range counts from 0 or 1, and is long enough to reach the other, which counts from 1001.
    reaches_1001 = is_mixed and not _is_far(max(layer.first, base.first) - DEFAULT_FIRST_FRAME)
    if same_length and (reaches_1001 or (_counts_files(layer) and _counts_files(base))):
        return "from the start"
    barely_meet = 2 * shared.count < min(layer.count, base.count)
    is_unclear = (
        reaches_1001
        or (same_length and (is_mixed or barely_meet or _is_far(shift)))
        or (is_mixed and barely_meet)
        or (base_is_movie and shift < 0 and _is_far(shift))
    )
    return "unclear" if is_unclear else "by number"


def _counts_files(numbers: FrameRange) -> bool:
    """Return whether the numbers begin where programs begin to count any export."""
    return numbers.first in (0, 1)


def _is_far(shift: int) -> bool:
    return abs(shift) > _LONGEST_HANDLE_FRAMES
