"""Makes small labelled 8-bit pictures, for review movies and contact sheets."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.job import Job
from mvoc.engine.files.images import to_stored
from mvoc.engine.pixels.boxes import Box, PixelPatch, Size, reframed
from mvoc.engine.pixels.layers import Layers, frame_of, resized, size_of
from mvoc.engine.pixels.passes import Passes

# A tiny shot is enlarged until its longer side has this many pixels, so that its label fits.
_SMALLEST_SIDE = 320
_LONGEST_SIDE = 960


def before_and_after(job: Job, layers: Layers, comp: PixelPatch) -> np.ndarray:
    """Return the paste beside the comp, which is the plate outside its patch.

    Pixels are square, and sizes are even, as H.264 needs.
    """
    plate = job.plate_header
    width, height = plate.width * plate.pixel_aspect, plate.height
    scale = np.clip(max(width, height), _SMALLEST_SIDE, _LONGEST_SIDE) / max(width, height)
    size = max(round(width * scale / 2), 1) * 2, max(round(height * scale / 2), 1) * 2
    small = resized(layers.plate, size)
    codes = _codes(job, small)
    halves, pasted = [codes, codes.copy()], Passes.pasted(layers)
    paste = PixelPatch(pasted.bounds, pasted.changed_part(layers.plate))
    for half, result in zip(halves, (paste, comp), strict=True):
        box, change = _change(layers.plate, result, size)
        half[box.slices] = _codes(job, small[box.slices] + change)
    return np.hstack(halves)


def _change(plate: Pixels, patch: PixelPatch, size: Size) -> tuple[Box, Pixels]:
    """Return the box of the small picture that a patch affects, and what it adds there."""
    zoom = np.tile(np.divide(size, size_of(plate)), 2)
    box = Box.covering(*(patch.box * zoom)).grown(1).within(Box(0, 0, *size))
    assert box
    source = Box.covering(*(box / zoom).round(3)).within(frame_of(plate))
    assert source
    change = reframed(patch.pixels - plate[patch.box.slices], patch.box, source)
    return box, resized(change, box.size)


def _codes(job: Job, linear: Pixels) -> np.ndarray:
    return to_stored(job.quick_display()(linear), np.dtype(np.uint8))


def labelled(picture: np.ndarray, text: str) -> np.ndarray:
    image = Image.fromarray(np.ascontiguousarray(picture))
    draw, font = ImageDraw.Draw(image, "RGBA"), ImageFont.load_default(15)
    text = " ".join(text.split())
    draw.rectangle((0, 0, draw.textlength(text, font) + 14, 24), fill=(0, 0, 0, 170))
    draw.text((7, 3), text, font=font, fill="white")
    return np.asarray(image)
