"""Tells paint from noise in the difference between a key and a comp. Both are in display values.

Noise is whatever the key's untouched parts show: grain, compression, or an image model's drift.
It is measured for each size of detail, and it may be stronger where the picture is busy or dark.
"""

from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.ratios import energy, grey, times
from mvoc.engine.pixels.filters import soft
from mvoc.engine.pixels.layers import resized, size_of
from mvoc.engine.pixels.parallel.bands import in_bands

# Detail is split into this many octaves.
_BANDS = 4
# This is one 8-bit code value.
_CODE = 1 / 255
# Noise below this is the rounding of half floats.
_CLEAN = 0.02 * _CODE
# Pixels are grouped by how busy and how bright the picture is around them, at these quantiles.
_GROUPS = (0, 0.3, 0.6, 0.8, 0.9, 0.96, 0.99, 1)
# The rare large errors of a noisy key reach _OUTLIERS times its usual noise, up to _PLAIN_TO_SEE.
_OUTLIERS, _PLAIN_TO_SEE = 25, 10 * _CODE
# This matrix keeps a difference of brightness, and a third of a difference of colour.
_AS_SEEN = np.eye(3) / 3 + np.tile([0.25, 0.65, 0.1], (3, 1)) * 2 / 3
# Faint paint is also looked for after a blur of this many pixels, which noise does not survive.
_BROAD = 8
_MOST_SAMPLES = 200_000
# Detail is removed if its energy is below this many times that of the noise.
_DOUBT = 2.5
# A key has no noise if it leaves this share of the plate's detail exactly as it was.
_UNTOUCHED = 0.9
_LEAST_SAMPLES = 200


class Noise(NamedTuple):
    # `level` is the noise's deviation at each pixel, after a blur of one pixel.
    level: Pixels
    # Multiply `level` by these to get the deviation in each band of detail, finest first.
    bands: list[float]
    # This is a mask of the pixels that the noise was measured on.
    quiet: np.ndarray

    @classmethod
    def absent(cls, shape: tuple[int, ...]) -> "Noise":
        return cls(np.zeros(shape, np.float32), [], np.zeros(shape, bool))

    @property
    def is_absent(self) -> bool:
        return float(self.level.max()) < _CLEAN


def is_exact(key: Pixels, comp: Pixels, bare: np.ndarray) -> bool:
    """Return whether the key is the comp on the pixels `bare`, as a losslessly saved key is.

    Flat pixels are left out, since compression may keep those exactly too.
    """
    key, comp = key[::4], comp[::4]
    has_detail = bare[::4, 1:] & (energy(np.diff(comp, axis=1)) > (_CODE / 2) ** 2)
    is_same = (energy(key - comp) < _CLEAN**2)[:, 1:][has_detail]
    return len(is_same) >= _LEAST_SAMPLES and bool(is_same.mean() > _UNTOUCHED)


def measure_noise(difference: Pixels, comp: Pixels, key: Pixels, ground: np.ndarray) -> Noise:
    """Measure the noise on the pixels `ground`, leaving out those that are clearly painted."""
    size, busy = _fine_size(difference), _busyness(comp)
    rough = _typical(size, busy, ground, robust=True)
    painted = connected(size > 2.5 * rough + _CODE, size > 6 * rough + 4 * _CODE)
    quiet = ground & (cv2.dilate(painted.view(np.uint8), np.ones((5, 5))) == 0)
    level = _typical(size, busy, quiet) + np.float32(_CLEAN / 10)
    level *= _typical(size / level, grey(soft(key, 3)), quiet) + np.float32(1e-3)
    # The few busiest pixels have no group of their own. Their noise grows with their contrast.
    level *= np.sqrt(np.maximum(busy / (np.quantile(busy[::4, ::4], _GROUPS[-2]) + _CODE), 1))
    return Noise(level, band_levels(times(difference, 1 / level), quiet), quiet)


def band_levels(noise: Pixels, where: np.ndarray) -> list[float]:
    """Return the deviation in each band of detail, measured on the pixels `where`."""
    share, levels = where.astype(np.float32), []
    for band in _split(times(noise, share))[0]:
        levels.append(float(np.sqrt(np.sum(energy(band)) / (share.sum() + 1e-6))))
        share = np.asarray(cv2.pyrDown(share), np.float32)
    return levels


