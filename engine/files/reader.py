"""Reads a shot's clips as `Layers`, applying each element's matte, placement and holdouts."""

from collections.abc import Callable, Hashable
from functools import cache, reduce
from typing import TypeVar

import numpy as np

from mvoc.bridge.colour.spaces import Encoding, Pixels
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.progress import OnNotice
from mvoc.bridge.shot.shot import Clip, Element, HoldoutClip
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.files.images import Image
from mvoc.engine.files.keys import Key
from mvoc.engine.pixels.boxes import NOWHERE, Box, Size, blank
from mvoc.engine.pixels.geometry import placed, placement_matrix, shift, stretch
from mvoc.engine.pixels.layers import Layers, Matrix, resized
from mvoc.engine.pixels.memo import Memo
from mvoc.engine.pixels.transform import faded, framed
from mvoc.engine.pixels.treatment import treated

T = TypeVar("T")


class ShotReader:
    """The `LayerSource` for a job. Only the viewer's previews give the optional arguments."""

    def __init__(
        self,
        job: Job,
        notice: OnNotice,
        size: Size | None = None,
        decoder: Decoder | None = None,
        memo: Memo | None = None,
    ) -> None:
        self._job, self._notice, self._memo = job, notice, memo
        self.decoder = decoder or Decoder(job, notice)
        self._elements = {element.name: element for element in job.shot.elements}
        self._keys = {key.frames.first: key for key in job.shot.keys}
        self.size = size or job.plate_header.size
        self._zoom = stretch(*np.divide(self.size, job.plate_header.size))

    @property
    def view(self) -> Encoding:
        return self._job.display

    def close(self) -> None:
        self.decoder.close()

    def plate_image(self, frame: int) -> Image:
        return self.decoder.image(self._job.shot.plate, frame)

    def plate(self, frame: int) -> Pixels:
        clip = self._job.shot.plate
        return self._cached(clip, frame, lambda: resized(self.decoder.rgb(clip, frame), self.size))

    def layers(self, frame: int) -> Layers:
        elements, boxes = {}, {}
        for name, element in self._elements.items():
            elements[name], boxes[name] = self._placed(element, frame)
        layers = Layers(frame, self.plate(frame), elements, boxes, depth=self._depth(frame))
        return self._held_out(layers)

    def raw_key(self, layers: Layers) -> Pixels:
        return self._key(layers).raw()

    def key(self, layers: Layers) -> Pixels:
        return self._key(layers).cleaned()

    def source_rgba(self, element: str, frame: int) -> Pixels:
        clip = self._elements[element].clip
        if frame not in clip.frames:
            return np.zeros((*self._job.header(clip).size[::-1], 4), np.float32)
        return self.decoder.rgba(clip, frame)

    def placement(self, element: str, frame: float) -> Matrix:
        layer = self._elements[element]
        matrix, width = self._unflopped(layer, frame), self._job.header(layer.clip).width
        return matrix @ shift(width, 0) @ stretch(-1, 1) if layer.treatment.flop else matrix

    def _unflopped(self, layer: Element, frame: float) -> Matrix:
        plate = self._job.plate_header
        header, aspect = self._job.header(layer.clip), plate.pixel_aspect
        matrix = placement_matrix(layer.placement, frame, header.height, plate.height, aspect)
        if not layer.transforms and not self._job.shot.transforms:
            return matrix
        plate_to_frame = framed(self._job.shot.transforms, frame, plate, plate, np.eye(3))
        element_to_frame = framed(layer.transforms, frame, header, plate, matrix)
        # Round, so that an element with the same transforms as the plate is not resampled.
        return (np.linalg.pinv(plate_to_frame) @ element_to_frame).round(9)

    def _held_out(self, layers: Layers) -> Layers:
        clips = [clip for clip in self._job.shot.holdouts if layers.frame in clip.frames]
        if not clips:
            return layers

        @cache
        def joined(*some: HoldoutClip) -> Pixels:
            size = self._job.plate_header.size
            mattes = (resized(self._on_picture(x, layers.frame, size), self.size) for x in some)
            return reduce(np.maximum, mattes)

        over = {name: [x for x in clips if x.is_over(name)] for name in layers.elements}
        return layers.held_out(joined(*clips), {name: joined(*x) for name, x in over.items() if x})

    def _cached(self, layer: Hashable, frame: int, read: Callable[[], T]) -> T:
        return self._memo.get((layer, self.size), frame, read) if self._memo else read()

    def _depth(self, frame: int) -> Pixels | None:
        clip = self._job.shot.depth
        return self.decoder.depth(clip, frame) if clip else None

    def _key(self, layers: Layers) -> Key:
        clip = self._keys[layers.frame]
        values = self.decoder.values(clip, layers.frame)
        return Key(self._job, clip, values, layers.paste(), self._notice)

    def _placed(self, element: Element, frame: int) -> tuple[Pixels, Box]:
        cut = self._cached(element.name, frame, lambda: self._cut_out(element, frame))
        if cut is None:
            return blank((*self.size[::-1], 4)), NOWHERE

        def matrix_at(time: float) -> Matrix:
            return self._zoom @ self.placement(element.name, frame + time)

        rgba, box = cut
        rgba = faded(rgba, box, element.transforms, frame, self._job.header(element.clip))
        rgba, box = placed(rgba, box, matrix_at, element.placement.shutter, self.size)
        pixel = np.diag(self._zoom)[:2] / (self._job.plate_header.pixel_aspect, 1)
        return treated(rgba, box, element.treatment, pixel)

    def _cut_out(self, element: Element, frame: int) -> tuple[Pixels, Box] | None:
        """Return an element's matted pixels and their box in its footage, or None if none shows."""
        clip, header = element.clip, self._job.header(element.clip)
        if frame not in clip.frames:
            return None
        if element.matte is None:
            box = self.decoder.image(clip, frame).occupied(header.alpha)
            return (self.decoder.rgba(clip, frame, box), box) if box else None
        matte, window = self._matte(element.matte, frame, header.size)
        if (solid := Box.around(matte[..., 0] > 0)) is None:
            return None
        box = solid.moved(*window[:2])
        rgba, matte = self.decoder.rgba(clip, frame, box), matte[solid.slices]
        alpha = rgba[..., 3:]
        # Use the lower of matte and alpha. They are often equal, so multiplying would thin edges.
        keep = np.divide(np.minimum(matte, alpha), alpha, out=matte.copy(), where=alpha > 0)
        return rgba * keep, box

    def _matte(self, clip: Clip, frame: int, size: Size) -> tuple[Pixels, Box]:
        """Return a matte and its box. A matte not of `size` is fitted to it, without overscan."""
        if self._job.header(clip).size != size:
            return resized(self._on_picture(clip, frame, size), size), Box(0, 0, *size)
        window = self.decoder.window(clip, frame)
        return self.decoder.matte(clip, frame, window), window

    def _on_picture(self, clip: Clip, frame: int, size: Size) -> Pixels:
        """Return the part of a matte that covers a picture: all of it, unless it is aligned."""
        if not clip.read_options.align:
            return self.decoder.matte(clip, frame)
        own = self._job.header(clip).size
        left, bottom = clip.read_options.origin(own, size)
        return self.decoder.matte(
            clip, frame, Box(0, 0, *size).moved(-left, own[1] + bottom - size[1])
        )
