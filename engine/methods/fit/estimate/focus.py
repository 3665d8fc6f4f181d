"""Finds how far a key has defocused an element."""

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.estimate.solve import energy
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.filters import soft, visibility_of_error
from mvoc.engine.pixels.layers import Layers, frame_of, resized, visibility
from mvoc.engine.pixels.treatment import defocused


def defocus_of(layers: Layers, key: Pixels, name: str, body: Body) -> float:
    """Return the disc's radius as a percentage of the frame's width, or 0 if the key is sharp."""
    view = _CloseUp(layers, key, name, body)
    radii, errors = [0.0], [view.error(0)]
    for radius in priors.DEFOCUS_RADII:
        radii.append(radius)
        errors.append(view.error(radius))
        if errors[-1] > errors[-2] or radius > priors.MOST_DEFOCUS * body.size * view.zoom:
            break
    best = int(np.argmin(errors))
    if errors[best] >= priors.DEFOCUS_MARGIN * errors[0] or not view.has_sharp_plate():
        return 0
    nearby = np.linspace(radii[best - 1], radii[min(best + 1, len(radii) - 1)], 9)[1:-1]
    return round(100 * float(min(nearby, key=view.error)) / view.zoom / body.frame[0], 4)


class _CloseUp:
    """The key around one element. Its fine detail is compared, which a change of light keeps."""

    def __init__(self, layers: Layers, key: Pixels, name: str, body: Body) -> None:
        near = layers.cropped(body.box)
        self.zoom = min(priors.FOCUS_SIZE / body.size, 1)
        size = body.grid(priors.FOCUS_SIZE)
        others = {x: rgba for x, rgba in near.elements.items() if x != name}
        clear = visibility(others, near.boxes)[0] * np.ones_like(near.plate[..., :1])
        clear *= 1 if near.holdout is None else 1 - near.holdout
        self._rgba, self._plate, self._key, clear = (
            resized(x, size) for x in (near.uncut(name), near.plate, key[body.box.slices], clear)
        )
        self._weight = visibility_of_error(soft(self._key, 3)) * (soft(clear, 2) > 0.99)
        self._wanted = self._detail(self._key)
        self._whole = layers, key

    def error(self, radius: float) -> float:
        rgb, alpha = np.split(defocused(self._rgba, np.full(2, radius)), [3], axis=2)
        terms = [self._detail(x) for x in (rgb, alpha, self._plate * (1 - alpha))]
        return sum(self._left_over([x[..., c] for x in terms], c) for c in range(3))

    def has_sharp_plate(self) -> bool:
        """Return False if the whole key is soft, as from an image model or a small file."""
        layers, key = self._whole
        size = np.multiply(frame_of(key).size, self.zoom).round().astype(int).tolist()
        plate, key, ground = (resized(x, tuple(size)) for x in (layers.plate, key, layers.ground()))
        shows = soft(ground, 4) > 0.999
        before, after = ((x - soft(x, 1.5)) * visibility_of_error(x) * shows for x in (plate, key))
        return bool(np.sum(before * after) >= priors.SHARP_PLATE * energy(before))

    def _detail(self, picture: Pixels) -> Pixels:
        return np.asarray((picture - soft(picture, priors.FOCUS_DETAIL)) * self._weight, np.float32)

    def _left_over(self, terms: list[Pixels], channel: int) -> float:
        columns, wanted = np.reshape(terms, (len(terms), -1)), self._wanted[..., channel].ravel()
        amounts = np.linalg.lstsq(columns @ columns.T, columns @ wanted, rcond=1e-6)[0]
        return energy(wanted - amounts @ columns)
