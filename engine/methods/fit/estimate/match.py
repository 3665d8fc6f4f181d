"""Matches an element to the plate as a compositor would: levels, cast, sharpness and grain."""

import math

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Blend, Grade
from mvoc.engine.methods.fit import priors
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.filters import inside, soft, to_display
from mvoc.engine.pixels.grain import Grain, spread
from mvoc.engine.pixels.layers import Layers

_WARM = np.array([1, 0, -1])
_MOST_SAMPLES, _LEAST_SAMPLES = 100_000, 200
# Edges are measured by how much this blur flattens them.
_REBLUR = 1.5


def matched_grade(layers: Layers, name: str, body: Body) -> Grade:
    """Match the white and black levels and the warmth. Ignore green, which is usually grass."""
    rgba = layers.uncut(name)[body.box.slices]
    solid = rgba[rgba[..., 3] >= 0.9 * rgba[..., 3].max()]
    own, plate = (
        _thinned(solid[:, :3] / solid[:, 3:]),
        _thinned(layers.plate[layers.ground()[..., 0] > 0.99]),
    )
    if len(plate) < _LEAST_SAMPLES:
        return Grade()
    bright, white = _levels(plate, priors.BRIGHT, priors.WHITE)
    gap = (bright + priors.BRIGHT_TO_WHITE + white) / 2 - _levels(own, priors.WHITE)[0]
    exposure = np.clip(priors.EXPOSURE_TRUST * gap, *priors.GUESSED_STOPS)
    warmth = np.clip(priors.CAST_TRUST * (_warmth(plate) - _warmth(own)), *priors.GUESSED_WARMTH)
    gain = np.exp2(exposure + warmth * _WARM / 2)
    blacks, own_blacks = (np.quantile(x, priors.BLACKEST, axis=0) for x in (plate, own))
    lift = priors.BLACK_TRUST * np.clip(
        blacks.min() - (gain * own_blacks).min(), 0, priors.MOST_LIFT
    )
    return Grade(gain=gain.round(4).tolist(), offset=(round(float(lift), 5),) * 3)


def matched_blend(layers: Layers, neighbour: Layers, name: str, body: Body) -> Blend:
    """Add the softness and the grain that the plate has all over, and the element lacks."""
    plate, later = (to_display(each.plate) for each in (layers, neighbour))
    shows, rgba = inside(layers.ground()[..., 0]) > 0, layers.uncut(name)[body.box.slices]
    own, solid = to_display(rgba[..., :3]), inside(rgba[..., 3]) > 0
    # A figure whose feet are out of frame may be meant to stand before a soft background.
    defocus = _extra_defocus(plate, shows, own) if body.tight.bottom < body.frame[1] else 0
    grain = _extra_grain(plate, later, shows, 0 if defocus else _grain_of(own, solid))
    fields = zip(("grain", "grain_size", "grain_colour"), grain, strict=True)
    percent = round(min(100 * defocus / body.frame[0], priors.MOST_GUESSED_DEFOCUS), 4)
    return Blend(defocus=percent, **{field: round(float(value), 4) for field, value in fields})


def _thinned(colours: Pixels) -> Pixels:
    return np.maximum(colours[:: len(colours) // _MOST_SAMPLES + 1], 0)


def _levels(colours: Pixels, *shares: float) -> np.ndarray:
    return np.asarray(np.log2(np.quantile(colours.mean(axis=1), shares) + 0.002))


def _warmth(colours: Pixels) -> float:
    """Return red over blue in stops. Highlights count most, as they have the light's colour."""
    level = colours.mean(axis=1)
    highlights = np.log2(colours[level >= np.quantile(level, priors.BRIGHT)].mean(axis=0) + 0.002)
    usual = np.log2(colours + 0.002).mean(axis=0)
    return float(np.average([highlights, usual], 0, priors.CAST_WEIGHTS) @ _WARM)


def _extra_defocus(plate: Pixels, shows: np.ndarray, own: Pixels) -> float:
    """Return the radius of the disc that softens the element like the plate's sharpest edges."""
    theirs, ours = _edge_blur(plate, shows), _edge_blur(own, np.ones(own.shape[:2], bool))
    # A disc's radius is twice the deviation of its blur.
    radius = 2 * math.sqrt(max(theirs**2 - max(ours, priors.SHARP_EDGE) ** 2, 0))
    return radius if radius > priors.LEAST_GUESSED_DEFOCUS else 0


def _edge_blur(shown: Pixels, where: np.ndarray) -> float:
    """Return the deviation of the blur in a picture's steepest edges, or 0 if it has none."""
    if not where.any():
        return 0
    grey = soft(shown.mean(axis=2), 0.7)
    sharp, flat = (
        cv2.magnitude(*(cv2.Sobel(x, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)))
        for x in (grey, soft(grey, _REBLUR))
    )
    is_edge = where & (flat > priors.LEAST_EDGE) & (sharp >= np.quantile(sharp[where], 0.998))
    if is_edge.sum() < 20:
        return 0
    ratio = np.quantile(sharp[is_edge] / flat[is_edge], 0.75)
    return _REBLUR / math.sqrt(max(ratio**2 - 1, 0.01))


def _flattest(shown: Pixels, where: np.ndarray) -> tuple[Pixels, np.ndarray]:
    """Return a picture's fine detail, and a mask of the parts of `where` that have the least."""
    noise = shown - soft(shown, 2)
    busy = soft(abs(noise).mean(axis=2), 3)
    # Clipped areas have lost their grain.
    unclipped = where & (busy > 1e-5)
    where = unclipped if 2 * unclipped.sum() > where.sum() else where
    return noise, where & (busy <= np.quantile(busy[where], priors.FLATTEST))


def _grain_of(shown: Pixels, where: np.ndarray) -> float:
    if where.sum() < _LEAST_SAMPLES:
        return 0
    noise, is_flat = _flattest(shown, where)
    return spread(noise[is_flat])


def _extra_grain(plate: Pixels, later: Pixels, shows: np.ndarray, own: float) -> Grain:
    # A ground's texture looks like grain, but stays from one frame to the next.
    amount = min(_grain_of(plate, shows), _grain_of((plate - later) / math.sqrt(2), shows))
    added = math.sqrt(max(amount**2 - own**2, 0))
    return Grain.like(*_flattest(plate, shows), added) if added > priors.LEAST_GRAIN else Grain()
