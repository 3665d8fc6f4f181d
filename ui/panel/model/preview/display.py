"""Converts linear pixels to the 8-bit codes that the viewer draws."""

from functools import lru_cache
from typing import NamedTuple

import cv2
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
        if not linear.size:
            return np.empty((*linear.shape[:2], 3), np.uint8)
        if self.channel == "A":
            alpha = linear[..., 3:] if linear.shape[2] == 4 else np.ones_like(linear[..., :1])
            return _rounded(np.repeat(alpha.astype(np.float32), 3, axis=2))
        encode = job.quick_display(self.view)
        exposed = cv2.LUT(linear[..., :3].view(np.uint16), _exposed(self.exposure))
        shown = encode(np.asarray(exposed, np.float32))
        return _rounded(shown[..., [CHANNELS.index(self.channel)] * 3] if self.channel else shown)


@lru_cache(1)
def _exposed(stops: float) -> NDArray[np.float32]:
    """Return every half float at an exposure, by its bits. numpy is slower to convert them."""
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    return np.nan_to_num(halves).astype(np.float32) * np.float32(2**stops)


def _rounded(shown: np.ndarray) -> Codes:
    return np.asarray(cv2.addWeighted(shown, 255, shown, 0, 0, dtype=cv2.CV_8U), np.uint8)
