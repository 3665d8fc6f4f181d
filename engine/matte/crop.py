"""Chooses the part of a frame that the tracker looks at, so that a small model input is enough."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import Box, PixelPatch
from mvoc.engine.pixels.geometry import mapped, shift, stretch
from mvoc.engine.pixels.layers import Matrix, size_of

# A crop has this margin round the object, as a share of the object's longer side.
_MARGIN = 0.3
# Its sides are at least this share of the frame's longer side, and of each other.
_LEAST_SIDE, _LEAST_ASPECT = 0.25, 0.6
# A mask that comes this close to the crop's border, as a share of the crop, may go on beyond it.
_BORDER = 0.015
_ABSENT = (-10,)


def crop_around(subject: Box | None, frame: Box) -> Box:
    if subject is None:
        return frame
    sides = np.add(subject.size, 2 * _MARGIN * max(subject.size))
    sides = np.maximum(sides, max(_LEAST_ASPECT * max(sides), _LEAST_SIDE * max(frame.size), 1))
    sides = np.minimum(np.ceil(sides), frame.size)
    corner = np.clip((np.add(subject[:2], subject[2:]) - sides) // 2, 0, frame.size - sides)
    return Box.covering(*corner, *(corner + sides))


def widened(crop: Box, frame: Box) -> Box:
    """Return a crop twice as wide. The model loses an object whose size changes more at once."""
    return crop.grown(max(crop.size) // 2 + 1).within(frame) or frame


def subject_of(mask: PixelPatch) -> Box | None:
    """Return the frame's box of the object in a patch of logits, or None if it has none."""
    found = Box.around(mask.pixels > 0)
    return found and mapped(found, _to_frame(mask))


def is_cut(subject: Box, crop: Box, frame: Box) -> bool:
    """Return whether an object reaches a border of the crop that is not the frame's."""
    gaps = abs(np.subtract(subject, crop)) / np.tile(crop.size, 2)
    return bool(np.any((gaps < _BORDER) & np.not_equal(crop, frame)))


def resampled(mask: PixelPatch, box: Box, cells: int) -> Pixels:
    """Return a square of logits for another box. Beyond the mask's own box there is no object."""
    to_cells = stretch(*np.divide(cells, box.size)) @ shift(-box.left, -box.top) @ _to_frame(mask)
    by_index = shift(-0.5, -0.5) @ to_cells @ shift(0.5, 0.5)
    # Repeat the border once, so that an object at the frame's edge does not fade there.
    padded, matrix = np.pad(mask.pixels, 1, "edge"), (by_index @ shift(-1, -1))[:2]
    return np.asarray(cv2.warpAffine(padded, matrix, (cells, cells), borderValue=_ABSENT))


def _to_frame(mask: PixelPatch) -> Matrix:
    return shift(*mask.box[:2]) @ stretch(*np.divide(mask.box.size, size_of(mask.pixels)))
