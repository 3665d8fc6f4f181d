"""Evaluates a parameter as Resolve exports it: a value, or keys with Bézier handles."""

import json
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple

from mvoc.bridge.timeline.document import from_text

_HALVINGS = 40


class _Key(NamedTuple):
    frame: float
    value: float
    # Offsets in frames and value. (0, 0) on both sides of a stretch makes it straight.
    arriving: tuple[float, float]
    leaving: tuple[float, float]


def curve_of(parameter: dict[str, Any], axis: int) -> Callable[[float], float]:
    """`axis` picks one of a point's two values. Where there are keys, the plain value is stale."""
    stored = parameter.get("Key Frames") or {"0": {"Value": parameter["Parameter Value"]}}
    keys = sorted(_key(frame, fields, axis) for frame, fields in stored.items())
    frames = [key.frame for key in keys]

    def at(frame: float) -> float:
        after = bisect_right(frames, frame)
        if after in (0, len(keys)) or frames[after - 1] == frame:
            return keys[max(after - 1, 0)].value
        return _between(keys[after - 1], keys[after], frame)

    return at


def keyed_earlier(effect: str, frames: int) -> Any:
    """An effect from its OTIO text, for a clip that starts this many frames later."""

    def moved(fields: dict[str, Any]) -> dict[str, Any]:
        keys = {
            str(int(frame) - frames): key for frame, key in fields.get("Key Frames", {}).items()
        }
        return fields | {"Key Frames": keys} if keys else fields

    return from_text(json.dumps(json.loads(effect, object_hook=moved)))


def _key(frame: str, fields: dict[str, Any], axis: int) -> _Key:
    value = fields["Value"]
    if isinstance(value, list):
        return _Key(float(frame), float(value[axis]), (0, 0), (0, 0))
    arriving, leaving = (fields.get(name, {}).get(name, (0, 0)) for name in ("InBez", "OutBez"))
    return _Key(float(frame), float(value), tuple(arriving), tuple(leaving))


def _between(one: _Key, other: _Key, frame: float) -> float:
    def along(t: float, axis: int) -> float:
        start, end = ((key.frame, key.value)[axis] for key in (one, other))
        second, third = one.leaving[axis], end - start + other.arriving[axis]
        return float(
            start + 3 * t * (1 - t) * ((1 - t) * second + t * third) + t**3 * (end - start)
        )

    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if along(middle, 0) < frame else (low, middle)
    return round(along(high, 1), 9)
