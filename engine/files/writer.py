"""Writes a frame's passes, comp and review picture."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.job.folder import RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.passes import comp_files, pass_files, review_files
from mvoc.engine.files.comp import clip_to_format, comp_image, new_spec
from mvoc.engine.files.images import Image, to_stored, write_image
from mvoc.engine.files.thumbnails import before_and_after
from mvoc.engine.pixels.boxes import Box, PixelPatch
from mvoc.engine.pixels.layers import Layers, frame_of
from mvoc.engine.pixels.passes import FLOOR, Passes
from mvoc.engine.pixels.split import split


class PassWriter:
    def __init__(self, job: Job, folder: RenderFolder) -> None:
        self._job, self.folder = job, folder
        self.passes, self.review, self.comp = pass_files(job), review_files(job), comp_files(job)

    @cached_property
    def finished(self) -> list[FrameRange]:
        """The shot's finished frames. Use this only once the job's frames have been written."""
        return self.folder.finished_ranges()

    def write(self, layers: Layers, passes: Passes, plate: Image) -> None:
        for path, image in self.images(layers, passes, plate, self._job.settings.split):
            write_image(path, image, self.folder.atomic_path)

    def images(
        self, layers: Layers, passes: Passes, plate: Image, with_split: bool
    ) -> Iterator[tuple[Path, Image]]:
        """Yield each of a frame's files with its picture."""
        job, frame = self._job, layers.frame
        passes = clip_to_format(job, passes, layers.plate)
        spec = new_spec(job, plate, job.working_space)
        for name, pixels, box in _parts(layers, passes, with_split):
            image = _pass_image(name, pixels, box, plate, spec, job.settings.full_frame)
            yield self.passes[name].file(frame), image
        changed = PixelPatch(passes.bounds, passes.changed_part(layers.plate))
        yield self.review.file(frame), Image.plain(before_and_after(job, layers, changed))
        yield self.comp.file(frame), comp_image(job, frame, plate, changed.pixels, passes)


def _parts(
    layers: Layers, passes: Passes, with_split: bool
) -> Iterator[tuple[str, np.ndarray, Box]]:
    """Yield each pass's name and pixels, and the box outside which the pass has no effect."""
    floor = passes.box(FLOOR)
    yield "shadow", passes.shadow, floor
    yield "light", passes.light, floor
    for name, rgba in passes.elements.items():
        yield f"element/{name}", rgba, passes.box(name)
    for name, share in split(layers, passes) if with_split else ():
        yield f"split/{name}/shadow", share.shadow, floor
        yield f"split/{name}/light", share.light, floor
        yield f"split/{name}/ungraded", share.ungraded, layers.box(name)
    yield "effect", passes.effect[..., None], passes.bounds


def pass_depth(plate: Image) -> np.dtype:
    return np.dtype(np.float32 if plate.pixels.dtype == np.float32 else np.float16)


def _pass_image(
    name: str, pixels: np.ndarray, box: Box, plate: Image, spec: Any, is_full: bool
) -> Image:
    """Crop a pass to its content unless `is_full`. Never crop a shadow: hosts pad with black."""
    frame, depth, placed = frame_of(pixels), pass_depth(plate), oiio.ImageSpec(spec)
    box = box.grown(1).within(frame) or frame
    # Adding 0 removes negative zeros, which would widen the data window.
    part = to_stored(pixels[box.slices] + np.float32(0), depth)
    is_shadow = bool(re.fullmatch("(split/.+/)?shadow", name))
    if is_shadow or is_full:
        # The shadow multiplies the whole plate, and so has to cover its overscan too.
        window = plate.whole_window
        whole = np.full((*window.size[::-1], part.shape[2]), is_shadow, depth)
        whole[box.moved(*plate.display_window[:2]).relative_to(window).slices] = part
        placed.x, placed.y = window[:2]
        return Image(whole, placed)
    placed.x, placed.y = spec.x + box.left, spec.y + box.top
    return Image(part, placed).tight()
