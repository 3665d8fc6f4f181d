"""Moves a key's shadows and reflections with their elements, and weighs them against the method's.

The key's shadow has the painted shape, but one pose. The method's follows the pose, but may have
the wrong shape. So the key's gets the weight wrong ÷ (wrong + stale). *Wrong* is the method's error
on the key. *Stale* is how much its shadow, and the ground under that, have changed since.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.draw.moved_cast import MovedCast
from mvoc.engine.methods.carry.lookup import Grid
from mvoc.engine.methods.carry.ratios import energy, floor_gain, times, to_log
from mvoc.engine.pixels.boxes import NOWHERE, Box, PixelPatch, reframed
from mvoc.engine.pixels.filters import ramp, soft
from mvoc.engine.pixels.grain import GrainSeed
from mvoc.engine.pixels.layers import Layers, resized, size_of
from mvoc.engine.pixels.passes import FLOOR, Passes

# These lengths are in element sizes. Errors are averaged over _REACH.
_REACH, _GROUND_BLUR = 0.4, 0.02
# Other ground under a shadow counts _GROUND times as much as a change in the shadow itself. Ground
# that differs by a gain below _SAME_GROUND is the same ground.
_GROUND, _SAME_GROUND = 15, 0.1
# A change in the method's shadow counts in full once this share of the silhouette is new.
_OTHER_POSE = 0.35
# A method counts as good as the share of the key's cast that it missed falls between these.
_GOOD_METHOD = 0.15, 0.05
# It counts as fair between these, and then replaces the key's cast as the share of the silhouette
# that has been new rises between _NEW_POSE. It does so as far as its blurred cast has these shares.
_FAIR_METHOD, _NEW_POSE, _BESIDE = (0.55, 0.4), (0.15, 0.4), (0.002, 0.02)
# The key's cast counts half against a good method's once its element has moved this many sizes.
_SLIP = 0.25
# The key's cast counts 1/e when its element is this many sizes higher or lower than on the key.
_JUMP = 0.4


class CastGain(NamedTuple):
    """The gain that one key's casts put on the method's floor."""

    patch: PixelPatch
    # Each element has its cast, and a small picture of its share of the gain.
    casts: dict[str, MovedCast]
    shares: dict[str, Pixels]


def cast_gain(
    casts: dict[str, MovedCast],
    layers: Layers,
    passes: Passes,
    seed: GrainSeed | None,
    evolves: bool,
) -> CastGain | None:
    """Set `evolves` if the method's effects may change by themselves, as a model's do."""
    floor = passes.box(FLOOR)
    now = PixelPatch(floor, floor_gain(layers, passes, floor)) if floor != NOWHERE else None
    if now:
        casts = {name: each.in_perspective(now) for name, each in casts.items()}
    casts = {name: each for name, each in casts.items() if each.lookup}
    if not casts:
        return None
    boxes = [each.lookup.box for each in casts.values() if each.lookup] + [floor] * bool(now)
    grid = Grid.over(reduce(Box.joined, boxes), max(each.size for each in casts.values()))
    shares = {name: each.territory(grid) for name, each in casts.items()}
    known = sum(shares.values(), np.float32(1e-6))
    painted = _strongest([each.painted(layers.plate, seed) for each in casts.values()], grid.box)
    small = Box(0, 0, *grid.size)
    then = _strongest([PixelPatch(small, each.drawn(grid)) for each in casts.values()], small)
    # Beyond the key's frame nothing is known, so the method's floor stays as it is there.
    drawn = reframed(now.pixels, now.box, grid.box) if now else np.zeros_like(painted)
    if known.min() < 1:
        drawn = times(drawn, resized(np.minimum(known, 1), grid.box.size))
    shares = {name: share / known for name, share in shares.items()}
    pictures = resized(painted, grid.size), then, resized(drawn, grid.size)
    weight = _weight([*casts.values()], [*shares.values()], layers, grid, evolves, *pictures)
    # What the method drew in place of paint on the plate is wrong on every frame.
    for name, each in casts.items():
        weight = np.maximum(weight, each.misled(grid) * shares[name])
    gain = times(painted - drawn, resized(weight, grid.box.size))
    return CastGain(PixelPatch(grid.box, gain), casts, shares)


def _weight(
    casts: list[MovedCast],
    shares: list[Pixels],
    layers: Layers,
    grid: Grid,
    evolves: bool,
    painted: Pixels,
    then: Pixels,
    now: Pixels,
) -> Pixels:
    """Return the weight of the key's casts against the method's. The pictures are on the grid."""
    ground = to_log(resized(layers.plate, size_of(casts[0].cast.ground)))
    shows = resized(layers.cropped(grid.box).ground(), grid.size)[..., 0]
    error, strength, change = (energy(x) * shows for x in (painted - then, painted, now - then))
    stale, on_ground = np.zeros_like(error), np.zeros_like(error)
    drawn = np.sqrt(np.maximum(energy(then), energy(now)))
    beside = ramp(soft(drawn, _REACH * grid.cells), *np.multiply(_BESIDE, drawn.max() + 1e-6))
    for cast, share in zip(casts, shares, strict=True):
        # Leave out the elements, which are in the plate too if that is a flattened comp.
        other = times(cast.ground_change(grid, ground), shows**4)
        other = energy(soft(other, _GROUND_BLUR * grid.cells))
        stale += share * _GROUND * strength * (other - _SAME_GROUND**2).clip(0, 1)
        # While the pose is the key's, a change in the method's shadow is no reason to prefer it.
        new_pose = min((1 - cast.footing.likeness) / _OTHER_POSE, 1) ** 2
        missed = np.sum(error * share) / (np.sum(strength * share) + 1e-6)
        is_good = float(ramp(missed, *_GOOD_METHOD))
        stale += share * change * (0 if cast.is_still else max(new_pose, is_good, evolves))
        # What a good method misses is fine detail, which does not stay in place for long.
        stale += share * error * is_good * (cast.travel / _SLIP) ** 2
        # Once the pose has changed, the key's shadow would be a ghost beside a fair method's.
        is_fair = ramp(min(missed, cast.cast.missed.share), *_FAIR_METHOD)
        is_ghost = is_fair * ramp(1 - cast.footing.least_likeness, *_NEW_POSE)
        on_ground += share * math.exp(-abs(cast.footing.rise) / _JUMP) * (1 - is_ghost * beside)
    wrong = soft(error, _REACH * grid.cells) + 1e-5
    return np.asarray(wrong / (wrong + soft(stale, _REACH * grid.cells)) * on_ground, np.float32)


def _strongest(gains: list[PixelPatch], box: Box) -> Pixels:
    """Combine the elements' casts within a box. Where two shadows cross, the darker is kept."""
    first, *others = sorted(gains, key=lambda each: -each.pixels.size)
    result = reframed(first.pixels, first.box, box)
    for own, gain in others:
        part = result[own.relative_to(box).slices]
        part[:] = np.minimum(np.minimum(part, gain), 0) + np.maximum(np.maximum(part, gain), 0)
    return result