def denoised(picture: Pixels, level: Pixels, bands: list[float]) -> Pixels:
    """Remove the detail that does not stand out from noise of this level. Edges stay sharp."""
    details, result = _split(picture)
    for detail, factor in reversed(list(zip(details, bands, strict=True))):
        noise = _DOUBT * (resized(level, size_of(detail)) * np.float32(factor)) ** 2
        kept = np.maximum(1 - noise / (soft(energy(detail), 1.5) + 1e-12), 0)
        result = cv2.pyrUp(result, dstsize=size_of(detail)) + times(detail, kept)
    return result


def stands_out(cleaned: Pixels, comp: Pixels, noise: Noise, near: np.ndarray) -> np.ndarray:
    """Return a mask of the areas in which a denoised difference from `comp` is more than noise.

    Outside the mask `near`, an area must also be plain to see. Compression and image models make a
    few errors that are far above their usual ones, and those must not be carried as paint.
    """
    size, fine, broad = (np.sqrt(energy(soft(cleaned, blur))) for blur in (0, 1, _BROAD))
    left, seeds = _typical(size, noise.level, noise.quiet), np.zeros_like(near)
    margin = min(_PLAIN_TO_SEE, _OUTLIERS * float(noise.level.mean()))
    # A noisy key has usually been through a display view, and says little about values above 1.
    on_display = cleaned if noise.is_absent else np.minimum(comp + cleaned, 1) - np.minimum(comp, 1)
    seen = np.asarray(cv2.transform(on_display, _AS_SEEN), np.float32)
    scales = (
        (1, fine, np.maximum(7 * left, 3 * noise.level)),
        (_BROAD, broad, 4 * _typical(broad, noise.level, noise.quiet)),
    )
    for blur, strength, least in scales:
        is_plain = np.sqrt(energy(soft(seen, blur))) > least + margin + _CODE / 2
        seeds |= (strength > least + _CODE / 2) & (near | is_plain)
    return connected(size > 2 * left + _CLEAN, seeds)


def connected(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Return the connected areas of `mask` that hold a seed."""
    count, found = cv2.connectedComponents(mask.view(np.uint8))
    labels = np.asarray(found, np.int32)
    is_seeded = np.zeros(count, bool)
    is_seeded[labels[seeds & mask]] = True
    return np.asarray(is_seeded[labels])


def _typical(sizes: Pixels, cue: Pixels, where: np.ndarray, robust: bool = False) -> Pixels:
    """Return, for each pixel, the usual size among the pixels of `where` that have a like cue."""
    chosen = np.flatnonzero(where)
    chosen = chosen[:: len(chosen) // _MOST_SAMPLES + 1]
    if len(chosen) < _LEAST_SAMPLES:
        return np.zeros_like(sizes)
    chosen = chosen[np.argsort(cue.ravel()[chosen], kind="stable")]
    groups = np.split(chosen, (np.array(_GROUPS[1:-1]) * len(chosen)).astype(int))
    cues, usual = [float(np.median(cue.ravel()[group])) for group in groups], list[float]()
    for values in (sizes.ravel()[group] for group in groups):
        value = float(np.median(values) if robust else np.sqrt(np.mean(values**2)))
        # Noise rises gradually. A sudden rise means that the busiest thing was painted over.
        usual.append(min(value, 2 * usual[-1] + _CODE / 2) if usual and robust else value)
    return _interpolated(cue, cues, usual)


@in_bands()
def _interpolated(picture: Pixels, points: list[float], values: list[float]) -> Pixels:
    return np.asarray(np.interp(picture, points, values), np.float32)


@in_bands(margin=4)
def _fine_size(difference: Pixels) -> Pixels:
    return np.asarray(np.sqrt(energy(soft(difference, 1))))


@in_bands(margin=16)
def _busyness(picture: Pixels) -> Pixels:
    return soft(np.sqrt(energy(picture - soft(picture, 2))), 2)


def _split(picture: Pixels) -> tuple[list[Pixels], Pixels]:
    """Return a Laplacian pyramid: the bands of detail, finest first, and the blurred rest."""
    details = []
    for _ in range(_BANDS):
        small = np.asarray(cv2.pyrDown(picture), np.float32)
        details.append(picture - cv2.pyrUp(small, dstsize=size_of(picture)))
        picture = small
    return details, picture
