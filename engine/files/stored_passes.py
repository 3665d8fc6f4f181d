"""Reads the passes of a finished render, and checks them against its comp."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.media.probed import ProbedShot
from mvoc.bridge.shot.footage import Sequence
from mvoc.engine.files.images import Image, read_image, to_float
from mvoc.engine.pixels.boxes import NOWHERE, Box, reframed
from mvoc.engine.pixels.passes import Passes

# Passes rebuild a comp to within this share of a value, for their half floats, plus _ROUNDING.
_PRECISION, _ROUNDING = 4e-3, 1e-4


def read_passes(
    files: Mapping[str, Sequence], frame: int, read: Callable[[Path], Image] = read_image
) -> Passes:
    """`files` has each pass by its name, with the elements back to front."""
    shadow, light = (read(files[name].file(frame)).displayed() for name in ("shadow", "light"))
    whole, elements, boxes = Box(0, 0, *shadow.shape[1::-1]), {}, {}
    for name in (x.removeprefix("element/") for x in files if x.startswith("element/")):
        image = read(files[f"element/{name}"].file(frame))
        window = image.data_window.relative_to(image.display_window)
        elements[name] = reframed(to_float(image.pixels), window, whole)
        boxes[name] = window.within(whole) or NOWHERE
    return Passes(shadow, light, elements, boxes)


def rebuilds(job: ProbedShot, passes: Passes, plate: Pixels, comp: Image, space: str) -> bool:
    """Return whether passes, over a plate, give a comp that is stored in the colour `space`."""
    rebuilt, stored = passes.comp(plate), comp.displayed()[..., :3]
    finite = np.nan_to_num(stored, posinf=0, neginf=0)
    linear = job.colours.convert(finite, space, job.working_space)
    level = np.maximum(abs(plate), abs(rebuilt)).max(axis=2, keepdims=True)
    is_near = abs(linear - rebuilt) <= _PRECISION * level + _ROUNDING
    if comp.pixels.dtype.kind == "u":
        codes = job.colours.convert(rebuilt, job.working_space, space).clip(0, 1)
        is_near |= abs(codes - stored) <= job.plate_header.code_value + _PRECISION / 2
    return bool(is_near.all())
