"""Cuts a shot into overlapping windows that run outward from each key."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.shot.placement import blend_weights


class Window(NamedTuple):
    """Frames that the model generates together, in the model's order, which may be backwards."""

    key: int
    frames: range
    # `after` names the window that supplies the first frame. It is None if that frame is the key.
    after: str | None

    @property
    def name(self) -> str:
        return f"window_{self.frames[0]}_to_{self.frames[-1]}"


def plan_windows(shot: FrameRange, keys: list[int], length: int) -> list[Window]:
    """Cover the frames from each key to the neighbouring keys, with windows in dependency order."""
    windows: list[Window] = []
    bounds = [shot.first - 1, *sorted(keys), shot.last + 1]
    for before, key, after in zip(bounds, bounds[1:], bounds[2:], strict=False):
        forwards, backwards = range(key, after), range(key, before, -1)
        for run in [run for run in (forwards, backwards) if len(run) > 1] or [forwards]:
            windows += _chain(key, run, length)
    return windows


def window_weights(windows: list[Window]) -> dict[int, dict[str, float]]:
    """Return {frame: {window name: weight}}. The weights cross-fade windows that overlap."""
    # A window's weight is tent-shaped: highest on its middle frame, and lowest at both ends.
    tents: dict[int, dict[Window, float]] = defaultdict(dict)
    for window in windows:
        for index, frame in enumerate(window.frames):
            tents[frame][window] = min(index + 1, len(window.frames) - index)
    return {frame: _shares(frame, tent) for frame, tent in tents.items()}


def _shares(frame: int, tents: dict[Window, float]) -> dict[str, float]:
    shares: dict[str, float] = {}
    for key, weight in blend_weights(list({window.key for window in tents}), frame).items():
        own = {window.name: tent for window, tent in tents.items() if window.key == key}
        shares |= {name: weight * tent / sum(own.values()) for name, tent in own.items()}
    return shares


def _chain(key: int, run: range, length: int) -> Iterator[Window]:
    """Yield overlapping windows along `run`, spread evenly so that all have the same length."""
    longest_stride = length - math.ceil(length / 4)
    spare = max(len(run) - length, 0)
    joins = math.ceil(spare / longest_stride)
    after = None
    for index in range(joins + 1):
        start = index * spare // max(joins, 1)
        window = Window(key, run[start : start + length], after)
        after = window.name
        yield window
