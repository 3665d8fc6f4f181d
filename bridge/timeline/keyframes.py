"""Evaluates a parameter from Resolve's export: a constant, or keyframes with Bézier handles."""

import json
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple

from mvoc.bridge.timeline.document import from_text

_BISECTION_STEPS = 40


class _Keyframe(NamedTuple):
    frame: float
    value: float
    # The handles, as (frame, value) offsets. A segment whose two handles are (0, 0) is straight.
    in_handle: tuple[float, float]
    out_handle: tuple[float, float]


def curve_of(parameter: dict[str, Any], axis: int) -> Callable[[float], float]:
    """Return a parameter as a function of the frame. `axis` picks a point's x or y."""
    # Prefer the keyframes, since an animated parameter's "Parameter Value" is out of date.
    stored = parameter.get("Key Frames") or {"0": {"Value": parameter["Parameter Value"]}}
    keys = sorted(_keyframe(frame, fields, axis) for frame, fields in stored.items())
    frames = [key.frame for key in keys]

    def at(frame: float) -> float:
        after = bisect_right(frames, frame)
        if after in (0, len(keys)) or frames[after - 1] == frame:
            return keys[max(after - 1, 0)].value
        return _interpolate(keys[after - 1], keys[after], frame)

    return at


def shift_keyframes(effect: str, frames: int) -> Any:
    """Parse an effect's OTIO text, and move its keyframes earlier by this many frames."""

    def moved(fields: dict[str, Any]) -> dict[str, Any]:
        keys = fields.get("Key Frames", {})
        shifted = {str(int(frame) - frames): key for frame, key in keys.items()}
        return fields | {"Key Frames": shifted} if shifted else fields

    return from_text(json.dumps(json.loads(effect, object_hook=moved)))


def _keyframe(frame: str, fields: dict[str, Any], axis: int) -> _Keyframe:
    value = fields["Value"]
    if isinstance(value, list):
        return _Keyframe(float(frame), float(value[axis]), (0, 0), (0, 0))
    handles = (tuple(fields.get(name, {}).get(name, (0, 0))) for name in ("InBez", "OutBez"))
    return _Keyframe(float(frame), float(value), *handles)


def _interpolate(one: _Keyframe, other: _Keyframe, frame: float) -> float:
    def bezier(t: float, axis: int) -> float:
        start, end = ((key.frame, key.value)[axis] for key in (one, other))
        second, third = one.out_handle[axis], end - start + other.in_handle[axis]
        return start + 3 * t * (1 - t) * ((1 - t) * second + t * third) + t**3 * (end - start)

    low, high = 0.0, 1.0
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        low, high = (middle, high) if bezier(middle, 0) < frame else (low, middle)
    return round(bezier(high, 1), 9)
