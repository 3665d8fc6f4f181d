"""Converts shadow and reflection shapes to and from search vectors, and lists starting points."""

import math
from itertools import product

import numpy as np

from mvoc.bridge.shot.look import Ground, Look, Reflection, Shadow
from mvoc.engine.methods.fit.estimate.solve import Guess
from mvoc.engine.pixels.layers import Matrix

SOFTEST_MIRROR = 0.11

# A sun vector holds: the shadow's length along x and z; the logs of spread, softness, depth, tilt
# and lens; offset_x and offset_y; and stance. The names are fields of `Shadow` and `Ground`.
SUN = Guess(
    usual=(0, 0, -3, -4, 0.1, -1.2, 0.1, 0, 0, 0.85),
    spread=(4, 3, 2.5, 0.7, 0.6, 0.5, 0.6, 0.12, 0.12, 0.5),
    step=(0.06, 0.1, 0.2, 0.25, 0.12, 0.06, 0.3, 0.025, 0.02, 0.1),
    caution=5,
)
# A mirror vector holds `Reflection`'s offset, log stretch, log softness, √fade, underside and hug.
MIRROR = Guess(
    usual=(0, -0.03, -3.3, 0.4, 0.1, 0),
    spread=(0.1, 0.25, 1, 1, 0.4, 0.8),
    step=(0.02, 0.03, 0.2, 0.1, 0.05, 0.1),
)


def blank_look(row: float) -> Look:
    return Look(ground=Ground(row=round(row, 4), depth=1.1))


def sun_guesses() -> list[Matrix]:
    """Return hard and soft suns from all directions at several heights, and plain drop shadows."""
    guesses = []
    for turn in np.linspace(0, math.tau, 20, endpoint=False):
        x, z = math.cos(turn), math.sin(turn)
        for length, spread in ((0.4, -1.5), (0.6, -3), (1.1, -3), (1.3, -1.8), (2, -3), (3.3, -3)):
            guesses.append([length * x, length * z, spread, -3.3, *SUN.usual[4:]])
        guesses.append([0, 1, -5, -2.5, -2, 0, 3, 0.3 * x, 0.3 * z, 0])
    return [np.array(each) for each in guesses]


def mirror_guesses() -> list[Matrix]:
    standing = product(np.linspace(-0.2, 0.2, 5), (-0.2, 0), [-3.2], (0.4, 1.4), (0.05, 0.4), [0])
    afloat = product((-0.06, 0), (-1.1, -0.6, 0), [-3.5], (0.4, 1.4), [0.02], [0.9])
    return [np.array(each) for each in (*standing, *afloat)]


def with_sun(look: Look, values: Matrix) -> Look:
    x, z, spread, softness, depth, tilt, lens, offset_x, offset_y, stance = values.tolist()
    shadow = Shadow(
        direction=round(math.degrees(math.atan2(z, x)), 2),
        length=_within(math.hypot(x, z), 0, 12),
        spread=_exp(spread, 0.002, 0.8),
        softness=_exp(softness, 0.002, 0.3),
    )
    ground = Ground(
        tilt=_exp(tilt, 0.05, 3),
        row=look.ground.row,
        lens=_exp(lens, 0.7, 200),
        depth=_exp(depth, 0.02, 4),
        offset_x=_within(offset_x, -3, 3),
        offset_y=_within(offset_y, -3, 3),
        stance=_within(stance, 0, 1),
    )
    return look.replace(shadow=shadow, ground=ground)


def sun_values(look: Look) -> Matrix:
    sun, ground, angle = look.shadow, look.ground, math.radians(look.shadow.direction)
    logs = np.log([sun.spread, sun.softness, ground.depth, ground.tilt, ground.lens])
    reach = sun.length * math.cos(angle), sun.length * math.sin(angle)
    return np.array([*reach, *logs, ground.offset_x, ground.offset_y, ground.stance])


def with_mirror(look: Look, values: Matrix) -> Look:
    offset, stretch, softness, fade, underside, hug = values.tolist()
    mirror = Reflection(
        offset=_within(offset, -0.3, 0.3),
        underside=_within(underside, 0, 1),
        hug=_within(hug, 0, 1),
        stretch=_exp(stretch, 0.2, 2),
        softness=_exp(softness, 0.003, 1.1 * SOFTEST_MIRROR),
        fade=_within(fade**2, 0, 6),
    )
    return look.replace(reflection=mirror)


def _within(value: float, least: float, most: float) -> float:
    """Clamp a value, and round it so that it is easy to read in `look.json`."""
    return round(min(max(value, least), most), 4)


def _exp(log: float, least: float, most: float) -> float:
    return _within(math.exp(min(log, 10)), least, most)
