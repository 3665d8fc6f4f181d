"""Inpaints the plate around the elements, and keeps only the model's change to that area."""

import math

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.engine.key.inpaint_model import InpaintingModel
from mvoc.engine.pixels.boxes import Box, Size
from mvoc.engine.pixels.finish import finish
from mvoc.engine.pixels.layers import Layers, resized, size_of
from mvoc.engine.pixels.passes import Passes

# The model may paint this far from an element, as a share of the element's longer side.
_REACH = 0.5
# The model's change fades out over this share of `_REACH`, at its outer end.
_FEATHER = 0.4
# The crop is this many times the painted area's size, so the model sees how the plate is lit.
_CONTEXT = 1.3


def inpaint_surround(
    job: Job, layers: Layers, model: InpaintingModel, on_progress: OnProgress
) -> Passes:
    view, pixel_aspect = job.display, job.plate_header.pixel_aspect
    near = _nearness(layers)
    crop = _crop(near, pixel_aspect)
    size = _model_size(crop, pixel_aspect, model.side)
    shown = view.encode(resized(layers.paste()[crop.slices], size))
    # Leave the elements unmasked, as the model must see them to draw their shadows.
    near, ground = near[crop.slices], layers.ground()[crop.slices]
    painted = resized(ground * (near > 0), size)[..., 0] > 0.5
    # Pass the input through the VAE too before subtracting it, so that the VAE's errors cancel.
    change = model.paint(shown, painted, on_progress) - model.round_trip(shown)
    if (far := resized(near, size)[..., 0] == 0).any():
        # Inpainting models also tint the unmasked area, so subtract that tint.
        change -= np.median(change[far], axis=0)
    return finish(layers, crop, change, near * ground, view, "pixels")


def _nearness(layers: Layers) -> Pixels:
    """Return a matte that is 1 beside an element, and falls to 0 at the limit of `_REACH`."""
    near = np.zeros(layers.plate.shape[:2], np.float32)
    for rgba in layers.elements.values():
        solid = rgba[..., 3] > 0.5
        if box := Box.around(solid):
            distance = cv2.distanceTransform((~solid).astype(np.uint8), cv2.DIST_L2, 5)
            near = np.maximum(near, (1 - distance / (_REACH * max(box.size))) / _FEATHER)
    return near.clip(0, 1)[..., None]


def _crop(near: Pixels, pixel_aspect: float) -> Box:
    """Return a crop as square as the frame allows, since these models work best on squares."""
    width, height = size_of(near)
    box = Box.around(near[..., 0] > 0) or Box(0, 0, width, height)
    side = _CONTEXT * max(box.size[0] * pixel_aspect, box.size[1])
    left, right = _span(box.left, box.right, side / pixel_aspect, width)
    top, bottom = _span(box.top, box.bottom, side, height)
    return Box(left, top, right, bottom)


def _span(start: int, stop: int, wanted: float, limit: int) -> tuple[int, int]:
    length = min(math.ceil(wanted), limit)
    first = min(max((start + stop - length) // 2, 0), limit - length)
    return first, first + length


def _model_size(crop: Box, pixel_aspect: float, side: int) -> Size:
    """Return a size with the crop's aspect and the model's pixel count, rounded for the UNet."""
    step, stretch = max(side // 8, 8), math.sqrt(crop.size[0] * pixel_aspect / crop.size[1])
    width, height = (max(round(each / step), 1) * step for each in (side * stretch, side / stretch))
    return width, height
