"""Converts linear pixels to the 8-bit codes that the viewer draws."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mvoc.bridge.job.job import Job
from mvoc.bridge.work.preview import HalfPixels

Codes = NDArray[np.uint8]

CHANNELS = "RGBA"


class Display(NamedTuple):
    """The viewer's exposure (in stops), OpenColorIO view, and single channel to show, if any."""

    exposure: float = 0
    # A `view` of None means the view in the shot's settings.
    view: str | None = None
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
