"""Fits a key's grade of the whole frame: a gain, then a gentle curve, tint and gradient."""

from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.lookup import scaled_size
from mvoc.engine.pixels.boxes import Box, Size
from mvoc.engine.pixels.filters import BLACK, shown_as, to_display
from mvoc.engine.pixels.layers import Matrix, resized, size_of

# The grade is fitted to copies with this longer side, in which noise has averaged out.
_SIDE = 96
_LEAST_SAMPLES = 50
# A richer grade is used only if it divides the error on the best quarter of the frame by this.
# So a key that leaves a quarter of the frame alone has no grade, however much else is painted.
_CLEARLY_BETTER = 1.6
# An error below this display value is rounding.
_EXACT = 2e-4
_FITTING_ROUNDS, _UNDOING_ROUNDS = 6, 4


class PlateGrade(NamedTuple):
    gain: Pixels
    # After the gain, these are added to the display values. `mix` multiplies (red, green, blue, 1).
    # `bend` multiplies each channel's v(1 − v). `gradient` multiplies (x, y, x², xy, y²) × v.
    mix: Matrix
    bend: Matrix
    gradient: Matrix

    @classmethod
    def of_gain(cls, gain: Pixels) -> "PlateGrade":
        return cls(gain, np.zeros((3, 4)), np.zeros(3), np.zeros((3, 5)))

    @property
    def is_neutral(self) -> bool:
        return bool((self.gain == 1).all() and not self.mix.any())

    def applied(self, linear: Pixels, frame: Size, box: Box | None = None) -> Pixels:
        """Grade a frame of the size `frame`, or the part of it that lies in `box`."""
        linear = linear * self.gain
        if not self.mix.any():
            return linear
        shown = to_display(linear)
        gradient = self._gradient(frame)[(box or Box(0, 0, *frame)).slices]
        return shown_as(linear, shown, shown + self._lift(shown, gradient))

    def undone(self, linear: Pixels) -> Pixels:
        if self.mix.any():
            shown = guess = to_display(linear)
            gradient = self._gradient(size_of(linear))
            inverse = np.linalg.pinv(np.eye(3) + self.mix[:, :3])
            for _ in range(_UNDOING_ROUNDS):
                guess = guess + cv2.transform(shown - guess - self._lift(guess, gradient), inverse)
            linear = shown_as(linear, shown, guess)
        return linear / self.gain

    def _lift(self, shown: Pixels, gradient: Pixels) -> Pixels:
        bend = _bend(shown) * self.bend.astype(np.float32)
        return np.asarray(cv2.transform(shown, self.mix) + bend + gradient * shown, np.float32)

    def _gradient(self, frame: Size) -> Pixels:
        small = scaled_size(frame, min(_SIDE / max(frame), 1))
        return resized((_places(small) @ self.gradient.T).astype(np.float32), frame)


def fit_plate_grade(comp: Pixels, key: Pixels, ground: Pixels) -> tuple[PlateGrade, float]:
    """Fit the grade from `comp` to `key`. Also return the display value by which it moves them."""
    small = scaled_size(size_of(key), min(_SIDE / max(size_of(key)), 0.5))
    before, after, clear = resized(comp, small), resized(key, small), resized(ground, small) > 0.99
    best = PlateGrade.of_gain(np.ones(3, np.float32))
    if clear.sum() < _LEAST_SAMPLES:
        return best, 0

    def misses(grade: PlateGrade, wanted: Pixels) -> Pixels:
        graded = grade.applied(before, small)
        return np.asarray(abs(to_display(graded) - to_display(wanted))[clear].mean(axis=1))

    def error(grade: PlateGrade) -> float:
        return float(np.quantile(misses(grade, after), 0.25)) + _EXACT

    ratios = (np.maximum(after[clear], 0) + BLACK / 5) / (np.maximum(before[clear], 0) + BLACK / 5)
    gain = np.asarray(np.median(ratios, axis=0), np.float32)
    for grade in (PlateGrade.of_gain(gain), _with_curve(gain, before, after, clear)):
        if error(grade) * _CLEARLY_BETTER < error(best):
            best = grade
    return best, float(np.median(misses(best, before)))


def _with_curve(gain: Pixels, before: Pixels, after: Pixels, clear: np.ndarray) -> PlateGrade:
    shown = to_display(before * gain)[clear]
    lift, places = to_display(after)[clear] - shown, _places(size_of(before))[clear]
    weights, rows = np.ones(len(shown)), np.zeros((3, 10))
    terms = [
        np.column_stack([shown, np.ones(len(shown)), _bend(own), places * own[:, None]])
        for own in shown.T
    ]
    for _ in range(_FITTING_ROUNDS):
        # Painted pixels miss by far more than the median, and so get almost no weight.
        miss = abs(lift.T - [own @ row for own, row in zip(terms, rows, strict=True)]).max(axis=0)
        weights = 1 / (1 + (miss / (np.median(miss) + _EXACT)) ** 2) ** 2
        restraint = 1e-4 * weights.sum() * np.eye(10)
        for channel, own in enumerate(terms):
            weighted = own.T * weights
            rows[channel] = np.linalg.solve(weighted @ own + restraint, weighted @ lift[:, channel])
    return PlateGrade(gain, rows[:, :4], rows[:, 4], rows[:, 5:])


def _bend(shown: Pixels) -> Pixels:
    return shown * np.maximum(1 - shown, 0)


def _places(size: Size) -> Matrix:
    x, y = np.meshgrid(*((2 * np.arange(count) + 1) / count - 1 for count in size))
    return np.dstack([x, y, x * x, x * y, y * y])
