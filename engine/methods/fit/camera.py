"""Follows the plate's slide, turn and zoom from frame to frame."""

import cv2
import numpy as np

from mvoc.bridge.colour import Pixels
from mvoc.engine.layers import Matrix, resized
from mvoc.engine.methods.fit.filters import GAMMA

_WIDTH = 480


class Camera:
    def __init__(self) -> None:
        # From this frame's pixels to the first frame's.
        self.to_first: Matrix = np.eye(3)
        self.slides: list[Matrix] = []
        self._before: np.ndarray | None = None

    def follow(self, plate: Pixels, ground: Pixels) -> None:
        height, width = plate.shape[:2]
        zoom = min(_WIDTH / width, 1)
        size = max(round(width * zoom), 1), max(round(height * zoom), 1)
        grey = resized(plate, size).mean(axis=2).clip(0, 1) ** (1 / GAMMA)
        now = np.rint(grey * 255).astype(np.uint8)
        if self._before is not None:
            # The plate of a flattened comp holds the elements too.
            clear = resized(np.broadcast_to(ground, (height, width, 1)).copy(), size) > 0.99
            back = _motion(now, self._before, cv2.erode(clear.astype(np.uint8), np.ones((9, 9))))
            back[:2, 2] /= zoom
            self.to_first = self.to_first @ back
        self._before = now
        centre = np.array([width / 2, height / 2, 1])
        self.slides.append((centre - self.to_first @ centre)[:2] / width)


def _motion(one: np.ndarray, other: np.ndarray, clear: np.ndarray) -> Matrix:
    """None is assumed where the plate has too little detail to tell."""
    points = cv2.goodFeaturesToTrack(one, 200, 0.02, 6, mask=clear)
    if points is None or len(points) < 12:
        return np.eye(3)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(one, other, points, points.copy())
    pairs = points[found > 0], moved[found > 0]
    if len(pairs[0]) < 12 or np.median(abs(pairs[1] - pairs[0]).max(axis=-1)) < 0.05:
        return np.eye(3)
    matrix, agree = cv2.estimateAffinePartial2D(*pairs, ransacReprojThreshold=1)
    sure = matrix is not None and agree.sum() > len(points) / 3
    return np.vstack([matrix, [0, 0, 1]]) if sure else np.eye(3)
