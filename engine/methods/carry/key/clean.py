"""Removes from a key the noise that is not paint, and finds where its paint is opaque."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.key.noise import (
    Noise,
    connected,
    denoised,
    is_exact,
    measure_noise,
    stands_out,
)
from mvoc.engine.methods.carry.ratios import energy, gain_between, grey, times, to_log
from mvoc.engine.pixels.boxes import Box, reframed
from mvoc.engine.pixels.filters import ramp, shown_as, soft, to_display
from mvoc.engine.pixels.layers import frame_of
from mvoc.engine.pixels.parallel.bands import in_bands

# Opacity is judged on the detail that a blur of _DETAIL_BLUR pixels removes, and averaged over a
# blur of _OPACITY_BLUR pixels.
_DETAIL_BLUR, _OPACITY_BLUR = 1.2, 3
# The footage has no detail to hide where its gain varies by less than this.
_FLAT = 0.003
# Opacity rises from 0 to 1 as the share of the detail that is hidden rises between these.
_HIDES = 0.2, 0.8
# Opacity also rises as the gain on the plate rises between these. Such a gain is a paint-out of
# something dark, which may have no detail to lose.
_COVERS = 1, 1.5
# An opaque area is kept only if its opacity somewhere averages this much over seven pixels.
_SOLID = 0.6
# A speck's change lies this far outside that of the pixels around it, in display values.
_SPECK = 0.04
# A key is cleaned to at least this many pixels beyond its changes, in this many times their area.
_MARGIN, _ROOM = 64, 3


class CleanKey(NamedTuple):
    # The picture is the method's comp wherever the key differs from that only by noise.
    picture: Pixels
    # This is the gain from the method's comp to the picture.
    gain: Pixels
    # The opacity is 1 where the key hides the footage's detail, and 0 where it keeps it.
    opacity: Pixels
    # This matte is 1 where the key differs from the paste by more than its own noise.
    painted: Pixels


def clean_key(key: Pixels, comp: Pixels, paste: Pixels, ground: np.ndarray) -> CleanKey:
    """Clean a key against `comp`, the method's picture. `ground` is a mask of the bare plate."""
    frame, near = frame_of(key), ~ground | _differs(comp, paste)
    box, pictures = _worth_cleaning(near | _differs(key, paste)), (key, comp, paste, ground, near)
    part = _cleaned_part(*(np.ascontiguousarray(x[box.slices]) for x in pictures))
    picture = comp.copy()
    picture[box.slices] = part.picture
    return CleanKey(picture, *(reframed(each, box, frame) for each in part[1:]))


def _worth_cleaning(is_changed: np.ndarray) -> Box:
    """Return a box round a mask, with enough untouched plate to show that the key has no noise."""
    frame = frame_of(is_changed)
    box, least = Box.around(is_changed) or frame, _ROOM * np.count_nonzero(is_changed)
    while True:
        box = box.grown(_MARGIN).within(frame) or frame
        if box == frame or math.prod(box.size) >= least:
            return box


def _cleaned_part(
    key: Pixels, comp: Pixels, paste: Pixels, ground: np.ndarray, near: np.ndarray
) -> CleanKey:
    """`near` is a mask of the elements, the holdout, and all that the method has changed."""
    base, pasted = to_display(comp), to_display(paste)
    shown, spots = _despeckled(to_display(key), base)
    if is_exact(shown, base, ~near):
        noise = Noise.absent(near.shape)
    else:
        noise = measure_noise(_nearer_difference(shown, base, pasted), base, shown, ground)
    difference = _cleaned(shown - base, noise)
    kept = feathered(stands_out(difference, base, noise, near))
    result = base + times(difference, kept)
    covers = ramp(grey(gain_between(comp, key)), *_COVERS) * ground
    opacity = np.maximum(_opacity(key, paste, noise.quiet), covers) * kept
    # The edges of any light look a little opaque, so keep only the areas that are so throughout.
    opacity *= connected(opacity > 0, cv2.blur(opacity, (7, 7)) > _SOLID)
    opacity = np.maximum(opacity, spots * kept)
    if not noise.is_absent:
        # Opaque paint has detail of its own, which must not be mistaken for a change in the
        # footage's. So only the noise that the key has in plain areas is taken out of it.
        plain = np.full_like(noise.level, np.quantile(noise.level[::4, ::4], 0.1))
        result += times(denoised(shown, plain, noise.bands) - result, opacity)
    picture = shown_as(comp, base, result)
    edited = np.sqrt(energy(result - pasted)) > noise.level + 1e-4
    return CleanKey(picture, gain_between(comp, picture), opacity, feathered(edited))


