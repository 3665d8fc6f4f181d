"""Reads a window (a run of frames) as the small display-encoded clips that the model takes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL.Image import Resampling

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.job import Job
from mvoc.engine.methods.diffusion.backbones.resize import in_eight_bits
from mvoc.engine.methods.diffusion.source import SourceComp
from mvoc.engine.methods.digest import footage_digest
from mvoc.engine.pixels.boxes import Box, Size
from mvoc.engine.pixels.geometry import shift, stretch
from mvoc.engine.pixels.layers import Layers, Matrix, over, resized, size_of
from mvoc.engine.pixels.parallel.threads import map_ahead

# With `--sources layers`, the model sees each element on its own, over this grey.
_BACKING = np.full(3, 0.18, np.float32)


def model_pixels(job: Job) -> float:
    assert job.model
    return (job.settings.resolution or job.model.profile.resolution) ** 2 * 9 / 16


def model_size(job: Job, size: Size, cell: int) -> Size:
    """Scale a size to the model's pixel count, with square pixels and in whole cells."""
    width, height = size[0] * job.plate_header.pixel_aspect, size[1]
    is_paper, scale = (
        job.settings.is_paper,
        math.sqrt(model_pixels(job) / (width * height)),
    )
    # The paper never enlarges a picture.
    scale = min(scale, 1) if is_paper else scale
    across, down = (max(round(side * scale / cell), 2) for side in (width, height))
    if not is_paper:
        # Rounding up must not exceed the count, which would make Wan's 1280×704 into 1280×736.
        down = max(min(down, int(model_pixels(job) / cell**2 / across)), 2)
    return across * cell, down * cell


class WindowRequest(NamedTuple):
    source: SourceComp
    key: int
    frames: range
    crop: Box
    # `carried` is the previous window's result minus the source, on this window's first frame.
    # It is None if that frame is a key.
    carried: Pixels | None


class ElementClip(NamedTuple):
    mattes: Pixels
    # Only `--sources layers` has these two. `pictures` holds the element before it is placed, and
    # `affines` holds the matrices that map the comp's coordinates to each picture's (Eq. 13).
    pictures: Pixels | None = None
    affines: Matrix | None = None


class Clips(NamedTuple):
    """A window's pictures. The first axis of each array is the frame."""

    comp: Pixels
    # Only `--sources layers` has the plate.
    plate: Pixels | None
    elements: dict[str, ElementClip]
    # Frames that hold the same footage have the same digest.
    digests: list[str]

    @classmethod
    def joined(cls, parts: list["Clips"]) -> "Clips":
        def joined(arrays: Sequence[Any]) -> Any:
            return None if arrays[0] is None else np.concatenate(arrays)

        elements = {
            name: ElementClip(*map(joined, zip(*(x.elements[name] for x in parts), strict=True)))
            for name in parts[0].elements
        }
        comp, plate = joined([x.comp for x in parts]), joined([x.plate for x in parts])
        return cls(comp, plate, elements, [each for x in parts for each in x.digests])

    @property
    def first_mattes(self) -> list[Pixels]:
        return [element.mattes[0] for element in self.elements.values()]


class ClipMaker:
    def __init__(self, source: SourceComp, crop: Box, cell: int) -> None:
        self._source, self._crop, self._cell = source, crop, cell
        self._job, self._footage = source.workspace.job, source.workspace.footage
        self.size = model_size(self._job, crop.size, cell)

    def clips(self, frames: Sequence[int]) -> Clips:
        distinct = list(dict.fromkeys(frames))
        clips = map_ahead(self._one_frame, distinct, self._footage.size)
        by_frame = dict(zip(distinct, clips, strict=True))
        return Clips.joined([by_frame[frame] for frame in frames])

    def key(self, frame: int) -> Pixels:
        return self._cropped(self._source.key(self._footage.layers(frame)))

    def _one_frame(self, frame: int) -> Clips:
        layers, part = self._footage.layers(frame), self._crop.slices
        comp, digests = self._cropped(self._source.comp(layers))[None], [footage_digest(layers)]
        mattes = {x: resized(y[part][..., 3], self.size)[None] for x, y in layers.elements.items()}
        if self._job.settings.sources == "comp":
            return Clips(comp, None, {name: ElementClip(x) for name, x in mattes.items()}, digests)
        elements = {name: self._as_shot(name, x, layers) for name, x in mattes.items()}
        return Clips(comp, self._cropped(layers.plate)[None], elements, digests)

    def _as_shot(self, name: str, mattes: Pixels, layers: Layers) -> ElementClip:
        shot = over({name: self._footage.source_rgba(name, layers.frame)}, _BACKING)
        picture = self._picture(shot, model_size(self._job, size_of(shot), self._cell))
        to_source = np.linalg.pinv(self._footage.placement(name, layers.frame))
        affine = (
            _to_unit(Box(0, 0, *size_of(shot))) @ to_source @ np.linalg.inv(_to_unit(self._crop))
        )
        return ElementClip(mattes, picture[None], affine[None, :2])

    def _cropped(self, linear: Pixels) -> Pixels:
        return self._picture(linear[self._crop.slices], self.size)

    def _picture(self, linear: Pixels, size: Size) -> Pixels:
        if self._job.settings.is_paper:
            return in_eight_bits(self._footage.view.encode(linear), size, Resampling.LANCZOS)
        return self._footage.view.encode(resized(linear, size))


def _to_unit(box: Box) -> Matrix:
    """Return the map from pixels to coordinates that run from -1 to 1 across the box."""
    return shift(-1, -1) @ stretch(2 / box.size[0], 2 / box.size[1]) @ shift(-box.left, -box.top)
