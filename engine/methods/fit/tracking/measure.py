"""Measures a block of frames: how the ground moves, and the outline of each element."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mvoc.bridge.protocol.progress import OnProgress
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.tracking.walk import Outlines
from mvoc.engine.methods.method import Analysis
from mvoc.engine.pixels.body import body_of
from mvoc.engine.pixels.camera import Glimpse, GroundTracker
from mvoc.engine.pixels.layers import LayerSource, Matrix
from mvoc.engine.pixels.parallel.threads import map_ahead

# An element's name cannot start with a dot, so this array has a name of its own.
_TO_FIRST = ".ground"


class Measurements(NamedTuple):
    frames: range
    # Each frame has a homography of the ground to the first of `frames`, in pixels.
    to_first: Matrix
    outlines: dict[str, Outlines]

    @classmethod
    def joined(cls, blocks: list[tuple[range, Analysis]]) -> "Measurements":
        """Join the results of `measure`. Each block starts on the last frame of the one before."""
        arrays = [dict(analysis.arrays) for _, analysis in blocks]
        moves = [np.eye(3)[None]]
        for each in arrays:
            moves.append(moves[-1][-1] @ each.pop(_TO_FIRST)[1:])
        outlines = {
            name: Outlines(*np.hstack([first, *(each[name][:, 1:] for each in arrays[1:])]))
            for name, first in arrays[0].items()
        }
        return cls(range(blocks[0][0].start, blocks[-1][0].stop), np.vstack(moves), outlines)


def measure(footage: LayerSource, frames: range, on_progress: OnProgress) -> Analysis:
    tracker, to_first = None, np.tile(np.eye(3), (len(frames), 1, 1))
    seen: dict[str, Matrix] = {}
    measured = map_ahead(partial(_measure_frame, footage), frames, footage.size)
    for index, (glimpse, outlines) in enumerate(measured):
        tracker = tracker or GroundTracker(glimpse)
        to_first[index] = tracker.follow(glimpse)
        for name, values in outlines.items():
            if name not in seen:
                seen[name] = np.full((len(Outlines._fields), len(frames)), np.nan)
            seen[name][:, index] = values or np.nan
        on_progress((index + 1) / len(frames))
    return Analysis(arrays=seen | {_TO_FIRST: to_first})


def _measure_frame(footage: LayerSource, frame: int) -> tuple[Glimpse, dict[str, list[float]]]:
    layers, height = footage.layers(frame), footage.size[1]
    bodies = {name: body_of(layers, name) for name in layers.elements}
    outlines = {name: Outlines.measured(body) if body else [] for name, body in bodies.items()}
    top = ground_top([body.foot[1] for body in bodies.values() if body], height)
    return Glimpse.of(layers.plate, layers.ground(), top), outlines


def ground_top(feet: list[float], height: float) -> float:
    lowest = priors.LOWEST_GROUND_TOP * height
    return min([lowest, *(row - priors.ABOVE_FEET * height for row in feet)])
