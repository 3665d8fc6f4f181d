"""A patch: a new version that copies an earlier render and replaces one range of frames."""

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.value import PortablePath, Value

_LONGEST_BLEND = 4


class Patch(Value):
    earlier: PortablePath
    # The earlier render's identity stands for its frames, so that they need not be hashed.
    identity: str
    frames: FrameRange

    def share(self, frame: int, shot: FrameRange) -> float:
        """Return the weight, from 0 to 1, with which the new frame is blended over the old one."""
        # The weight ramps at each end of the patch, unless that is also an end of the shot.
        if frame not in self.frames:
            return 0
        steps = min(_LONGEST_BLEND, (self.frames.count - 1) // 2) + 1
        rise = 1 if self.frames.first == shot.first else (frame - self.frames.first + 1) / steps
        fall = 1 if self.frames.last == shot.last else (self.frames.last - frame + 1) / steps
        return min(rise, fall, 1)
