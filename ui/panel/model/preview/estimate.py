"""Estimates the picture for a slider's new value from two that the viewer already holds.

A value that only scales an effect changes linear light in proportion. So two pictures at earlier
values give a third, which is shown until the engine's own arrives.
"""

from collections import deque
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.shot.look import split_target
from mvoc.bridge.work.preview import HalfPixels

# The picture changes in proportion to these values. The others move or blur an effect.
_PROPORTIONAL = {
    ("grade", "gain"),
    ("grade", "offset"),
    ("shadow", "density"),
    ("shadow", "merge"),
    ("second_shadow", "density"),
    ("contact", "density"),
    ("contact", "ambient"),
    ("reflection", "strength"),
    ("reflection", "darkening"),
}
_HELD = 4
# The step to the new value is at most this many times the step between the two pictures, since
# their rounding errors grow with it.
_MOST_REACH = 12
# The two steps may differ in direction by this share, as when one element has reached a limit.
_MOST_ASKEW = 0.05


class Dialled(NamedTuple):
    """What a picture of the result depends on: its proportional values, and a hash of the rest."""

    # Each is listed by its dialled key's frame, or None for the whole shot, and its name.
    values: dict[tuple[int | None, str], float]
    rest: int

    def is_like(self, other: "Dialled") -> bool:
        return self.rest == other.rest and self.values.keys() == other.values.keys()

    def is_step_from(self, other: "Dialled") -> bool:
        """Return whether the two differ, and only in their proportional values."""
        return self != other and self.is_like(other)


def is_proportional(target: str) -> bool:
    return split_target(target)[1:3] in _PROPORTIONAL


class Estimator:
    """Holds the latest pictures of the result, which all have one size."""

    def __init__(self) -> None:
        self._held = deque[tuple[Dialled, HalfPixels]](maxlen=_HELD)

    def hold(self, dialled: Dialled, linear: HalfPixels) -> None:
        if self._held and self._held[0][1].shape != linear.shape:
            self._held.clear()
        if all(dialled != other for other, _ in self._held):
            self._held.appendleft((dialled, linear))

    def estimate(self, wanted: Dialled) -> HalfPixels | None:
        """Return the picture for `wanted`, from the newest two that lead to it."""
        like = (each for each in self._held if each[0].is_like(wanted))
        for (newer, start), (older, before) in combinations(like, 2):
            if (reach := _reach(older, newer, wanted)) is not None:
                step = cv2.subtract(start, before, dtype=cv2.CV_32F)
                onward = cv2.multiply(step, np.array([*reach, 0.0]))
                return np.asarray(cv2.add(onward, start, dtype=cv2.CV_16F), np.float16)
        return None


def _reach(older: Dialled, newer: Dialled, wanted: Dialled) -> list[float] | None:
    """Return how many more of the steps from `older` to `newer` lead to `wanted`, per channel."""
    reach = []
    for channel in range(3):
        # A value with no channels of its own acts on all three.
        names = [x for x in wanted.values if channel in (split_target(x[1])[3] or [channel])]
        first, second, third = (
            np.array([x.values[n] for n in names]) for x in (older, newer, wanted)
        )
        step, onward = second - first, third - second
        times = float(onward @ step / (step @ step)) if step.any() else 0.0
        askew = np.linalg.norm(onward - times * step)
        if abs(times) > _MOST_REACH or askew > _MOST_ASKEW * np.linalg.norm(onward):
            return None
        reach.append(times)
    return reach
