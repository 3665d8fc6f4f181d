"""What a viewer asks of an engine, and what comes back: linear pixels at preview size."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mvoc.bridge.base.value import Value, stored_as
from mvoc.bridge.job.job import Job
from mvoc.bridge.shot.look import Look
from mvoc.bridge.work.base import BaseWork

WIDEST_PREVIEW = 2048

HalfPixels = NDArray[np.float16]
# Left, top, right and bottom; y runs down.
Edges = tuple[int, int, int, int]


class FrameFile(Value):
    """A frame of a render, as a file."""

    path: Path
    colour_space: str


class PreviewRequest(Value):
    # Its folder holds what its method's analysis found, if it has any.
    job: Job
    frame: int
    # `plate`, `paste`, `key`, `comp` or a pass by its folder; or a file.
    show: str | FrameFile
    # The longer side, at most.
    side: int = Field(ge=16, le=WIDEST_PREVIEW)
    # Counts up when files may have changed under their names.
    revision: int = 0
    # Whether the artist is on this frame, and so likely to ask for it again.
    is_current: bool = True


class ShowFrame(BaseWork):
    """Asks for a `Preview`, whose pixels come as the payload."""

    type: Literal["preview"] = "preview"
    request: Annotated[PreviewRequest, stored_as("order")]


class ElementGuide(Value):
    """Where an element is, in the plate's pixels with y down, and the look that it has there."""

    box: tuple[float, float, float, float]
    foot: tuple[float, float]
    look: Look | None


class Preview(Value):
    """The payload is RGBA or RGB within `box`. Outside that, the picture is the plate."""

    size: tuple[int, int]
    box: Edges
    channels: int
    guides: dict[str, ElementGuide] = Field(default_factory=dict)

    @classmethod
    def of(cls, pixels: np.ndarray) -> Self:
        height, width, channels = pixels.shape
        return cls(size=(width, height), box=(0, 0, width, height), channels=channels)

    @property
    def is_whole(self) -> bool:
        return self.box == (0, 0, *self.size)

    @property
    def slices(self) -> tuple[slice, slice]:
        left, top, right, bottom = self.box
        return slice(top, bottom), slice(left, right)

    def pixels(self, payload: bytes) -> HalfPixels:
        left, top, right, bottom = self.box
        return np.frombuffer(payload, "<f2").reshape(bottom - top, right - left, self.channels)
