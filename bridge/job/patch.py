"""A patch: a new version that keeps an earlier one's frames, but for one range."""

import json
from pathlib import Path

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.value import PortablePath, Value

_LONGEST_BLEND = 4


class Patch(Value):
    earlier: PortablePath
    # That render's identity, which stands for its frames.
    identity: str
    frames: FrameRange

    def share(self, frame: int, shot: FrameRange) -> float:
        """How much of the new version a frame has. At the shot's own ends it need not blend."""
        if frame not in self.frames:
            return 0
        steps = min(_LONGEST_BLEND, (self.frames.count - 1) // 2) + 1
        rise = 1 if self.frames.first == shot.first else (frame - self.frames.first + 1) / steps
        fall = 1 if self.frames.last == shot.last else (self.frames.last - frame + 1) / steps
        return min(rise, fall, 1)


def load_patch(earlier: Path, frames: FrameRange, facts: dict[str, object]) -> Patch:
    """`facts` are the entries of `render.json` that the two versions must share."""
    try:
        report = dict(json.loads((earlier / "render.json").read_bytes()))
        identity = str(report["identity"])
    except (OSError, ValueError, TypeError, KeyError):
        raise InputError(f"{earlier}: is not a finished render. Give --patch its folder.") from None
    for name, wanted in facts.items():
        if report.get(name) != wanted:
            raise InputError(
                f"{earlier}: cannot be patched, as it has the {name} {report.get(name)} and this "
                f"render has {wanted}. Render the whole shot."
            )
    return Patch(earlier=earlier, identity=identity, frames=frames)
