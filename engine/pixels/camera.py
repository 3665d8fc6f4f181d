"""Tracks the plate: its overall motion between two frames, and its ground through a shot."""

from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import Size
from mvoc.engine.pixels.filters import GAMMA
from mvoc.engine.pixels.geometry import shift, stretch
from mvoc.engine.pixels.layers import Matrix, resized, size_of

_WIDTH = 480
_MOST_POINTS, _LEAST_POINTS = 200, 12
# Perspective is fitted only to this many points or more, which must span this share of the picture.
_POINTS_FOR_PERSPECTIVE, _SPAN_FOR_PERSPECTIVE = 24, 0.06
# These distances are in a glimpse's pixels. Points that move less than _STILL have not moved.
_STILL, _TOLERANCE = 0.05, 0.7
# The anchor is replaced once less than this share of a frame's points is found on it.
_LEAST_OVERLAP = 0.5
# Grain is matched somewhere too, but never this well. Tracking it would make a still camera wander.
_LEAST_LIKENESS = 0.5
_PATCH = np.mgrid[-7:8, -7:8].reshape(2, -1).T.astype(np.float32)


class Glimpse(NamedTuple):
    """A small grey copy of a frame, with the feature points to track in it."""

    grey: np.ndarray
    # `clear` marks the pixels that belong to the plate. `size` is the whole frame's.
    clear: np.ndarray
    points: np.ndarray
    size: Size

    @classmethod
    def of(cls, plate: Pixels, ground: Pixels, top: float = 0, width: int = _WIDTH) -> "Glimpse":
        """Take the points from below the row `top` of the plate, if it has enough of them."""
        size = size_of(plate)
        zoom = min(width / size[0], 1)
        small = max(round(size[0] * zoom), 1), max(round(size[1] * zoom), 1)
        light = cv2.transform(resized(plate, small), np.full((1, 3), 1 / 3)).reshape(small[::-1])
        grey = np.rint(light.clip(0, 1) ** (1 / GAMMA) * 255).astype(np.uint8)
        # Pick no points under the elements. If the plate is a flattened comp, they move in it.
        clear = cv2.erode((resized(ground, small) > 0.99).astype(np.uint8), np.ones((9, 9)))
        points = _features(grey, clear, max(round(top * zoom), 0))
        if top > 0 and len(points) < _POINTS_FOR_PERSPECTIVE:
            points = _features(grey, clear, 0)
        return cls(grey, clear, points, size)

    def on_plate(self, matrix: Matrix) -> Matrix:
        """Convert a map between two glimpses' pixel indices to one between the plate's pixels."""
        is_still = np.array_equal(matrix, np.eye(3))
        return matrix if is_still else self._enlarge @ matrix @ np.linalg.inv(self._enlarge)

    def on_glimpse(self, matrix: Matrix) -> Matrix:
        """Convert a map between the plate's pixels to one between two glimpses' pixel indices."""
        return np.linalg.inv(self._enlarge) @ matrix @ self._enlarge

    @property
    def _enlarge(self) -> Matrix:
        return stretch(*np.divide(self.size, size_of(self.grey))) @ shift(0.5, 0.5)


def overall_motion(now: Glimpse, before: Glimpse) -> Matrix:
    """Return the translation, rotation and zoom that take the plate's pixels to `before`."""
    found = _fitted(*_matches(now, before.grey, levels=3), has_perspective=False)
    return np.eye(3) if found is None else now.on_plate(found)


