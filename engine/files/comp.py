"""Builds the comp's image from the plate's, replacing only the pixels that the passes change."""

from typing import Any

import cv2
import numpy as np
import OpenImageIO as oiio

from mvoc.bridge.base import timecode
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.job import Job
from mvoc.bridge.media.image_header import image_timecode
from mvoc.bridge.media.image_tags import set_colour_tags
from mvoc.bridge.media.probed import ProbedShot
from mvoc.engine.files.images import Image, to_float, to_stored
from mvoc.engine.pixels.boxes import reframed
from mvoc.engine.pixels.layers import visibility
from mvoc.engine.pixels.passes import Passes


def comp_image(job: Job, frame: int, plate: Image, linear: Pixels, passes: Passes) -> Image:
    """`linear` is the part of the comp that the passes change, from `Passes.changed_part`."""
    stored = _plate_in_output_format(job, plate)
    shown = stored[plate.display_window.relative_to(plate.whole_window).slices]
    bounds = passes.bounds.slices
    target = shown[bounds]
    values = job.colours.convert(linear, job.working_space, job.output_format.colour_space)
    if stored.shape[2] == 4:
        clear = visibility(passes.within(passes.bounds).elements, {})[0]
        values = np.dstack([values, 1 - (1 - to_float(target[..., 3:])) * clear])
    if target.size:
        mask = passes.effect[bounds].view(np.uint8)
        cv2.copyTo(to_stored(values, stored.dtype), mask, target)
    spec = _header(job, frame, plate)
    if job.output_format.suffix != ".exr":
        # Only EXR has data and display windows, so crop other formats to the display window.
        spec.x, spec.y, spec.roi_full = 0, 0, oiio.ROI(0, shown.shape[1], 0, shown.shape[0])
        return Image(shown, spec)
    return Image(stored, spec)


def clip_to_format(job: Job, passes: Passes, plate: Pixels) -> Passes:
    """Adjust the passes so that they add up to the saved comp, if an integer format clips it."""
    space, output_format = job.plate_header.space, job.output_format
    keeps_floats = output_format.like_plate and not job.plate_header.code_value
    if output_format.suffix == ".exr" or keeps_floats or output_format.colour_space != space:
        return passes
    encoding, bounds = job.colours.encoding(job.working_space, space), passes.bounds.slices
    comp = passes.changed_part(plate)
    encoded = encoding.encode(comp)
    # Ignore values that are out of range only through rounding.
    outside = (abs(encoded - encoded.clip(0, 1)) > 1e-5).any(axis=2) & passes.effect[bounds]
    if not outside.any():
        return passes
    excess = np.zeros_like(plate)
    excess[bounds] = (encoding.decode(encoded.clip(0, 1)) - comp) * outside[..., None]
    return passes.plus(excess)


def new_spec(job: ProbedShot, like: Image, space: str | None) -> Any:
    """Return an EXR header with the display window of `like`. A matte has no `space`."""
    spec = oiio.ImageSpec(like.spec.roi_full, "half")
    spec.attribute("PixelAspectRatio", job.plate_header.pixel_aspect)
    if space:
        set_colour_tags(spec, ".exr", job.colours, space)
    else:
        spec.attribute("colorInteropID", "data")
    return spec


def _plate_in_output_format(job: Job, plate: Image) -> np.ndarray:
    output_format, header = job.output_format, job.plate_header
    stored = reframed(plate.pixels, plate.data_window, plate.whole_window)
    if output_format.like_plate:
        return stored.copy()
    # Drop the plate's alpha, which is often empty and would make a PNG transparent.
    values = np.nan_to_num(to_float(stored[..., :3]), copy=False)
    values = job.colours.convert(values, header.space, output_format.colour_space)
    return to_stored(values, np.dtype(np.float16 if output_format.suffix == ".exr" else np.uint16))


def _header(job: Job, frame: int, plate: Image) -> Any:
    spec = oiio.ImageSpec(plate.spec)
    spec.x, spec.y = plate.whole_window[:2]
    spec.attribute("PixelAspectRatio", job.plate_header.pixel_aspect)
    if not job.output_format.like_plate:
        spec.erase_attribute("dpx:.*")
        spec.attribute("oiio:BitsPerSample", 16)
        spec.attribute("FramesPerSecond", oiio.TypeRational, job.shot.rate.as_integer_ratio())
        if job.output_format.suffix == ".dpx":
            spec.attribute("dpx:FrameRate", float(job.shot.rate))
    output_format = job.output_format
    # If the artist overruled the plate's colour tags, do not copy them to the comp.
    has_plates_tags = output_format.like_plate and not job.plate_header.is_overruled
    if not (has_plates_tags and output_format.suffix == ".exr"):
        kept = plate.spec if has_plates_tags else None
        set_colour_tags(spec, output_format.suffix, job.colours, output_format.colour_space, kept)
    clip = job.shot.plate
    embedded = clip.source_frames.count > 1 and not clip.retime and image_timecode(plate.spec)
    code = embedded or job.timecode(frame)
    if code and job.output_format.suffix == ".png":
        spec.attribute("TimeCode", code)
    elif code and (code != image_timecode(spec) or spec.getattribute("smpte:TimeCode") is None):
        spec.erase_attribute("dpx:TimeCode")
        packed = timecode.pack(code, job.shot.rate)
        spec.attribute("smpte:TimeCode", oiio.TypeTimeCode, (packed, 0))
    return spec