@in_bands(margin=8)
def _nearer_difference(key: Pixels, comp: Pixels, paste: Pixels) -> Pixels:
    """Where the key is the paste, its difference from the comp is the method's, and is no noise."""
    from_comp, from_paste = key - comp, key - paste
    is_pasted = soft(energy(from_paste), 2) < soft(energy(from_comp), 2)
    return np.where(is_pasted[..., None], from_paste, from_comp)


@in_bands()
def _differs(one: Pixels, other: Pixels) -> np.ndarray:
    return grey(abs(one - other)) > 0


@in_bands(margin=4)
def _despeckled(key: Pixels, comp: Pixels) -> tuple[Pixels, Pixels]:
    """Remove the key's specks, such as a firefly or a NaN. Thin lines are kept.

    Also return a matte of the comp's own specks that the key lacks, which are painted out.
    """
    difference, ring = key - comp, np.pad(np.zeros((3, 3), np.uint8), 1, constant_values=1)
    among_others = difference.clip(cv2.erode(difference, ring), cv2.dilate(difference, ring))
    in_key, in_comp = (
        energy(np.asarray(x - cv2.medianBlur(x, 3), np.float32)) for x in (key, comp)
    )
    # Resampling spreads a bad pixel over 2×2 at most. The median keeps the middle of a larger dot.
    is_speck = np.minimum(energy(difference - among_others), in_key + in_comp) > _SPECK**2
    spots = cv2.dilate((is_speck & (in_comp > in_key)).view(np.uint8), np.ones((3, 3)))
    result = key + times(
        among_others - difference, (is_speck & (in_key >= in_comp)).astype(np.float32)
    )
    return result, spots.astype(np.float32)


def _cleaned(difference: Pixels, noise: Noise) -> Pixels:
    return difference if noise.is_absent else denoised(difference, noise.level, noise.bands)


def feathered(mask: np.ndarray) -> Pixels:
    """Return a matte that is 1 on the mask, and falls to 0 within two pixels of it."""
    grown = cv2.dilate(mask.view(np.uint8), np.ones((3, 3)))
    return np.asarray(cv2.blur(grown.astype(np.float32), (3, 3)), np.float32)


def _opacity(key: Pixels, paste: Pixels, quiet: np.ndarray) -> Pixels:
    """Return the share of the paste's detail that is missing from the key."""
    lost, had = _lost_detail(key, paste)
    # A compressed or regenerated key has lost some detail even where it was not painted.
    usual = min(lost[quiet].sum() / (had[quiet].sum() + 1e-6), 0.7)
    blur = _OPACITY_BLUR / (1 - max(usual, 0))
    share = soft(lost, blur) / (soft(had, blur) + np.float32(0.01))
    return np.asarray(ramp((share - usual) / (1 - usual), *_HIDES), np.float32)


@in_bands(margin=6)
def _lost_detail(key: Pixels, paste: Pixels) -> tuple[Pixels, Pixels]:
    """Return how much of the paste's detail the key has lost, and how much there was."""
    detail, change = (x - soft(x, _DETAIL_BLUR) for x in (to_log(paste), gain_between(paste, key)))
    # Limit the change to the size of the detail, or the paint's own edges would drown the rest.
    limit = 2 * abs(detail)
    lost, had = grey(-detail * change.clip(-limit, limit)), energy(detail)
    # Strong edges count no more than grain does, so that an edge does not speak for its neighbours.
    weight = 1 / (cv2.blur(had, (3, 3)) + np.float32(_FLAT**2))
    return lost * weight, had * weight