class GroundTracker:
    """Follows the plane that most of the glimpses' points lie on, one frame after another.

    Each frame is corrected against an earlier one, the anchor, so that the track does not drift.
    """

    def __init__(self, first: Glimpse) -> None:
        self._before = self._anchor = first
        self._to_anchor: Matrix = np.eye(3)
        self._anchor_to_first: Matrix = np.eye(3)
        # This counts the frames on which nothing could be tracked, and so were taken as still.
        self.lost = 0

    def follow(self, now: Glimpse) -> Matrix:
        """Return the homography from the next frame's pixels to the first frame's."""
        if not np.array_equal(now.grey, self._before.grey):
            step = _fitted(*_matches(now, self._before.grey, levels=3), has_perspective=True)
            self.lost += step is None
            self._correct(now, self._to_anchor if step is None else self._to_anchor @ step)
        self._before = now
        return now.on_plate(self._anchor_to_first @ self._to_anchor)

    def _correct(self, now: Glimpse, guess: Matrix) -> None:
        size, flags = size_of(now.grey), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        anchor = cv2.warpPerspective(self._anchor.grey, guess, size, flags=flags)
        clear = cv2.warpPerspective(self._anchor.clear, guess, size, flags=cv2.WARP_INVERSE_MAP)
        columns, rows = now.points.astype(int).T
        is_shared = cv2.erode(clear, np.ones((15, 15)))[rows, columns] > 0
        here, there = _matches(now._replace(points=now.points[is_shared]), anchor, levels=1)
        on_anchor = cv2.perspectiveTransform(there[None], guess)[0] if len(there) else there
        found = _fitted(here, on_anchor, has_perspective=True)
        self._to_anchor = guess if found is None else found
        if found is None or len(here) < _LEAST_OVERLAP * len(now.points):
            to_first = self._anchor_to_first @ self._to_anchor
            self._anchor_to_first = to_first / np.cbrt(np.linalg.det(to_first))
            self._anchor, self._to_anchor = now, np.eye(3)


def _features(grey: np.ndarray, clear: np.ndarray, top: int) -> np.ndarray:
    if top >= len(grey):
        return np.zeros((0, 2), np.float32)
    spacing = max(6, grey.shape[1] / 80)
    found = cv2.goodFeaturesToTrack(grey[top:], _MOST_POINTS, 0.02, spacing, mask=clear[top:])
    points = np.zeros((0, 2)) if found is None else found[:, 0]
    return np.add(points, (0, top)).astype(np.float32)


def _matches(one: Glimpse, other: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return those of a glimpse's points that are found in another picture, and where they are."""
    if len(points := one.points) < _LEAST_POINTS:
        return points, points[:0]
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        one.grey, other, points, points.copy(), maxLevel=levels
    )
    is_kept = (found[:, 0] > 0) & (_likeness(one.grey, points, other, moved) > _LEAST_LIKENESS)
    return points[is_kept], moved[is_kept]


def _likeness(
    one: np.ndarray, points: np.ndarray, other: np.ndarray, moved: np.ndarray
) -> np.ndarray:
    """Return the correlation of the patch round each point with the patch round its match."""

    def patches(grey: np.ndarray, centres: np.ndarray) -> np.ndarray:
        places = centres[:, None] + _PATCH
        found = cv2.remap(grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        detail = found - found.mean(axis=1, keepdims=True)
        return np.asarray(detail / (np.linalg.norm(detail, axis=1, keepdims=True) + 1e-6))

    return np.asarray(np.sum(patches(one, points) * patches(other, moved), axis=1))


def _fitted(here: np.ndarray, there: np.ndarray, has_perspective: bool) -> Matrix | None:
    """Return the map that most of the matches agree on, or None if there is none."""
    if len(there) < _LEAST_POINTS:
        return None
    if np.median(abs(there - here).max(axis=-1)) < _STILL:
        return np.eye(3)
    span = cv2.contourArea(cv2.convexHull(here)) / max(float(here.max()) ** 2, 1)
    if has_perspective and len(here) >= _POINTS_FOR_PERSPECTIVE and span > _SPAN_FOR_PERSPECTIVE:
        matrix, agree = cv2.findHomography(here, there, cv2.RANSAC, _TOLERANCE)
    else:
        matrix, agree = cv2.estimateAffinePartial2D(here, there, ransacReprojThreshold=1)
    if matrix is None or agree.sum() < len(here) / 3:
        return None
    return np.asarray(np.vstack([matrix, [0, 0, 1]])[:3], np.float64)
