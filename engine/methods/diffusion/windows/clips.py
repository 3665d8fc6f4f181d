"""Reads a window (a run of frames) as the small display-encoded clips that the model takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL.Image import Resampling

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.job import Job
from mvoc.engine.methods.diffusion.backbones.resize import in_eight_bits
from mvoc.engine.pixels.boxes import Box, Size
from mvoc.engine.pixels.geometry import shift, stretch
from mvoc.engine.pixels.layers import Layers, LayerSource, Matrix, over, resized, size_of
from mvoc.engine.pixels.threads import map_ahead

# With `--sources layers`, the model sees each element on its own, over this grey.
_BACKING = np.full(3, 0.18, np.float32)


def model_pixels(job: Job) -> float:
    assert job.model
    return (job.settings.resolution or job.model.profile.resolution) ** 2 * 9 / 16


@dataclass(frozen=True)
class WindowRequest:
    key: int
    frames: range
    # `padded` is `frames`, extended to a length that the model accepts.
    padded: list[int]
    crop: Box
    # `carried` is the previous window's result minus the paste, on this window's first frame.
    # It is None if that frame is a key.
    carried: Pixels | None


@dataclass
class ElementClip:
    mattes: list[Pixels] = field(default_factory=list)
    # Only `--sources layers` fills these two. `pictures` holds the element before it is placed,
    # and `affines` holds the matrices that map the comp's coordinates to each picture's.
    pictures: list[Pixels] = field(default_factory=list)
    affines: list[Matrix] = field(default_factory=list)


@dataclass
class Clips:
    paste: list[Pixels]
    plate: list[Pixels]
    elements: dict[str, ElementClip]

    @classmethod
    def joined(cls, parts: list["Clips"]) -> "Clips":
        whole = cls([], [], {name: ElementClip() for name in parts[0].elements})
        for part in parts:
            whole.paste += part.paste
            whole.plate += part.plate
            for name, own in part.elements.items():
                whole.elements[name].mattes += own.mattes
                whole.elements[name].pictures += own.pictures
                whole.elements[name].affines += own.affines
        return whole

    @property
    def first_mattes(self) -> list[Pixels]:
        return [element.mattes[0] for element in self.elements.values()]


class ClipMaker:
    def __init__(self, job: Job, footage: LayerSource, crop: Box, cell: int) -> None:
        self._job, self._footage, self._crop, self._cell = job, footage, crop, cell
        self._is_paper = job.settings.preset == "paper"
        self.size = self._model_size(crop.size)

    def clips(self, frames: Sequence[int]) -> Clips:
        distinct = list(dict.fromkeys(frames))
        clips = map_ahead(self._one_frame, distinct, self._footage.size)
        by_frame = dict(zip(distinct, clips, strict=True))
        return Clips.joined([by_frame[frame] for frame in frames])

    def _one_frame(self, frame: int) -> Clips:
        layers = self._footage.layers(frame)
        cropped = layers.cropped(self._crop)
        mattes = {name: resized(x[..., 3], self.size) for name, x in cropped.elements.items()}
        elements = {name: ElementClip([matte]) for name, matte in mattes.items()}
        clips = Clips([self._picture(cropped.paste(), self.size)], [], elements)
        if self._job.settings.sources == "layers":
            self._add_sources(clips, layers)
        return clips

    def key(self, frame: int) -> Pixels:
        footage = self._footage
        key = (footage.raw_key if self._is_paper else footage.key)(footage.layers(frame))
        return self._picture(key[self._crop.slices], self.size)

    def _add_sources(self, clips: Clips, layers: Layers) -> None:
        clips.plate.append(self._picture(layers.plate[self._crop.slices], self.size))
        for name, clip in clips.elements.items():
            shot = over({name: self._footage.source_rgba(name, layers.frame)}, _BACKING)
            clip.pictures.append(self._picture(shot, self._model_size(size_of(shot))))
            to_source = np.linalg.pinv(self._footage.placement(name, layers.frame))
            from_comp = np.linalg.inv(_to_unit(self._crop))
            clip.affines.append((_to_unit(Box(0, 0, *size_of(shot))) @ to_source @ from_comp)[:2])

    def _picture(self, linear: Pixels, size: Size) -> Pixels:
        if self._is_paper:
            return in_eight_bits(self._footage.view.encode(linear), size, Resampling.LANCZOS)
        return self._footage.view.encode(resized(linear, size))

    def _model_size(self, size: Size) -> Size:
        """Scale to the model's pixel count, with square pixels. The paper preset never enlarges."""
        width, height = size[0] * self._job.plate_header.pixel_aspect, size[1]
        scale = math.sqrt(model_pixels(self._job) / (width * height))
        scale = min(scale, 1) if self._is_paper else scale
        cells = (max(round(side * scale / self._cell), 2) for side in (width, height))
        return next(cells) * self._cell, next(cells) * self._cell


def _to_unit(box: Box) -> Matrix:
    """Return the map from pixels to coordinates that run from -1 to 1 across the box."""
    return shift(-1, -1) @ stretch(2 / box.size[0], 2 / box.size[1]) @ shift(-box.left, -box.top)
