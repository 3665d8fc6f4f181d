"""From linear light to what the screen shows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mvoc.bridge.job.job import Job
from mvoc.bridge.work.preview import HalfPixels

Codes = NDArray[np.uint8]

CHANNELS = "RGBA"


class Display(NamedTuple):
    # In stops.
    exposure: float = 0
    # One of the colour config's. None is the shot's own, as its review movie has.
    view: str | None = None
    # One of `CHANNELS`, alone.
    channel: str | None = None

    def codes(self, linear: HalfPixels, job: Job) -> Codes:
        if self.channel == "A":
            alpha = linear[..., 3:] if linear.shape[2] == 4 else np.ones_like(linear[..., :1])
            return _rounded(np.repeat(alpha.astype(np.float32), 3, axis=2))
        encode = job.quick_display(self.view)
        shown = encode(linear[..., :3].astype(np.float32) * np.float32(2**self.exposure))
        return _rounded(shown[..., [CHANNELS.index(self.channel)] * 3] if self.channel else shown)


def _rounded(shown: np.ndarray) -> Codes:
    return np.ascontiguousarray(shown.clip(0, 1) * 255 + 0.5, np.uint8)
