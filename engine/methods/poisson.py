"""The `poisson` method: an element keeps its gradients, and takes colour from its surroundings."""

from dataclasses import replace

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.membrane import membrane
from mvoc.engine.methods.method import Method, Results
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.layers import Layers, frame_of, over
from mvoc.engine.pixels.passes import Passes

# Poisson blending works on display values. A plain gamma is close, and does not clip highlights.
_GAMMA = 2.2
# Pixels below this share of an element's highest alpha are skipped, as their colour is imprecise.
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
    crop = (tight.grown(1).within(frame_of(rgba)) or tight).slices
    blended = rgba.copy()
    element, inside = blended[crop], inside[crop]
    ground = over({name: each[crop] for name, each in behind.items()}, layers.plate[crop])
    # A holdout only hides the element, as the frame's edge does, so take no colour from it.
    boundary = (~inside).astype(np.float32)
    if layers.holdout is not None:
        boundary *= layers.holdout[crop][..., 0] < 0.5
    alpha = element[inside][:, 3:]
    colour = _signed_power(element[inside][:, :3] / alpha, 1 / _GAMMA)
    anchors = _neighbour_sum(boundary)[inside]
    surround = _neighbour_sum(_signed_power(ground, 1 / _GAMMA) * boundary[..., None])[inside]
    pull = surround - anchors[:, None] * colour
    shifted = np.maximum(colour + membrane(inside, anchors, pull), np.minimum(colour, 0))
    element[inside, :3] = _signed_power(shifted, _GAMMA) * alpha
    return blended


def _neighbour_sum(pixels: Pixels) -> Pixels:
    summed = cv2.filter2D(pixels, -1, _NEIGHBOURS, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(summed, np.float32)


def _signed_power(values: Pixels, power: float) -> Pixels:
    return np.asarray(np.copysign(abs(values) ** power, values), np.float32)
