"""Finds grain in a key's paint and removes it, since it would be frozen on every other frame."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.key.noise import band_levels, denoised
from mvoc.engine.methods.carry.ratios import energy, grey, lit, raised, times
from mvoc.engine.pixels.filters import soft, visibility_of_error
from mvoc.engine.pixels.grain import Grain

# Grain below this display value is rounding or render noise.
_LEAST_GRAIN = 0.002
_LEAST_SAMPLES = 100
# Grain is judged by this calmest share of a picture, in which it is a little below its mean.
_CALMEST, _CALM_TO_MEAN = 0.1, 1.08
# Added grain is even: the median of its local strength is below this many times the calmest.
_EVEN = 1.35


def measure_grain(noise: Pixels, where: np.ndarray, limit: Pixels | None = None) -> Grain:
    """Describe the grain in fine detail, in display values. It is no stronger than `limit`."""
    if where.sum() < _LEAST_SAMPLES:
        return Grain()
    # Grain is everywhere, and other detail is not, so judge by the calmest areas.
    local = _strength(noise) if limit is None else np.minimum(_strength(noise), _strength(limit))
    amount = _CALM_TO_MEAN * float(np.quantile(local[where], _CALMEST))
    calm = where & (local <= np.median(local[where]))
    return Grain.like(noise, calm, amount) if amount > _LEAST_GRAIN else Grain()


def without_grain(gain: Pixels, painted: Pixels, grain: Grain, share: Pixels) -> Pixels:
    """Remove a `share` of some grain from a gain. `painted` is the linear picture that it gives."""
    sample = grain.drawn((128, 128), (0, ""))
    bands = band_levels(sample, np.ones(sample.shape[:2], bool))
    cleaned = denoised(gain, share / _display_per_gain(painted), bands)
    return np.asarray(np.where(share[..., None] > 0, cleaned, gain))


def without_added_grain(gain: Pixels, colour: Pixels, where: np.ndarray) -> Pixels:
    """Remove any grain that the artist added all over an element, whose pixels are `where`."""
    painted = lit(colour, gain)
    noise = times(gain - soft(gain, 2), _display_per_gain(painted))
    grain = measure_grain(noise, where)
    if not grain.amount or np.median(_strength(noise)[where]) > _EVEN * grain.amount:
        return gain
    return without_grain(gain, painted, grain, np.ones(where.shape, np.float32))


def _strength(noise: Pixels) -> Pixels:
    return np.asarray(np.sqrt(np.maximum(cv2.blur(energy(noise), (7, 7)), 0)), np.float32)


def _display_per_gain(linear: Pixels) -> Pixels:
    return grey(visibility_of_error(linear) * raised(linear))
