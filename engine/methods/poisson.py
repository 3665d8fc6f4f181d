"""Poisson blending: an element keeps its gradients, and takes its colours from its surround."""

from dataclasses import replace

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.membrane import membrane
from mvoc.engine.methods.method import Method, Results
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.layers import Layers, over, size_of
from mvoc.engine.pixels.passes import Passes

# The paper blends display values. A plain power is close to those, and clips no highlight.
_GAMMA = 2.2
# Where less than this share of an element's highest alpha shows, its colour is mostly rounding.
_FAINT = 0.02
_NEIGHBOURS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32)


class Poisson(Method):
    def apply(self, layers: Layers, results: Results) -> Passes:
        elements: dict[str, Pixels] = {}
        for name, rgba in layers.elements.items():
            elements[name] = _blended(rgba, elements, layers)
        return replace(Passes.pasted(layers), elements=elements)


def _blended(rgba: Pixels, behind: dict[str, Pixels], layers: Layers) -> Pixels:
    inside = rgba[..., 3] > _FAINT * rgba[..., 3].max()
    if (tight := Box.around(inside)) is None:
        return rgba
    rimmed = Box(tight.left - 1, tight.top - 1, tight.right + 1, tight.bottom + 1)
    crop = (rimmed.within(Box(0, 0, *size_of(rgba))) or tight).slices
    blended = rgba.copy()
    element, inside = blended[crop], inside[crop]
    ground = over({name: each[crop] for name, each in behind.items()}, layers.plate[crop])
    # Like the frame's edge, a holdout only hides the element, so it lends it no colour.
    lends = (~inside).astype(np.float32)
    if layers.holdout is not None:
        lends *= layers.holdout[crop][..., 0] < 0.5
    alpha = element[inside][:, 3:]
    own = _curved(element[inside][:, :3] / alpha, 1 / _GAMMA)
    anchors = _around(lends)[inside]
    pull = _around(_curved(ground, 1 / _GAMMA) * lends[..., None])[inside] - anchors[:, None] * own
    shifted = np.maximum(own + membrane(inside, anchors, pull), np.minimum(own, 0))
    element[inside, :3] = _curved(shifted, _GAMMA) * alpha
    return blended


def _around(pixels: Pixels) -> Pixels:
    """The sum of each pixel's four neighbours."""
    summed = cv2.filter2D(pixels, -1, _NEIGHBOURS, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(summed, np.float32)


def _curved(values: Pixels, power: float) -> Pixels:
    return np.asarray(np.copysign(abs(values) ** power, values), np.float32)
