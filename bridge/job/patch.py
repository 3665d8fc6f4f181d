"""A patch: a new version that copies an earlier render and replaces one range of frames."""

from pydantic import Field

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.output_folder import STATE
from mvoc.bridge.base.value import PortablePath, Value
from mvoc.bridge.job.output_format import OutputFormat
from mvoc.bridge.shot.shot import Shot

PLATE_RECORD = f"{STATE}/plate.json"
_LONGEST_BLEND = 4


class PlateRecord(Value):
    """A render's plate, by which a patch or an export finds it and knows it as the same."""

    # This is a digest of the plate on each frame.
    frames: dict[int, str] = Field(default_factory=dict)
    # This shot has only the plate, as it was read with the render's flags.
    shot: Shot | None = None


class Patch(Value):
    earlier: PortablePath
    # This is the earlier render's identity.
    identity: str
    frames: FrameRange
    # This is the earlier render's format, if that differs from the new render's.
    output_format: OutputFormat | None = None

    def share(self, frame: int, shot: FrameRange) -> float:
        """Return the weight, from 0 to 1, with which the new frame is blended over the old one."""
        # The weight ramps at each end of the patch, unless that is also an end of the shot.
        if frame not in self.frames:
            return 0
        steps = min(_LONGEST_BLEND, (self.frames.count - 1) // 2) + 1
        rise = 1 if self.frames.first == shot.first else (frame - self.frames.first + 1) / steps
        fall = 1 if self.frames.last == shot.last else (self.frames.last - frame + 1) / steps
        return min(rise, fall, 1)
