"""The shadow of a figure that walks towards the camera, drawn under the true light and camera."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.ndimage import label, maximum_filter1d

from mvoc.bridge.shot.look import Ground, Shadow
from mvoc.engine.methods.fit.draw.cast import Canvas, Caster
from mvoc.engine.methods.fit.scene.balls import Balls
from mvoc.engine.methods.fit.scene.view import Stance, foot_of
from mvoc.engine.methods.fit.tracking.walk import Outlines, stances
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.boxes import Box, reframed
from scripts.footage.walker import Lamp, WalkerShot

FRAME = Box(0, 0, 400, 225)
SUN = Shadow(direction=0, length=1.5, spread=0.012, softness=0.008, density=(1, 1, 1))


@dataclass(frozen=True)
class Approach(WalkerShot):
    def pace(self, index):
        return self.distance / 2 + 0.055 * index, -1.1


SHOT = Approach(FRAME.size, 28, (Lamp((-900, 600, 0)),), distance=0.01)


def drawn(body, stance):
    ground, horizon = Ground(feet=1, lens=1.2, keystone=1, depth=1.35), 112.5 - 480 * math.tan(0.22)
    column, row = foot_of(body, ground, stance)
    ground = ground.replace(column=column / 400, row=row / 225, tilt=(row - horizon) / 480)
    cover = Caster(Balls.of(body, 110), ground, stance, Canvas(np.eye(3), FRAME)).sun(SUN)
    return reframed(cover.pixels, cover.box, FRAME)[..., 0]


@pytest.fixture(scope="module")
def walk():
    """Our shadows, the true ones and the figure's bodies, on each frame."""
    alphas = np.array([SHOT.element(index)[..., 3] for index in range(SHOT.frames)])
    bodies = [Body.of(alpha, FRAME) for alpha in alphas]
    stood, _ = stances(Outlines(*np.transpose([Outlines.measured(body) for body in bodies])))
    ours = np.array([drawn(body, Stance(*x)) for body, x in zip(bodies, stood, strict=True)])
    true = np.array([1 - SHOT.shadow(index)[..., 1] for index in range(SHOT.frames)])
    return ours * (alphas == 0), true / true.max() * (alphas == 0), bodies


def test_a_shadow_changes_no_more_suddenly_than_the_true_one(walk):
    ours, true = (abs(np.diff(x, axis=0)).sum(axis=(1, 2)) for x in walk[:2])
    assert np.max(ours - maximum_filter1d(true, 3)) < 0.2 * np.median(walk[1].sum(axis=(1, 2)))


def test_a_leg_that_the_other_hides_still_casts_a_shadow(walk):
    ours, true, bodies = walk
    # On this frame the legs cross in the picture, and their feet are a stride apart.
    index = 13
    beside = round(bodies[index].foot[0]) + 16
    assert [label(x[index, :, beside] > 0.3)[1] for x in (true, ours)] == [2, 2]
