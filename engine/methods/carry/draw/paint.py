"""Moves a key's paint to another frame."""

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.detail import detail_box, hidden_detail
from mvoc.engine.methods.carry.lookup import Lookup, centres, onto_picture, sampled
from mvoc.engine.methods.carry.parts import Paint, PlateTrack, SurfaceTrack
from mvoc.engine.methods.carry.ratios import PEDESTAL, times, to_log
from mvoc.engine.pixels.boxes import Box, PixelPatch
from mvoc.engine.pixels.filters import ramp, visibility_of_error
from mvoc.engine.pixels.geometry import shift
from mvoc.engine.pixels.grain import Grain, GrainSeed
from mvoc.engine.pixels.layers import Matrix, size_of

# Paint gets new grain where its opacity is between these or higher. Below, the footage's shows.
_GRAINY = 0.6, 0.95


def moved_paint(
    paint: Paint,
    lookup: Lookup,
    footage: Pixels,
    seed: GrainSeed | None,
    alpha: Pixels | None = None,
) -> Pixels:
    """Return the paint's gain for the lookup's box, where the layer has the colours `footage`."""
    gain = lookup.take(paint.gain, paint.box)
    if not paint.opacity.any():
        return gain
    opacity, blur = lookup.take(paint.opacity, paint.box), paint.detail_blur * lookup.scale
    if box := detail_box(opacity, blur):
        part = box.slices
        below, opacity, alpha = (
            to_log(footage[part]),
            opacity[part],
            np.ones_like(opacity[part]) if alpha is None else alpha[part],
        )
        gain[part] -= hidden_detail(below, opacity, alpha, blur)
        if seed and paint.grain.amount:
            _add_grain(gain[part], below, ramp(opacity, *_GRAINY), paint.grain, seed)
    return gain


def _add_grain(gain: Pixels, below: Pixels, share: Pixels, grain: Grain, seed: GrainSeed) -> None:
    if box := Box.around(share):
        part = box.slices
        painted = np.exp(below[part] + gain[part])
        change = grain.drawn(painted.shape, seed) / visibility_of_error(painted - PEDESTAL)
        gain[part] += np.log(np.maximum(1 + times(change, share[part]) / painted, 0.1))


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
