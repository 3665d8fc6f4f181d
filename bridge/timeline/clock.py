"""Exact time: from the timeline's frames to seconds within a clip or a nested timeline."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from fractions import Fraction
from itertools import accumulate
from typing import Any, NamedTuple

import opentimelineio as otio

from mvoc.bridge.base.timecode import exact_rate

# Editors store times as floats, so a frame's start may come out a little short of it.
SLACK_FRAMES = Fraction(1, 50)


class Clock(NamedTuple):
    """It reads `start + step × frame` seconds. `rate` is the timeline's."""

    start: Fraction
    step: Fraction
    rate: Fraction

    @classmethod
    def of_timeline(cls, rate: Fraction) -> "Clock":
        return cls(Fraction(0), 1 / rate, rate)

    def at(self, frame: int) -> Fraction:
        return self.start + self.step * frame

    def plus(self, time: Fraction) -> "Clock":
        return self._replace(start=self.start + time)

    def retimed(self, item: Any) -> "Clock":
        """From time since an item's start to time since its cut-in, at its speed."""
        speed = speed_of(item)
        # Reversed, its cut-in is still the lowest frame, which now shows last.
        end = seconds(item.duration()) - 1 / self.rate if speed < 0 else 0
        return Clock((self.start - end) * speed, self.step * speed, self.rate)

    def frames_during(self, length: Fraction, span: range) -> range:
        """Those of `span` on which it reads from 0 up to `length`."""
        # At full speed a cut between two frames goes to the nearer.
        slack = (Fraction(1, 2) if self.step * self.rate == 1 else SLACK_FRAMES) / self.rate
        start = self.start + slack
        if not self.step:
            return span if 0 <= start < length else span[:0]
        begins, ends = -start / self.step, (length - start) / self.step
        if self.step > 0:
            return overlap(span, range(math.ceil(begins), math.ceil(ends)))
        return overlap(span, range(math.floor(ends) + 1, math.floor(begins) + 1))


def seconds(time: Any) -> Fraction:
    return Fraction(time.value) / exact_rate(time.rate) if time.value else Fraction(0)


def speed_of(item: Any) -> Fraction:
    warps = (each for each in item.effects if isinstance(each, otio.schema.LinearTimeWarp))
    speeds = (Fraction(each.time_scalar).limit_denominator(10**6) for each in warps if each.enabled)
    return math.prod(speeds, start=Fraction(1))


def overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


class FrameSet:
    """The frames of many spans, quick to ask about in a long reel."""

    def __init__(self, spans: Iterable[range]) -> None:
        ordered = sorted(spans, key=lambda span: span.start)
        self._starts = [span.start for span in ordered]
        self._farthest = list(accumulate((span.stop for span in ordered), max))

    def meets(self, span: range) -> bool:
        begun = bisect_left(self._starts, span.stop)
        return begun > 0 and self._farthest[begun - 1] > span.start
