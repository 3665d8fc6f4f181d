"""A patch: a new version that keeps an earlier one's frames, but for one range."""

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
