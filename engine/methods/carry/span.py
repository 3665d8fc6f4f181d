"""The frames that one key reaches, and the stored results from which they are drawn."""

import math
from functools import cached_property, partial

import numpy as np

from mvoc.engine.methods.carry.parts import (
    ELEMENT,
    GRAINY_REMAINDER,
    OUTLINE,
    REMAINDER,
    RIM,
    Cast,
    Footing,
    KeyOnFrame,
    PlateTrack,
    Stand,
    Track,
    kind_of,
    load_parts,
    load_tracks,
    unmoved_tracks,
)
from mvoc.engine.methods.carry.track.path import PATH_REACH
from mvoc.engine.methods.carry.track.runs import HELD, MOVED, RUN_FRAMES, TrackRun, plan_runs
from mvoc.engine.methods.method import Results
from mvoc.engine.pixels.layers import Matrix

# A key's outline counts 1/e once this share of a silhouette has changed.
_STILL = 0.04


class KeySpan:
    """A key reaches from `first` to `last`, which are the keys beside it or the shot's ends."""

    def __init__(self, key: int, first: int, last: int) -> None:
        self.key, self.first, self.last = key, first, last
        self.parts_task = f"carry_{key}"

    @cached_property
    def runs(self) -> list[TrackRun]:
        return list(plan_runs(self.key, self.first, self.last))

    @cached_property
    def paths(self) -> dict[str, range]:
        """The rising frames of each path task: the key's own, and those of each run."""
        own = [range(self.key, self.key + 1), *(x.frames[:: x.frames.step] for x in self.runs)]
        return {self.path_task(frames[0]): frames for frames in own}

    def run_on(self, frame: int) -> TrackRun:
        """Return the run that tracks a frame other than the key's."""
        backward_runs = math.ceil((self.key - self.first) / RUN_FRAMES) * (frame > self.key)
        return self.runs[backward_runs + (abs(frame - self.key) - 1) // RUN_FRAMES]

    def path_task(self, frame: int) -> str:
        start = frame if frame == self.key else self.run_on(frame).frames[0]
        return f"carry_{self.key}_path_{start}"

    def near(self, frames: range) -> range:
        """Return the frames that the path on `frames` is smoothed with."""
        first, last = (
            max(frames[0] - PATH_REACH, self.first),
            min(frames[-1] + PATH_REACH, self.last),
        )
        return range(first, last + 1)

    def runs_near(self, frames: range) -> list[TrackRun]:
        return list(dict.fromkeys(self.run_on(x) for x in self.near(frames) if x != self.key))

    def path_on(self, frame: int, name: str, results: Results) -> Matrix:
        """Return a frame's row in one of the arrays of `join_runs`."""
        task = self.path_task(frame)
        return np.asarray(results(task).arrays[name][frame - self.paths[task].start])

    def on_frame(
        self, frame: int, shares: dict[int, float], amount: float, results: Results
    ) -> KeyOnFrame:
        """Load the key for a frame. `shares` are the weights in time of the keys around it."""
        parts, path = (
            load_parts(results(self.parts_task).arrays),
            partial(self.path_on, results=results),
        )
        tracks = unmoved_tracks(parts) if frame == self.key else self._tracks(frame, results)
        for name, part in parts.items():
            if isinstance(part, Cast) and name in tracks:
                now, then = (path(x, name).tolist() for x in (frame, self.key))
                tracks[name] = Footing(Stand(*now[:3]), *now[3:])
                parts[name] = part._replace(stand=Stand(*then[:3]))
        weights = dict.fromkeys(parts, shares[self.key])
        stillness = math.exp(-((path(frame, MOVED) / _STILL) ** 2))
        weights[OUTLINE] = shares[self.key] * round(stillness, 2)
        weights[REMAINDER] = shares[self.key] * float(path(frame, HELD))
        weights[GRAINY_REMAINDER] = frame == self.key
        # Paint fades towards the next key only where that key can see it, and so can replace it.
        for other in shares.keys() - {self.key}:
            there = self._tracks(other, results)
            for name, track in tracks.items():
                if isinstance(track, PlateTrack) and isinstance(end := there[name], PlateTrack):
                    kept = track.trust * (1 - end.shows * np.float32(shares[other]))
                    tracks[name], weights[name] = track._replace(trust=kept), 1
                elif name not in there:
                    weights[name] = 1
        for name in (each for each in parts if kind_of(each) == RIM):
            weights[name] = weights.get(ELEMENT + name.removeprefix(RIM), weights[name])
        return KeyOnFrame(parts, tracks, {name: amount * each for name, each in weights.items()})

    def _tracks(self, frame: int, results: Results) -> dict[str, Track]:
        return load_tracks(results(self.run_on(frame).name).arrays, frame)
