"""Divides a frame's shadow and light among its elements, for `--split`."""

from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.passes import Passes

# Nearness gets this tiny weight, so it decides only where the method gives no `Claims`.
_FAINT_CLAIM = np.float32(1e-6)


class ElementShare(NamedTuple):
    """One element's part. All shadows multiply to the shadow pass; all lights sum to the light."""

    shadow: Pixels
    light: Pixels
    ungraded: Pixels


def split(layers: Layers, passes: Passes) -> dict[str, ElementShare]:
    nearness = _shares({name: _nearness(layers.silhouette(name)) for name in layers.elements})
    weights = {name: passes.weights(name) for name in nearness}
    shadow, light = (
        _shares({name: weights[name][part] + _FAINT_CLAIM * nearness[name] for name in nearness})
        for part in range(2)
    )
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
    return {name: claim / total for name, claim in weights.items()}
