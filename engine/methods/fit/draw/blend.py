"""Fits and draws light wrap and grain on an element."""

import zlib

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Blend
from mvoc.engine.methods.fit.body import Body
from mvoc.engine.methods.fit.filters import soft, visibility_of_error

_WRAP_WIDTHS = (0.02, 0.04, 0.08, 0.15)
_LEAST_WRAP, _LEAST_WRAP_SHARE = 0.06, 0.25
# Ignore grain below this display value, since it is only rounding or render noise.
_LEAST_GRAIN = 0.005
_LEAST_SAMPLES = 200


def blended(rgba: Pixels, plate: Pixels, body: Body, blend: Blend, seed: tuple[int, str]) -> Pixels:
    """Add wrap and grain. Pass pixels cropped to the body's box, and (frame, element) as `seed`."""
    if not blend.wrap and not blend.grain:
        return rgba
    rgb, alpha = rgba[..., :3], rgba[..., 3:]
    if blend.wrap:
        rgb = rgb + blend.wrap * alpha * wrap_of(plate, body, blend.wrap_width)
    if blend.grain:
        level = rgb / np.maximum(alpha, 1e-3)
        grain = _grain(rgb.shape, blend, seed) / visibility_of_error(level)
        rgb = np.maximum(rgb + alpha * grain, np.minimum(rgb, 0))
    return np.dstack([rgb, alpha]).astype(np.float32)


def wrap_of(plate: Pixels, body: Body, width: float) -> Pixels:
    return soft(np.maximum(plate, 0) * (1 - body.matte[..., None]), width * body.size)


def fit_wrap(miss: Pixels, key: Pixels, plate: Pixels, body: Body, cover: Pixels) -> Blend:
    """Fit a light wrap to `miss`, the error after a plain grade. `cover` is the visible alpha."""
    weight = visibility_of_error(key) * cover**2
    best, most = Blend(), _LEAST_WRAP_SHARE
    for width in _WRAP_WIDTHS:
        term = wrap_of(plate, body, width) * cover * weight
        # Remove the wrap's mean, which the grade has already absorbed.
        mean = np.sum(term * weight, axis=(0, 1)) / (np.sum(weight**2, axis=(0, 1)) + 1e-9)
        term -= weight * mean
        match, energy = float(np.sum(term * miss * weight)), float(np.sum(term**2)) + 1e-9
        share = match**2 / energy / (float(np.sum((miss * weight) ** 2)) + 1e-9)
        if match / energy > _LEAST_WRAP and share > most:
            best, most = Blend(wrap=round(min(match / energy, 1), 4), wrap_width=width), share
    return best


def fit_grain(blend: Blend, result: Pixels, key: Pixels, cover: Pixels) -> Blend:
    """Add to `blend` the grain that the key has and `result` lacks, measured in flat areas."""
    inside = cv2.erode((cover[..., 0] > 0.99).astype(np.uint8), np.ones((5, 5))) > 0
    if inside.sum() < _LEAST_SAMPLES:
        return blend
    scale = visibility_of_error(soft(key, 2))
    in_result, in_key = ((each - soft(each, 2)) * scale for each in (result, key))
    busy = soft(abs(in_result).mean(axis=2), 2)
    plain = inside & (busy <= np.median(busy[inside]))
    added = np.sqrt(max(_spread(in_key[plain]) ** 2 - _spread(in_result[plain]) ** 2, 0))
    noise = in_key - in_result
    alike = _correlation(noise[plain], np.roll(noise, 1, axis=1)[plain])
    alike = max(alike, _correlation(noise[plain], np.roll(noise, 1, axis=0)[plain]))
    # Tell grain from missing shading. In grain, neighbouring pixels differ (`alike` is low), and
    # there are few outliers (`even` is true).
    even = np.std(noise[plain]) < 1.3 * _spread(noise[plain])
    # Grain does not follow the element's own detail, as a change of contrast would.
    noise_level, detail = abs(noise[inside]), abs(in_result[inside])
    follows = abs(_correlation(noise_level - noise_level.mean(), detail - detail.mean()))
    if added < _LEAST_GRAIN or alike > 0.7 or not even or follows > 0.15:
        return blend
    size = 0.5 / np.sqrt(-np.log(alike + 0.1)) if alike > 0.1 else 0
    colour = 1 - max(_correlation(noise[plain][:, 0], noise[plain][:, 1]), 0)
    # The high-pass filter above removed some of the grain, so scale the amount back up.
    grain = min(added * (1.03 + 0.2 * size), 1)
    found = {"grain": grain, "grain_size": size, "grain_colour": colour}
    return blend.replace(**{name: round(float(value), 4) for name, value in found.items()})


def _grain(shape: tuple[int, ...], blend: Blend, seed: tuple[int, str]) -> Pixels:
    random = np.random.default_rng([seed[0] % 2**32, zlib.crc32(seed[1].encode())])
    noise = soft(random.standard_normal((*shape[:2], 4), np.float32), blend.grain_size)
    mixed = (
        noise[..., :3] * blend.grain_colour**0.5 + noise[..., 3:] * (1 - blend.grain_colour) ** 0.5
    )
    return np.asarray(mixed * (blend.grain / max(noise.std(), 1e-6)), np.float32)


def _spread(values: Pixels) -> float:
    """Estimate the standard deviation from the median, so that a few edges do not affect it."""
    return 1.4826 * float(np.median(abs(values)))


def _correlation(one: Pixels, other: Pixels) -> float:
    return float(np.sum(one * other) / (np.sqrt(np.sum(one**2) * np.sum(other**2)) + 1e-12))
