"""Joins a key's tracked runs: smooths each element's path, and measures each frame's trust."""

from collections.abc import Callable

import numpy as np

from mvoc.bridge.base.frames import frame_runs
from mvoc.engine.methods.carry.parts import (
    CAST,
    Arrays,
    Cast,
    Footing,
    Paint,
    Part,
    load_parts,
    unpacked,
)
from mvoc.engine.methods.carry.ratios import energy
from mvoc.engine.methods.carry.track.runs import (
    HELD,
    LEAST,
    MOVED,
    SEEN,
    TRUST,
    TrackRun,
    tracked_parts,
)
from mvoc.engine.pixels.filters import ramp, without_sway
from mvoc.engine.pixels.layers import Matrix

FRAME_TRUST = "frame trust"
# A frame's path is smoothed with the frames up to this far from it.
PATH_REACH = 10
# Smoothing moves a foot, or changes a size, by at most this share of the element's size.
_MOST_SWAY = 0.1
# A cast's trust rises from 0 to 1 as the share of the silhouette that is the key's rises between
# these.
_SAME_POSE = 0.3, 0.9
# The least likeness falls by at most this much in a frame, so that a key's cast dissolves slowly.
_FASTEST_WEAR = 0.04

# A `Lift` returns the height of a named element above the ground on a frame, in element sizes.
Lift = Callable[[str, int], float]


def join_runs(
    key: int, wanted: range, near: range, stored: Arrays, runs: dict[TrackRun, Arrays], lift: Lift
) -> dict[str, Matrix]:
    """Return arrays with a row for each of the `wanted` frames. `runs` hold those `near` them.

    They are MOVED, HELD, FRAME_TRUST, and under each cast's name its `Footing` as seven columns.
    """
    names, parts = tracked_parts(stored), load_parts(stored)
    ends = [*near, *(frame for run in runs for frame in run.frames)]
    frames = range(min(ends), max(ends) + 1)
    trust, seen, least = np.ones((3, len(frames), len(names)))
    moved, held, joined = np.zeros(len(frames)), np.ones(len(frames)), {}
    for run, arrays in runs.items():
        rows = np.subtract(run.frames, frames[0])
        trust[rows], seen[rows], moved[rows] = arrays[TRUST], arrays[SEEN], arrays[MOVED]
        held[rows], least[rows] = arrays[HELD], arrays[LEAST]
    worn = 1 - _FASTEST_WEAR * abs(np.subtract(frames, key))
    for column, name in enumerate(names):
        if isinstance(part := parts[name], Cast):
            footings, element = {key: Footing(part.stand)}, name.removeprefix(CAST)
            for run, arrays in runs.items():
                shown = (x for x in run.frames if x in near and seen[x - frames[0], column])
                footings |= {frame: unpacked(Footing, f"{frame}/{name}", arrays) for frame in shown}
            lifts = np.array([lift(element, x) if x in near else 0 for x in frames])
            own = [footings.get(x) if x in near else None for x in frames]
            rises, wear = lifts - lift(element, key), np.maximum(least[:, column], worn)
            joined[name] = _path(own, lifts, rises, wear)
            trust[:, column] = ramp(trust[:, column], *_SAME_POSE)
    # Each part counts by how much it changes the picture. One that is out of frame does not count.
    weights = seen * [_strength(parts[name]) for name in names]
    frame_trust = 1 - np.sum(weights * (1 - trust), axis=1) / (weights.sum(axis=1) + 1e-9)
    joined |= {MOVED: moved, HELD: held, FRAME_TRUST: frame_trust}
    return {name: each[np.subtract(wanted, frames[0])] for name, each in joined.items()}


def _path(footings: list[Footing | None], lifts: Matrix, rises: Matrix, least: Matrix) -> Matrix:
    """Put the footings on the ground, and take the sway of a stride out of their row and size."""
    rows = np.array([[*x.stand, *x[1:]] if x else [np.nan] * 7 for x in footings], np.float64)
    rows[:, 1] += rows[:, 2] * lifts
    rows[:, 5], rows[:, 6] = rises, least
    for run in frame_runs(np.flatnonzero(~np.isnan(rows[:, 0])).tolist()):
        part = rows[run.first : run.last + 1]
        most = _MOST_SWAY * part[:, 2]
        for column in (1, 2):
            part[:, column] += (without_sway(part[:, column]) - part[:, column]).clip(-most, most)
    # Rounding undoes the filter's own error, so that a still element's cast is not resampled.
    return rows.round(4)


def _strength(part: Part) -> float:
    if isinstance(part, Cast):
        return part.missed.energy
    return float(energy(part.gain).sum()) if isinstance(part, Paint) else 0
