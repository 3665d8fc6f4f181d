"""Moves a key's paint to another frame."""

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.detail import hidden_detail
from mvoc.engine.methods.carry.lookup import Lookup, centres, onto_picture, sampled
from mvoc.engine.methods.carry.parts import Paint, PlateTrack, SurfaceTrack
from mvoc.engine.methods.carry.ratios import PEDESTAL, times, to_log
from mvoc.engine.pixels.boxes import Box, PixelPatch
from mvoc.engine.pixels.filters import ramp, visibility_of_error
from mvoc.engine.pixels.geometry import shift
from mvoc.engine.pixels.grain import GrainSeed
from mvoc.engine.pixels.layers import Matrix, size_of

# Paint gets new grain where its opacity is between these or higher. Below, the footage's shows.
_GRAINY = 0.6, 0.95


def moved_paint(
    paint: Paint, lookup: Lookup, footage: Pixels, seed: GrainSeed | None, alpha: Pixels | float = 1
) -> Pixels:
    """Return the paint's gain for the lookup's box, where the layer has the colours `footage`."""
    gain = lookup.take(paint.gain, paint.box)
    if not paint.opacity.any():
        return gain
    opacity, below = lookup.take(paint.opacity, paint.box), to_log(footage)
    gain -= hidden_detail(below, opacity, alpha, paint.detail_blur * lookup.scale)
    if seed and paint.grain.amount:
        painted = np.exp(below + gain)
        grain = paint.grain.drawn(gain.shape, seed) / visibility_of_error(painted - PEDESTAL)
        gain += np.log(np.maximum(1 + times(grain, ramp(opacity, *_GRAINY)) / painted, 0.1))
    return gain


def on_surface(
    paint: Paint,
    track: SurfaceTrack,
    footage: Pixels,
    alpha: Pixels,
    box: Box,
    to_full: Matrix,
    seed: GrainSeed | None,
) -> Pixels:
    """Return the gain for `box` of a moving surface, whose colours there are `footage`."""
    here = centres(box.size, to_full @ shift(box.left, box.top))
    to_track = onto_picture(track.offsets, track.box)
    lookup = Lookup(box, here + sampled(track.offsets, here, to_track), 1 / to_full[0, 0])
    gain = moved_paint(paint, lookup, footage, seed, alpha)
    return times(gain, sampled(track.trust, here, to_track))


def on_plate(
    paint: Paint, track: PlateTrack, plate: Pixels, to_full: Matrix, seed: GrainSeed | None
) -> PixelPatch | None:
    lookup = Lookup.by_matrix(paint.box, track.to_key @ to_full, size_of(plate))
    if lookup is None:
        return None
    trust = lookup.take(track.trust, paint.box, extend=True)
    gain = moved_paint(paint, lookup, plate[lookup.box.slices], seed, trust)
    return PixelPatch(lookup.box, times(gain, trust))
