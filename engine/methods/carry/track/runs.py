"""Tracks a key's parts over a short run of frames. Each run starts where the last one ended.

A run's result is stored by itself, so memory does not grow with the shot, and a render can resume.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mvoc.bridge.protocol.progress import OnProgress
from mvoc.engine.methods.carry.parts import (
    CAST,
    ELEMENT,
    HOLDOUT,
    PLATE,
    Arrays,
    Footing,
    Paint,
    PlateTrack,
    SurfaceTrack,
    Track,
    kind_of,
    load_tracks,
    names_in,
    packed,
    unpacked,
)
from mvoc.engine.methods.carry.track.footing import follow_footing, movement
from mvoc.engine.methods.carry.track.plate import PlateTracker, PlateView, camera_step
from mvoc.engine.methods.carry.track.surface import follow_surface, mean_trust
from mvoc.engine.methods.carry.track.view import SurfaceView
from mvoc.engine.methods.digest import footage_digest
from mvoc.engine.methods.method import Analysis
from mvoc.engine.pixels.body import Body, body_of
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.layers import LayerSource, frame_of
from mvoc.engine.pixels.parallel.threads import map_ahead, map_at_once

RUN_FRAMES = 32
# These arrays have a row for each frame of a run. TRUST and SEEN have a column for each tracked
# part. SEEN is 0 if the part is not on the frame, and at most 1. MOVED is how far the silhouettes
# have changed since the key, as a share of their area. HELD is 1 if the footage is the key's frame.
# LEAST is each part's lowest trust since the key, on the frames where it was seen.
TRUST, SEEN, MOVED, HELD, LEAST = "trust", "seen", "moved", "held", "least"


class TrackRun(NamedTuple):
    """Frames that are tracked together, in order of their distance from the key."""

    key: int
    frames: range
    # This names the run that this one continues.
    after: str | None

    @property
    def name(self) -> str:
        return f"carry_{self.key}_track_{self.frames[0]}_to_{self.frames[-1]}"


def plan_runs(key: int, first: int, last: int) -> Iterator[TrackRun]:
    """Yield the runs that lead from a key back to `first`, and on to `last`."""
    for frames in (range(key - 1, first - 1, -1), range(key + 1, last + 1)):
        after = None
        for start in range(0, len(frames), RUN_FRAMES):
            yield (run := TrackRun(key, frames[start : start + RUN_FRAMES], after))
            after = run.name


def tracked_parts(parts: Arrays) -> list[str]:
    return [name for name in names_in(parts) if kind_of(name) in (ELEMENT, HOLDOUT, PLATE, CAST)]


def tracked_areas(parts: Arrays) -> dict[str, Box | None]:
    """Return all that tracking takes from a key: the parts' names, and where plate paint lies."""
    return {
        name: unpacked(Paint, name, parts).box if kind_of(name) == PLATE else None
        for name in tracked_parts(parts)
    }


class _Views(NamedTuple):
    """All that the trackers need of one frame. `surfaces` are named as their parts are."""

    surfaces: dict[str, SurfaceView]
    plate: PlateView | None
    # This is a digest of the frame's layers.
    pixels: str


class _Sighting(NamedTuple):
    track: Track
    trust: float
    seen: float


def track_run(
    footage: LayerSource, run: TrackRun, parts: Arrays, before: Arrays, on_progress: OnProgress
) -> Analysis:
    """Track the parts over a run. `before` holds the run before it, or is empty."""
    names, start = tracked_parts(parts), run.frames[0] - run.frames.step
    read = partial(_views, footage, any(kind_of(name) == PLATE for name in names))
    # Read in rising order, as a movie is slow to read backwards.
    order, views = sorted({run.key, start, *run.frames}), {}
    for frame, view in zip(order, map_ahead(read, order, footage.size), strict=True):
        views[frame] = view
        on_progress(0.5 * len(views) / len(order))
    tracker = _Tracker(views[run.key], parts, footage)
    last, tracks = load_tracks(before, start), dict[str, Track]()
    trust, seen = np.zeros((2, len(run.frames), len(names)))
    for row, frame in enumerate(run.frames):
        found = tracker.follow(views[frame], views[frame - run.frames.step], last)
        last = {name: each.track for name, each in found.items()}
        tracks |= {f"{frame}/{name}": track for name, track in last.items()}
        for name, each in found.items():
            trust[row, names.index(name)], seen[row, names.index(name)] = each.trust, each.seen
        on_progress(0.5 + 0.5 * (row + 1) / len(run.frames))
    moved = [movement(views[frame].surfaces, views[run.key].surfaces) for frame in run.frames]
    held = [views[frame].pixels == views[run.key].pixels for frame in run.frames]
    by_frame = {TRUST: trust, SEEN: seen, MOVED: np.array(moved), HELD: np.array(held, float)}
    earlier = before[LEAST][-1:] if before else np.ones((1, len(names)))
    least = np.minimum.accumulate(np.vstack([earlier, np.where(seen > 0, trust, 1)]))[1:]
    return Analysis(arrays=packed(tracks) | by_frame | {LEAST: least})


def _views(footage: LayerSource, needs_plate: bool, frame: int) -> _Views:
    layers = footage.layers(frame)
    surfaces = {
        ELEMENT + name: SurfaceView.of(layers.uncut(name), body)
        for name in layers.elements
        if (body := body_of(layers, name))
    }
    if (matte := layers.holdout) is not None and (body := Body.of(matte[..., 0], frame_of(matte))):
        surfaces[HOLDOUT] = SurfaceView.of(np.dstack([layers.plate * matte, matte]), body)
    return _Views(surfaces, PlateView.of(layers) if needs_plate else None, footage_digest(layers))


def _in_frame(track: PlateTrack) -> float:
    return float(track.shows.mean() / (track.trust.mean() + 1e-6))


class _Tracker:
    """Follows every tracked part of one key, a frame at a time."""

    def __init__(self, key: _Views, parts: Arrays, footage: LayerSource) -> None:
        self._key, self._names = key, tracked_parts(parts)
        self._plates = {
            name: PlateTracker(key.plate, box, footage.size)
            for name, box in tracked_areas(parts).items()
            if key.plate and box
        }

    def follow(self, now: _Views, before: _Views, last: dict[str, Track]) -> dict[str, _Sighting]:
        sightings = map_at_once(
            lambda name: self._follow_surface(name, now, before, last.get(name)), self._names
        )
        found = {name: each for name, each in zip(self._names, sightings, strict=True) if each}
        if now.plate and before.plate:
            step = camera_step(now.plate, before.plate)
            for name, tracker in self._plates.items():
                earlier = last.get(name)
                start = earlier.to_key if isinstance(earlier, PlateTrack) else np.eye(3)
                track = tracker.follow(now.plate, step, start)
                found[name] = _Sighting(track, float(track.trust.mean()), _in_frame(track))
        return found

    def _follow_surface(
        self, name: str, now: _Views, before: _Views, last: Track | None
    ) -> _Sighting | None:
        surface = ELEMENT + name.removeprefix(CAST) if kind_of(name) == CAST else name
        view, previous, key = (each.surfaces.get(surface) for each in (now, before, self._key))
        if view is None or key is None:
            return None
        if kind_of(name) == CAST:
            footing = follow_footing(
                view, key, previous, last if isinstance(last, Footing) else None
            )
            return _Sighting(footing, footing.likeness, footing.in_frame)
        earlier = last if isinstance(last, SurfaceTrack) else SurfaceTrack.unmoved(key.box)
        track = follow_surface(view, key, previous, earlier)
        return _Sighting(track, mean_trust(view, track), 1)
