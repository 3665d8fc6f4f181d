"""The tasks that track a shot outwards from its keys, and the track that they give.

Frames are measured in blocks, and solved in stretches. So a frame near a key waits only for its
own part of a long shot.
"""

from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from mvoc.bridge.protocol.progress import OnProgress
from mvoc.engine.methods.fit.scene.view import CameraMove, Stance
from mvoc.engine.methods.fit.tracking.calibration import Calibration
from mvoc.engine.methods.fit.tracking.measure import Measurements, measure
from mvoc.engine.methods.fit.tracking.solve import (
    AIRBORNE,
    SIZE,
    SLIDES,
    TO_ORIGIN,
    solve_first,
    solve_next,
)
from mvoc.engine.methods.method import Analysis, AnalysisTask, CacheRule, Results
from mvoc.engine.pixels.layers import LayerSource, Matrix

# This task solves the stretch around the keys.
TRACK = "track"
_BLOCK_FRAMES = 32
# A stretch is solved from its own blocks and this many on each side, which hold a whole jump.
_CONTEXT_BLOCKS = 2


class _Stretch(NamedTuple):
    name: str
    frames: range
    # These are the numbers of the blocks that it is solved from.
    blocks: range
    # This names the stretch that it continues.
    inner: str | None = None


class TrackPlan:
    def __init__(self, footage: LayerSource, frames: range, keys: Iterable[int]) -> None:
        self._footage, self.frames = footage, frames
        self._count = count = -(-len(frames) // _BLOCK_FRAMES)
        keyed = [self._block_of(frame) for frame in keys] or [0]
        low = min(keyed) if min(keyed) > _CONTEXT_BLOCKS else 0
        high = max(keyed) if max(keyed) < count - 1 - _CONTEXT_BLOCKS else count - 1
        self.first = self._stretch(low, high)._replace(name=TRACK)
        self._stretches = dict.fromkeys(range(low, high + 1), self.first)
        for block in (*range(high + 1, count), *range(low - 1, -1, -1)):
            inner = self._stretches[block - 1 if block > high else block + 1]
            self._stretches[block] = self._stretch(block, block)._replace(inner=inner.name)

    def tasks(self) -> list[AnalysisTask]:
        tasks = [
            AnalysisTask(
                _measuring(x), partial(self._measure, x), [], len(x) / 24, cached=CacheRule()
            )
            for x in map(self._measured_frames, range(self._count))
        ]
        for each in dict.fromkeys(self._stretches.values()):
            needs = [_measuring(self._measured_frames(block)) for block in each.blocks]
            needs += [TRACK, each.inner] if each.inner else []
            tasks.append(AnalysisTask(each.name, partial(self._solve, each), needs, 0.01))
        return tasks

    def needs(self, frames: Iterable[int]) -> list[str]:
        return list(dict.fromkeys([TRACK, *(self.row_of(frame)[0] for frame in frames)]))

    def row_of(self, frame: int) -> tuple[str, int]:
        """Return the task and the row that hold a frame, or the shot's nearest frame."""
        own = self._stretches[self._block_of(frame)]
        return own.name, min(max(frame - own.frames.start, 0), len(own.frames) - 1)

    def _block_of(self, frame: int) -> int:
        return min(max((frame - self.frames.start) // _BLOCK_FRAMES, 0), self._count - 1)

    def _stretch(self, low: int, high: int) -> _Stretch:
        frames = self.frames[low * _BLOCK_FRAMES : (high + 1) * _BLOCK_FRAMES]
        blocks = range(self._count)[max(low - _CONTEXT_BLOCKS, 0) : high + 1 + _CONTEXT_BLOCKS]
        return _Stretch(f"{TRACK}_{frames[0]}_to_{frames[-1]}", frames, blocks)

    def _measured_frames(self, block: int) -> range:
        """Return a block's frames, and the one before them, which joins it to the last block."""
        return self.frames[max(block * _BLOCK_FRAMES - 1, 0) : (block + 1) * _BLOCK_FRAMES]

    def _measure(self, frames: range, _: Results, on_progress: OnProgress) -> Analysis:
        return measure(self._footage, frames, on_progress)

    def _solve(self, own: _Stretch, results: Results, _: OnProgress) -> Analysis:
        blocks = map(self._measured_frames, own.blocks)
        seen = Measurements.joined([(x, results(_measuring(x))) for x in blocks])
        if own.inner is None:
            return solve_first(seen, own.frames, self._footage.size)
        outwards = own.frames[:: 1 if own.frames.start > self.first.frames.start else -1]
        return solve_next(seen, outwards, self._footage.size, results(own.inner), results(TRACK))


def _measuring(frames: range) -> str:
    return f"measure_{frames[0]}_to_{frames[-1]}"


class ShotTrack:
    """Reads the results of a plan's tasks."""

    def __init__(self, plan: TrackPlan, results: Results) -> None:
        self._plan, self._results = plan, results
        self._array = cache(lambda task, name: results(task).arrays[name])

    def stance(self, element: str, frame: int) -> Stance:
        return Stance(*self._row(element, frame)[:AIRBORNE].tolist())

    def jump(self, element: str, frame: int) -> float:
        """Return an element's lift if it is in the air on a frame, and otherwise 0."""
        return self.stance(element, frame).lift * bool(self._row(element, frame)[AIRBORNE])

    def move(self, start: int, end: int) -> CameraMove:
        pan, tilt = (self._row(SLIDES, end) - self._row(SLIDES, start)).tolist()
        ground = np.linalg.solve(self._row(TO_ORIGIN, end), self._row(TO_ORIGIN, start))
        return CameraMove(pan, tilt, np.asarray(ground, np.float64))

    def camera(self, frame: int) -> Calibration:
        camera = Calibration(**self._results(TRACK).facts["camera"])
        return camera._replace(foot=camera.foot + float(self._row(SLIDES, frame)[1]))

    def clearest_frame(self, element: str) -> int:
        """Return the frame on which the element is largest."""
        return max(self._plan.frames, key=lambda frame: self._row(element, frame)[SIZE])

    def _row(self, name: str, frame: int) -> Matrix:
        task, row = self._plan.row_of(frame)
        return np.asarray(self._array(task, name)[row])
