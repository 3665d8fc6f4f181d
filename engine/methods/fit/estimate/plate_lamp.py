"""Finds a lamp from the pool of light that it throws on the plate's ground.

One shadow does not tell a lamp from the sun. But the shadow gives the light's direction and its
share of all the light, and so predicts how the ground would brighten towards a lamp.
"""

import math

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Look
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.draw.backdrop import Backdrop
from mvoc.engine.methods.fit.estimate import shapes, solve
from mvoc.engine.methods.fit.estimate.evidence import Evidence
from mvoc.engine.methods.fit.estimate.shapes import Unknowns
from mvoc.engine.methods.fit.scene.light import Beam
from mvoc.engine.methods.fit.scene.relief import Receiver
from mvoc.engine.methods.fit.scene.view import Viewpoint
from mvoc.engine.pixels.filters import BLACK
from mvoc.engine.pixels.layers import frame_of, resized, size_of


def lamp_in(evidence: Evidence, look: Look) -> Unknowns | None:
    """Return the values of a lamp that explains the ground's brightness, if one clearly does."""
    if not any(look.shadow.density):
        return None
    ground = _GroundLight(evidence, look)
    if len(ground.levels) < priors.LEAST_POOL_CELLS:
        return None
    sun = shapes.values_of(look, evidence.plate.shape[0] / evidence.plate.shape[1])
    known = {name: x._replace(usual=sun[name]) for name, x in priors.POOL_DIRECTION.items()}

    def miss(values: Unknowns) -> Pixels:
        return ground.miss(shapes.with_light(look, sun | values))

    without = solve.energy(miss({"nearness": 0}))
    search = solve.Search(known | priors.LAMP, without, priors.ROUGH)
    lamp = search.best(miss, [{"nearness": each} for each in priors.POOL_GUESSES])
    left = solve.energy(miss(lamp))
    is_clear = left < priors.POOL_MARGIN * without and lamp["nearness"] > priors.FAINTEST_POOL
    return lamp if is_clear else None


class _GroundLight:
    """The logarithm of the plate's brightness, in coarse cells of the open ground near a foot."""

    def __init__(self, evidence: Evidence, look: Look) -> None:
        frame = width, height = size_of(evidence.plate)
        grid = priors.POOL_CELLS, math.ceil(priors.POOL_CELLS * height / width)
        canvas = Backdrop.of(evidence.plate, evidence.relief).canvas
        columns, rows = canvas.positions(frame_of(evidence.plate), grid)
        view = self._view = Viewpoint.of(look.ground, frame)
        receiver = Receiver(view, look.ground, frame, evidence.relief)
        is_ground = resized(evidence.open, grid)[..., 0] > 0.99
        is_ground &= rows > view.horizon + priors.FARTHEST_POOL * view.eye
        is_ground &= abs(receiver.relief(columns, rows - height / grid[1] / 2)) < 1
        self._points = receiver.surface(columns, rows)[0][is_ground]
        self.levels = np.log(resized(evidence.plate, grid).mean(axis=2).clip(0) + BLACK)[is_ground]
        # Haze and sheen change the ground from row to row, and a lens darkens the frame's corners.
        x, y = (columns[is_ground] - width / 2) / width, (rows[is_ground] - height / 2) / width
        self._other_causes = np.column_stack([np.ones_like(x), y, x * x + y * y])

    def miss(self, look: Look) -> Pixels:
        """Return what a light leaves unexplained. Large errors, as in shadows, count little."""
        density, up = np.mean(look.shadow.density), np.array([0, 1, 0], np.float32)
        strength = Beam.of(look.shadow, self._view).strength(self._points, up)
        wanted = self.levels - np.log(1 - density + density * strength)
        weights = np.ones(len(wanted))
        for _ in range(priors.POOL_ROUNDS):
            causes = self._other_causes * weights[:, None]
            miss = wanted - self._other_causes @ np.linalg.lstsq(causes, wanted * weights)[0]
            weights = (1 + (miss / priors.POOL_OUTLIER) ** 2) ** -0.25
        return np.asarray(miss * weights, np.float32)
