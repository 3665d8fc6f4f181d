"""Writes a frame's passes, its comp and its picture for the review."""

import re
from typing import Any

import numpy as np
import OpenImageIO as oiio

from mvoc.bridge.job.folder import RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.passes import comp_clip, comp_files, pass_files, review_files
from mvoc.bridge.shot.footage import Sequence
from mvoc.bridge.shot.shot import Clip
from mvoc.engine.files.comp import clip_to_format, comp_image, tag_colour
from mvoc.engine.files.images import Image, to_stored, write_image
from mvoc.engine.files.thumbnails import before_and_after
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.layers import Layers, frame_of
from mvoc.engine.pixels.passes import FLOOR, Passes
from mvoc.engine.pixels.split import split


class PassWriter:
    def __init__(self, job: Job) -> None:
        self._job, self.folder = job, RenderFolder(job)
        self.passes, self.review, self.comp = pass_files(job), review_files(job), comp_files(job)

    def comp_movie(self) -> Clip:
        """A movie has no gaps, so it holds the finished stretch that this job's frames are in."""
        frames = next(run for run in self.folder.finished() if run.covers(self._job.frames))
        return comp_clip(self._job, frames)

    def clips(self) -> dict[str, list[Clip]]:
        """What there is of each pass, for the timeline."""
        finished = self.folder.finished()
        clips = {
            name: [Clip(footage=sequence, frames=run, source_start=run.first) for run in finished]
            for name, sequence in (self.passes | {"comp": self.comp}).items()
        }
        return clips | ({"comp": [self.comp_movie()]} if self._job.output_format.movie else {})

    def write(self, layers: Layers, passes: Passes, plate: Image) -> None:
        passes = clip_to_format(self._job, passes, layers.plate)
        depth, spec = pass_depth(plate), self._spec(plate)
        for name, (pixels, box) in self._parts(layers, passes).items():
            self._save(self.passes[name], layers.frame, _pass_image(name, pixels, box, depth, spec))
        self._save(
            self.review, layers.frame, Image.plain(before_and_after(self._job, layers, passes))
        )
        self._save(
            self.comp,
            layers.frame,
            comp_image(self._job, layers.frame, plate, layers.plate, passes),
        )

    def _parts(self, layers: Layers, passes: Passes) -> dict[str, tuple[np.ndarray, Box]]:
        """Each pass, and the box outside which it does nothing."""
        floor = passes.box(FLOOR)
        parts = {"shadow": (passes.shadow, floor), "light": (passes.light, floor)}
        parts |= {f"element/{name}": (x, passes.box(name)) for name, x in passes.elements.items()}
        if self._job.settings.split:
            for element, own in split(layers, passes).items():
                parts[f"split/{element}/shadow"] = own.shadow, floor
                parts[f"split/{element}/light"] = own.light, floor
                parts[f"split/{element}/ungraded"] = own.ungraded, layers.box(element)
        return parts | {"effect": (passes.effect[..., None], passes.bounds)}

    def _save(self, sequence: Sequence, frame: int, image: Image) -> None:
        write_image(sequence.file(frame), image, self.folder.atomic_path)

    def _spec(self, plate: Image) -> Any:
        spec = oiio.ImageSpec(plate.spec.roi_full, "half")
        spec.attribute("PixelAspectRatio", self._job.plate_header.pixel_aspect)
        tag_colour(spec, self._job.colours, self._job.working_space)
        return spec


def pass_depth(plate: Image) -> np.dtype:
    return np.dtype(np.float32 if plate.pixels.dtype == np.float32 else np.float16)


def _pass_image(name: str, pixels: np.ndarray, box: Box, depth: np.dtype, spec: Any) -> Image:
    """A shadow covers the frame, since a host would take what it lacks for black."""
    frame = frame_of(pixels)
    box = box.grown(1).within(frame) or frame
    # Adding 0 does away with negative zeros, which would widen the window.
    part = to_stored(pixels[box.slices] + np.float32(0), depth)
    if re.fullmatch("(split/.+/)?shadow", name):
        whole = np.ones(pixels.shape, depth)
        whole[box.slices] = part
        return Image(whole, spec)
    placed = oiio.ImageSpec(spec)
    placed.x, placed.y = spec.x + box.left, spec.y + box.top
    return Image(part, placed).tight()
