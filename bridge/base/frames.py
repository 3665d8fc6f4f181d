"""Frame ranges, inclusive at both ends as compositors count them."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Self

from pydantic import model_validator

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.limits import MAX_FRAME_NUMBER, MAX_FRAMES
from mvoc.bridge.base.validation import validating
from mvoc.bridge.base.value import Value

# A shot's first frame, if its plate is not a numbered image sequence.
DEFAULT_FIRST_FRAME = 1001


class FrameRange(Value):
    first: int
    last: int

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        if self.last < self.first:
            raise ValueError(f"frames {self.first}-{self.last} run backwards")
        if self.count > MAX_FRAMES:
            raise ValueError(f"frames {self} exceed the limit of {MAX_FRAMES:,} frames")
        if max(-self.first, self.last) > MAX_FRAME_NUMBER:
            raise ValueError(f"frames {self} exceed the largest frame number, {MAX_FRAME_NUMBER:,}")
        return self

    @classmethod
    def starting(cls, first: int, count: int) -> Self:
        return cls(first=first, last=first + count - 1)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse text such as `1001-1010`, `1001` or `-5--1`."""
        match = re.fullmatch(r"\s*(-?\d{1,18})\s*(?:[-–]\s*(-?\d{1,18}))?\s*", text)
        if not match:
            raise InputError(f"'{text}' is not a frame range. Write it like 1001-1024.")
        with validating():
            return cls(first=int(match[1]), last=int(match[2] or match[1]))

    @property
    def count(self) -> int:
        return self.last - self.first + 1

    @property
    def numbers(self) -> range:
        return range(self.first, self.last + 1)

    def shifted(self, offset: int) -> "FrameRange":
        return FrameRange.starting(self.first + offset, self.count)

    def overlap(self, other: "FrameRange") -> "FrameRange | None":
        first, last = max(self.first, other.first), min(self.last, other.last)
        return FrameRange(first=first, last=last) if first <= last else None

    def beside(self, frame: int) -> int:
        """Return the frame after this one, or else the one before it, or else the frame itself."""
        return next((x for x in (frame + 1, frame - 1) if x in self), frame)

    def covers(self, other: "FrameRange") -> bool:
        return self.overlap(other) == other

    def __contains__(self, frame: int) -> bool:
        return self.first <= frame <= self.last

    def __str__(self) -> str:
        return str(self.first) if self.count == 1 else f"{self.first}-{self.last}"


def frame_runs(frames: Iterable[int]) -> list[FrameRange]:
    runs = groupby(enumerate(sorted(set(frames))), key=lambda pair: pair[1] - pair[0])
    listed = ([frame for _, frame in run] for _, run in runs)
    return [FrameRange(first=run[0], last=run[-1]) for run in listed]


def describe_frames(frames: Iterable[int]) -> str:
    """Return text for a message, such as `frame 3` or `frames 3, 7-9`."""
    runs = frame_runs(frames)
    single = len(runs) == 1 and runs[0].count == 1
    more = " and more" if len(runs) > 8 else ""
    return f"{'frame' if single else 'frames'} {', '.join(map(str, runs[:8]))}{more}"
