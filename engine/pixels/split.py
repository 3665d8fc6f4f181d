"""Divides a frame's shadow and light among its elements, for `--split`."""

from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.passes import Passes

# Nearness to an element has this tiny weight, so it counts only where the method's weights are 0.
_NEAR_WEIGHT = np.float32(1e-6)


class ElementShare(NamedTuple):
    """One element's passes. All elements' shadows multiply together, and their lights add up."""

    shadow: Pixels
    light: Pixels
    ungraded: Pixels


def split(layers: Layers, passes: Passes) -> dict[str, ElementShare]:
    nearness = _shares({name: _nearness(layers.silhouette(name)) for name in layers.elements})
    weights = {name: passes.weights(name) for name in nearness}
    fallback = {name: _NEAR_WEIGHT * share for name, share in nearness.items()}
    shadow = _shares({name: weights[name].shadow + fallback[name] for name in weights})
    light = _shares({name: weights[name].light + fallback[name] for name in weights})
    return {
        name: ElementShare(passes.shadow ** shadow[name], passes.light * light[name], rgba)
        for name, rgba in layers.elements.items()
    }


def _nearness(alpha: Pixels) -> Pixels:
    """Return a weight that falls with distance, and is lowest for an element out of frame."""
    distance = cv2.distanceTransform((alpha <= 0.01).astype(np.uint8), cv2.DIST_L2, 5)
    closeness = 1 / (1 + np.minimum(distance, 4 * max(alpha.shape)))
    return np.asarray(np.square(np.square(closeness)), np.float32)[..., None]


def _shares(weights: dict[str, Pixels]) -> dict[str, Pixels]:
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.items()}
