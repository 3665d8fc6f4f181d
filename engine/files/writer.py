"""Writes a frame's passes, comp and review picture, or reuses earlier ones for `--patch`."""

import re
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.folder import RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.passes import comp_clip, comp_files, pass_files, path_in_earlier, review_files
from mvoc.bridge.shot.footage import Sequence
from mvoc.bridge.shot.shot import Clip
from mvoc.engine.files.comp import clip_to_format, comp_image, new_spec
from mvoc.engine.files.images import Image, read_image, to_stored, write_image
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
        """Return the comp movie's clip: the job's frames, and finished frames that adjoin them."""
        frames = next(run for run in self.folder.finished_ranges() if run.covers(self._job.frames))
        return comp_clip(self._job, frames)

    def clips(self) -> dict[str, list[Clip]]:
        """Return the finished frames of each pass as clips for the result timeline."""
        finished = self.folder.finished_ranges()
        clips = {
            name: [Clip(footage=sequence, frames=run, source_start=run.first) for run in finished]
            for name, sequence in (self.passes | {"comp": self.comp}).items()
        }
        return clips | ({"comp": [self.comp_movie()]} if self._job.output_format.movie else {})

    def write(self, layers: Layers, passes: Passes, plate: Image) -> None:
        def save(sequence: Sequence, image: Image) -> None:
            write_image(sequence.file(layers.frame), image, self.folder.atomic_path)

        job = self._job
        passes = clip_to_format(job, passes, layers.plate)
        depth, spec = pass_depth(plate), new_spec(job, plate, job.working_space)
        for name, (pixels, box) in self._parts(layers, passes).items():
            save(self.passes[name], _pass_image(name, pixels, box, depth, spec))
        save(self.review, Image.plain(before_and_after(job, layers, passes)))
        save(self.comp, comp_image(job, layers.frame, plate, layers.plate, passes))

    def _parts(self, layers: Layers, passes: Passes) -> dict[str, tuple[np.ndarray, Box]]:
        """Return each pass by its name, with the box outside which the pass has no effect."""
        floor = passes.box(FLOOR)
        parts = {"shadow": (passes.shadow, floor), "light": (passes.light, floor)}
        parts |= {f"element/{name}": (x, passes.box(name)) for name, x in passes.elements.items()}
        if self._job.settings.split:
            for element, share in split(layers, passes).items():
                parts[f"split/{element}/shadow"] = share.shadow, floor
                parts[f"split/{element}/light"] = share.light, floor
                parts[f"split/{element}/ungraded"] = share.ungraded, layers.box(element)
        return parts | {"effect": (passes.effect[..., None], passes.bounds)}


def pass_depth(plate: Image) -> np.dtype:
    return np.dtype(np.float32 if plate.pixels.dtype == np.float32 else np.float16)


def _pass_image(name: str, pixels: np.ndarray, box: Box, depth: np.dtype, spec: Any) -> Image:
    """Crop a pass to its content. Keep a shadow whole, since a host would pad it with black."""
    frame = frame_of(pixels)
    box = box.grown(1).within(frame) or frame
    # Adding 0 removes negative zeros, which would widen the data window.
    part = to_stored(pixels[box.slices] + np.float32(0), depth)
    if re.fullmatch("(split/.+/)?shadow", name):
        whole = np.ones(pixels.shape, depth)
        whole[box.slices] = part
        return Image(whole, spec)
    placed = oiio.ImageSpec(spec)
    placed.x, placed.y = spec.x + box.left, spec.y + box.top
    return Image(part, placed).tight()


class PatchSource:
    """The earlier render that `--patch` starts from, whose frames are copied or blended in."""

    def __init__(self, job: Job, writer: PassWriter) -> None:
        self._job, self._writer = job, writer

    def copy(self, frame: int) -> None:
        """Copy a frame's files. Do not link them, or editing one render would alter both."""
        for path in self._writer.folder.files(frame):
            with self._writer.folder.atomic_path(path) as draft:
                shutil.copyfile(self._old(path), draft)

    def blended(self, frame: int, new: Passes, share: float) -> Passes:
        def mixed(name: str, values: Pixels) -> Pixels:
            old = read_image(self._old(self._writer.passes[name].file(frame))).displayed()
            return np.asarray(old + (values - old) * np.float32(share))

        elements = {name: mixed(f"element/{name}", rgba) for name, rgba in new.elements.items()}
        shadow, light = mixed("shadow", new.shadow), mixed("light", new.light)
        return Passes(shadow, light, elements, weights=new.weights)

    def _old(self, path: Path) -> Path:
        return self._job.at(path_in_earlier(self._job, path))
