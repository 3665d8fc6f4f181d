"""Fits and draws light wrap and grain on an element, and draws its defocus."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Blend
from mvoc.bridge.shot.treatment import Treatment
from mvoc.engine.methods.fit import priors
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.filters import soft, visibility_of_error
from mvoc.engine.pixels.grain import Grain, GrainSeed, correlation, neighbour_correlation, spread
from mvoc.engine.pixels.layers import Layers, Matrix, rgb_of, three_channels, with_alpha
from mvoc.engine.pixels.parallel.threads import map_at_once
from mvoc.engine.pixels.treatment import treated

_LEAST_SAMPLES = 200


def with_defocus(layers: Layers, percentages: dict[str, float]) -> Layers:
    """Defocus elements by discs whose radii are these percentages of the frame's width."""

    def defocused() -> Layers:
        result, pixel = layers, np.full(2, layers.plate.shape[1] / 100)
        for name, percent in percentages.items():
            own = layers.uncut(name), layers.box(name), Treatment(defocus=percent), pixel
            result = result.with_element(name, *treated(*own))
        return result

    return layers.memo.get("focus", percentages, defocused) if any(percentages.values()) else layers


def blended(rgba: Pixels, plate: Pixels, body: Body, blend: Blend, seed: GrainSeed) -> Pixels:
    """Add wrap and grain. Pass pixels cropped to the body's box."""
    if not blend.wrap and not blend.grain:
        return rgba
    rgb, alpha = rgb_of(rgba), three_channels(rgba[..., 3])
    if blend.wrap:
        rgb = rgb + blend.wrap * alpha * wrap_of(plate, body, blend.wrap_width)
    if blend.grain:
        level = rgb / np.maximum(alpha, 1e-3)
        grain = Grain(blend.grain, blend.grain_size, blend.grain_colour).drawn(rgb.shape, seed)
        grain = grain / visibility_of_error(level)
        rgb = np.maximum(rgb + alpha * grain, np.minimum(rgb, 0))
    return with_alpha(rgb, rgba[..., 3])


def wrap_of(plate: Pixels, body: Body, width: float) -> Pixels:
    return soft(np.maximum(plate, 0) * three_channels(1 - body.matte), width * body.size)


def fit_wrap(miss: Pixels, key: Pixels, plate: Pixels, body: Body, cover: Pixels) -> Blend:
    """Fit a light wrap to `miss`, the error after a plain grade. `cover` is the visible alpha."""
    cover = three_channels(cover)
    weight = visibility_of_error(key) * cover**2
    wanted, mass = miss * weight, _sums(weight * weight) + 1e-9

    def fitted(width: float) -> tuple[float, float, float]:
        """Return the share of the error that a wrap removes, its amount, and its width."""
        term = wrap_of(plate, body, width) * cover * weight
        # Remove the wrap's mean, which the grade has already absorbed.
        term -= cv2.transform(weight, np.diag(_sums(term * weight) / mass))
        match, energy = _sums(term * wanted).sum(), _sums(term * term).sum() + 1e-9
        return match**2 / energy / error, float(match / energy), width

    error = _sums(wanted * wanted).sum() + 1e-9
    tries = (x for x in map_at_once(fitted, priors.WRAP_WIDTHS) if x[1] > priors.LEAST_WRAP)
    share, amount, width = max(tries, default=(0, 0, 0))
    is_clear = share > priors.LEAST_WRAP_SHARE
    return Blend(wrap=round(min(amount, 1), 4), wrap_width=width) if is_clear else Blend()


def _sums(rgb: Pixels) -> Matrix:
    return np.array(cv2.sumElems(rgb)[:3])


def fit_grain(blend: Blend, result: Pixels, key: Pixels, cover: Pixels) -> Blend:
    """Add to `blend` the grain that the key has and `result` lacks, measured in flat areas."""
    inside = cv2.erode((cover[..., 0] > 0.99).astype(np.uint8), np.ones((5, 5))) > 0
    if inside.sum() < _LEAST_SAMPLES:
        return blend
    scale = visibility_of_error(soft(key, 2))
    in_result, in_key = ((each - soft(each, 2)) * scale for each in (result, key))
    busy = soft(abs(in_result).mean(axis=2), 2)
    plain = inside & (busy <= np.median(busy[inside]))
    added = np.sqrt(max(spread(in_key[plain]) ** 2 - spread(in_result[plain]) ** 2, 0))
    noise = in_key - in_result
    alike = neighbour_correlation(noise, plain)
    # Tell grain from missing shading. In grain, neighbouring pixels differ (`alike` is low), and
    # there are few outliers (`even` is true).
    even = np.std(noise[plain]) < 1.3 * spread(noise[plain])
    # Grain does not follow the element's own detail, as a change of contrast would.
    noise_level, detail = abs(noise[inside]), abs(in_result[inside])
    follows = abs(correlation(noise_level - noise_level.mean(), detail - detail.mean()))
    if added < priors.LEAST_GRAIN or alike > 0.7 or not even or follows > 0.15:
        return blend
    found = zip(
        ("grain", "grain_size", "grain_colour"), Grain.like(noise, plain, added), strict=True
    )
    return blend.replace(**{name: round(float(value), 4) for name, value in found})
