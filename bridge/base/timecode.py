"""Frame rates and SMPTE timecode. A semicolon before the frames marks drop-frame."""

import math
import re
from fractions import Fraction

from mvoc.bridge.base.errors import InputError

_TIMECODE = re.compile(r"(\d\d):([0-5]\d):([0-5]\d)([:;.])(\d\d)")
# These constants describe the packed form of SMPTE 12M timecode, which EXR and DPX store.
_DROP_FRAME_BIT = 1 << 6
# Above this rate, the frame digits count pairs of frames. _FIELD_BIT marks the second of a pair.
_FASTEST_UNPAIRED = 30
_FIELD_BIT = 1 << 15
_DIGIT_BITS = 0x3F7F7F3F


def exact_rate(rate: float) -> Fraction:
    """Return the exact rate. Editors round NTSC rates: 23.976 and 23.98 both mean 24000/1001."""
    if not 0 < rate < math.inf:
        raise InputError(f"a clip has the frame rate {rate}. Export the timeline again.")
    ntsc = Fraction(round(rate) * 1000, 1001)
    return ntsc if abs(rate - ntsc) < rate * 3e-4 else Fraction(rate).limit_denominator(1001)


def is_timecode(text: str) -> bool:
    return bool(_TIMECODE.fullmatch(text))


def to_frames(timecode: str, rate: Fraction) -> int:
    """Return the number of frames since midnight."""
    hours, minutes, seconds, frame = map(int, re.findall(r"\d\d", timecode))
    per_second, per_minute, skipped = _frame_counts(timecode, rate)
    minutes += hours * 60
    return minutes * per_minute + minutes // 10 * skipped + seconds * per_second + frame


def _frame_counts(timecode: str, rate: Fraction) -> tuple[int, int, int]:
    """Return the frames per second, the frames per minute, and the numbers skipped per minute."""
    per_second = max(round(rate), 1)
    # Drop-frame skips the first frame numbers of each minute, except every tenth minute.
    skipped = per_second // 15 if timecode[8] != ":" else 0
    return per_second, per_second * 60 - skipped, skipped


def add_frames(timecode: str, frames: int, rate: Fraction) -> str:
    per_second, per_minute, skipped = _frame_counts(timecode, rate)
    tens, rest = divmod(to_frames(timecode, rate) + frames, per_minute * 10 + skipped)
    minutes = max(rest - skipped, 0) // per_minute
    seconds, frame = divmod(rest - minutes * per_minute, per_second)
    hours, minutes = divmod(tens * 10 + minutes, 60)
    return f"{hours % 24:02d}:{minutes:02d}:{seconds:02d}{';' if skipped else ':'}{frame:02d}"


def pack(timecode: str, rate: Fraction) -> int:
    frame, second_of_pair = divmod(int(timecode[9:]), 2 if rate > _FASTEST_UNPAIRED else 1)
    digits = int(f"{timecode[:8].replace(':', '')}{frame:02d}", 16)
    drop_frame = 0 if timecode[8] == ":" else _DROP_FRAME_BIT
    return digits | drop_frame | (_FIELD_BIT if second_of_pair else 0)


def unpack(packed: int, rate: Fraction | None) -> str:
    digits = f"{packed & _DIGIT_BITS:08x}"
    frame = digits[6:]
    if rate and rate > _FASTEST_UNPAIRED and frame.isdecimal():
        frame = f"{2 * int(frame) + bool(packed & _FIELD_BIT):02d}"
    separator = ";" if packed & _DROP_FRAME_BIT else ":"
    return f"{digits[:2]}:{digits[2:4]}:{digits[4:6]}{separator}{frame}"
