"""Tracks the ground around an element's foot, forwards and backwards from one frame."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.engine.pixels.camera import Glimpse, GroundTracker
from mvoc.engine.pixels.layers import LayerSource, Matrix, size_of
from mvoc.engine.pixels.parallel.threads import map_ahead

# A spot is a point in the plate's pixels, with y down.
Spot = tuple[float, float]

# This is twice the width at which `fit` tracks, since a slip of one pixel can be seen.
_GLIMPSE_WIDTH = 960
# The tracked rows start this share of the plate's height above the foot, which keeps out most of
# what stands behind it. They never start below the second share, so that enough rows remain.
_ABOVE_FOOT, _LOWEST_TOP = 0.05, 0.75
# A step is believed if this share of the points look alike in both frames. Looking alike means
# that patches of this size, in a glimpse's pixels, have at least this correlation.
_LEAST_ALIKE, _PATCH, _LEAST_CORRELATION = 0.3, (21, 21), 0.6


def track_ground(
    footage: LayerSource, frames: FrameRange, start: int, foot: Spot, on_progress: OnProgress
) -> tuple[dict[int, Matrix], list[int]]:
    """Return the ground's homography from `start` to each frame, and the frames that were lost."""
    moves, lost = {start: np.eye(3)}, []
    for run in (range(start, frames.last + 1), range(start, frames.first - 1, -1)):
        for frame, move, is_lost in _follow(footage, run, foot):
            moves[frame] = move
            if is_lost:
                lost.append(frame)
            on_progress(len(moves) / frames.count)
    return moves, lost


def _follow(footage: LayerSource, run: range, foot: Spot) -> Iterator[tuple[int, Matrix, bool]]:
    """Yield each frame after the first, its move from the first, and whether it was lost."""
    pictures = map_ahead(partial(_plate_and_ground, footage), run, footage.size)
    move: Matrix = np.eye(3)
    before = _glimpse(*next(pictures), foot, move)
    tracker = GroundTracker(before)
    for frame, (plate, ground) in zip(run[1:], pictures, strict=True):
        now, lost_so_far = _glimpse(plate, ground, foot, move), tracker.lost
        to_first = tracker.follow(now)
        is_lost = tracker.lost > lost_so_far or not _look_alike(now, before, move @ to_first)
        before, move = now, np.asarray(np.linalg.inv(to_first), np.float64)
        yield frame, move, is_lost


def _plate_and_ground(footage: LayerSource, frame: int) -> tuple[Pixels, Pixels]:
    layers = footage.layers(frame)
    return layers.plate, layers.ground()


def _glimpse(plate: Pixels, ground: Pixels, foot: Spot, move: Matrix) -> Glimpse:
    """Take the points from around the row to which `move` has taken the foot."""
    _, y, depth = move @ (*foot, 1)
    row = y / depth / len(plate) if depth > 0 else 1
    top = min(row - _ABOVE_FOOT, _LOWEST_TOP) * len(plate)
    return Glimpse.of(plate, ground, top, _GLIMPSE_WIDTH)


def _look_alike(now: Glimpse, before: Glimpse, step: Matrix) -> bool:
    """Return whether `step` lines two frames up. The tracker can also fit a step to mere grain."""
    if np.array_equal(now.grey, before.grey):
        return True
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    earlier = cv2.warpPerspective(before.grey, now.on_glimpse(step), size_of(now.grey), flags=flags)
    scores = [_correlation(now.grey, earlier, point) for point in now.points.tolist()]
    return sum(score >= _LEAST_CORRELATION for score in scores) > _LEAST_ALIKE * len(scores)


def _correlation(one: np.ndarray, other: np.ndarray, point: list[float]) -> float:
    patches = [cv2.getRectSubPix(grey, _PATCH, point).astype(np.float32) for grey in (one, other)]
    a, b = (patch - patch.mean() for patch in patches)
    return float((a * b).sum() / max(np.sqrt((a * a).sum() * (b * b).sum()), 1))
