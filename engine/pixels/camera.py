"""Tracks the plate's translation, rotation and zoom from frame to frame."""

from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import Size
from mvoc.engine.pixels.filters import GAMMA
from mvoc.engine.pixels.layers import Matrix, resized, size_of

_WIDTH = 480


class Glimpse(NamedTuple):
    """A small grey copy of a frame, with the feature points to track in it."""

    grey: np.ndarray
    points: np.ndarray | None
    size: Size

    @classmethod
    def of(cls, plate: Pixels, ground: Pixels) -> "Glimpse":
        width, height = size_of(plate)
        zoom = min(_WIDTH / width, 1)
        small = max(round(width * zoom), 1), max(round(height * zoom), 1)
        light = cv2.transform(resized(plate, small), np.full((1, 3), 1 / 3)).reshape(small[::-1])
        grey = np.rint(light.clip(0, 1) ** (1 / GAMMA) * 255).astype(np.uint8)
        # Pick no points under the elements. If the plate is a flattened comp, they move in it.
        clear = cv2.erode((resized(ground, small) > 0.99).astype(np.uint8), np.ones((9, 9)))
        return cls(grey, cv2.goodFeaturesToTrack(grey, 200, 0.02, 6, mask=clear), (width, height))


class Camera:
    def __init__(self) -> None:
        # `to_first` maps the latest frame's pixels to the first frame's.
        self.to_first: Matrix = np.eye(3)
        # `slides` holds each frame's (x, y) shift from the first frame, in frame widths.
        self.slides: list[Matrix] = []
        self._before: Glimpse | None = None

    def follow(self, now: Glimpse) -> None:
        width, height = now.size
        if self._before:
            back = _motion(now.grey, self._before.grey, now.points)
            back[:2, 2] /= min(_WIDTH / width, 1)
            self.to_first = self.to_first @ back
        self._before = now
        centre = np.array([width / 2, height / 2, 1])
        self.slides.append((centre - self.to_first @ centre)[:2] / width)


def _motion(one: np.ndarray, other: np.ndarray, points: np.ndarray | None) -> Matrix:
    """Return the map from `one` to `other`, or the identity if there is too little to track."""
    if points is None or len(points) < 12:
        return np.eye(3)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(one, other, points, points.copy())
    pairs = points[found > 0], moved[found > 0]
    if len(pairs[0]) < 12 or np.median(abs(pairs[1] - pairs[0]).max(axis=-1)) < 0.05:
        return np.eye(3)
    matrix, agree = cv2.estimateAffinePartial2D(*pairs, ransacReprojThreshold=1)
    sure = matrix is not None and agree.sum() > len(points) / 3
    return np.vstack([matrix, [0, 0, 1]]) if sure else np.eye(3)
