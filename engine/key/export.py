"""Saves a frame so that, added as a key, it is read back as it was written."""

from pathlib import Path

import numpy as np

from mvoc.bridge.colour.spaces import LINEAR_REC709, SRGB, Pixels
from mvoc.bridge.job.job import Job
from mvoc.engine.files.comp import tag_colour
from mvoc.engine.files.images import Image, to_stored, write_image


def export_key(job: Job, path: Path, picture: Pixels) -> None:
    plate, space = job.plate_header, _space(job, path)
    is_exr = path.suffix.lower() == ".exr"
    holds_floats = is_exr or (_is_like_plate(job, path) and not plate.code_value)
    values = job.colours.convert(picture, job.working_space, space)
    image = Image.plain(to_stored(values, np.dtype(np.float32 if holds_floats else np.uint16)))
    image.spec.attribute("PixelAspectRatio", plate.pixel_aspect)
    if is_exr:
        tag_colour(image.spec, job.colours, space)
    write_image(path, image)


def _space(job: Job, path: Path) -> str:
    """What a key of this name is taken to be in. Unlike a view, that survives any painting."""
    colours, is_exr = job.colours, path.suffix.lower() == ".exr"
    if ruled := colours.by_rule(path):
        return ruled
    if is_exr and colours.interop_id(job.working_space):
        return job.working_space
    if _is_like_plate(job, path):
        return job.plate_header.space
    return colours.named(LINEAR_REC709 if is_exr else SRGB)


def _is_like_plate(job: Job, path: Path) -> bool:
    return path.suffix.lower() == job.shot.plate.footage.path.suffix.lower()
