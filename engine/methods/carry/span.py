"""The frames that one key reaches, and the stored results from which they are drawn."""

import math
from functools import cached_property

import numpy as np

from mvoc.engine.methods.carry.parts import (
    ELEMENT,
    OUTLINE,
    REMAINDER,
    RIM,
    Cast,
    Footing,
    KeyOnFrame,
    Stand,
    kind_of,
    load_parts,
    load_tracks,
    unmoved_tracks,
)
from mvoc.engine.methods.carry.track.runs import MOVED, SEEN, TrackRun, plan_runs, tracked_parts
from mvoc.engine.methods.method import Results

# A key's outline counts 1/e once this share of a silhouette has changed.
_STILL = 0.04


class KeySpan:
    """A key reaches from `first` to `last`, which are the keys beside it or the shot's ends."""

    def __init__(self, key: int, first: int, last: int) -> None:
        self.key, self.first, self.last = key, first, last
        self.parts_task, self.path_task = f"carry_{key}", f"carry_{key}_path"

    @cached_property
    def runs(self) -> list[TrackRun]:
        return list(plan_runs(self.key, self.first, self.last))

    def on_frame(
        self, frame: int, shares: dict[int, float], amount: float, results: Results
    ) -> KeyOnFrame:
        """Load the key for a frame. `shares` are the weights in time of the keys around it."""
        parts, path = load_parts(results(self.parts_task).arrays), results(self.path_task).arrays
        run = next((each for each in self.runs if frame in each.frames), None)
        tracks = load_tracks(results(run.name).arrays, frame) if run else unmoved_tracks(parts)
        for name, part in parts.items():
            if isinstance(part, Cast) and name in tracks:
                now, then = path[name][[frame - self.first, self.key - self.first]].tolist()
                tracks[name] = Footing(Stand(*now[:3]), *now[3:])
                parts[name] = part._replace(stand=Stand(*then[:3]))
        weights = dict.fromkeys(parts, shares[self.key]) | self._weights(frame, shares, results)
        for name in (each for each in parts if kind_of(each) == RIM):
            weights[name] = weights.get(ELEMENT + name.removeprefix(RIM), weights[name])
        return KeyOnFrame(parts, tracks, {name: amount * each for name, each in weights.items()})

    def _weights(self, frame: int, shares: dict[int, float], results: Results) -> dict[str, float]:
        path = results(self.path_task).arrays
        stillness = math.exp(-((path[MOVED][frame - self.first] / _STILL) ** 2))
        weights = {OUTLINE: shares[self.key] * round(stillness, 2), REMAINDER: frame == self.key}
        for other in shares.keys() - {self.key}:
            # A part does not fade towards a key that cannot see it.
            kept = 1 - np.asarray(path[SEEN][other - self.first]) * shares[other]
            weights |= zip(
                tracked_parts(results(self.parts_task).arrays), kept.tolist(), strict=True
            )
        return weights
