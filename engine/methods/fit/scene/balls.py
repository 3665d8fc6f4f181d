"""Gives a matte depth: each disc that fits inside it becomes a ball on an upright card."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Ground
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.scene.view import Stance, Viewpoint
from mvoc.engine.pixels.body import Body, lowest_rows
from mvoc.engine.pixels.filters import ramp, soft
from mvoc.engine.pixels.layers import resized

# A net or a bare tree has thousands of discs, whose pairs would not all fit in memory at once.
_DISCS_AT_ONCE = 128


@dataclass(frozen=True)
class Balls:
    """A body's discs, in the frame's pixels."""

    body: Body
    x: Pixels
    y: Pixels
    radius: Pixels
    # Each ball is drawn by the share `pull` towards the toe under it, which lies on the row `toe`.
    toe: Pixels
    pull: Pixels
    # The body's shadows are drawn in cells of this many pixels.
    cell: float

    @classmethod
    def of(cls, body: Body, cells: float) -> "Balls":
        """Find the discs for a shadow in which the body's size spans this many cells."""
        box = body.tight.grown(1).within(body.box) or body.box
        grid = (
            np.ceil(np.multiply(box.size, priors.DISC_PRECISION * cells / body.size))
            .clip(1, priors.LONGEST_GRID)
            .astype(int)
        )
        cell = np.divide(box.size, grid)
        matte = resized(body.matte[box.relative_to(body.box).slices], (grid[0], grid[1]))
        columns, rows, radius = _discs(np.pad(matte > min(0.5, matte.max() / 2), 1))
        x, y = box.left + (columns - 0.5) * cell[0], box.top + (rows - 0.5) * cell[1]
        places, toes, nearness = toes_of(body)
        toe, height = np.interp(x, places, toes), body.tight.size[1]
        pull = np.interp(x, places, nearness) * ramp(toe - y, priors.LEGS * height, 0.05 * height)
        x, y, radius, toe, pull = np.array([x, y, radius * cell.mean(), toe, pull], np.float32)
        return cls(body, x, y, radius, toe, pull, body.size / cells)

    @cached_property
    def shares(self) -> Pixels:
        """The share of each disc that counts as its own, since the discs overlap."""
        area = self.radius**2

        def overlap(part: slice) -> Pixels:
            apart = (self.x - self.x[part, None]) ** 2 + (self.y - self.y[part, None]) ** 2
            own = area[part, None]
            each = np.exp(-2.5 * apart / (area + own)) * np.minimum(area / own, 1)
            return np.asarray(each.sum(axis=1))

        starts = range(0, len(area), _DISCS_AT_ONCE)
        shares = 1 / np.concatenate([overlap(slice(x, x + _DISCS_AT_ONCE)) for x in starts])
        return np.asarray(shares * self.body.size**2 / (np.pi * shares @ area), np.float32)

    def standing(self, view: Viewpoint, ground: Ground, stance: Stance) -> Pixels:
        """Return the centres' x, y and z in the scene, and the radii, as four rows."""
        z = card_depth(self.x, view, ground, stance)
        z += min(ground.lean, priors.MOST_LEAN / view.tilt) * (self.body.foot[1] - self.y)
        if planted := stance.planted * _on_feet(ground, stance):
            toe = ((view.foot[1] - self.toe) / view.tilt).clip(-self.body.size, self.body.size)
            z += planted * self.pull * (toe - z)
        # A ball that would sink into the ground slides towards the camera until it rests on it.
        resting = (view.foot[1] - self.y - priors.RESTING * self.radius) / view.tilt
        # No ball comes more than half-way to the camera, since one behind it has no picture.
        centres = view.upright(self.x, self.y, np.minimum(z, resting).clip(-view.focal / 2))
        return np.vstack([centres, self.radius * (1 + centres[2] / view.focal)])

    def hidden_leg(
        self, standing: Pixels, view: Viewpoint, ground: Ground, stance: Stance
    ) -> Pixels:
        """Return the balls of a leg that the other hides, if all toes that show lead the body.

        The hidden leg is a copy of the leading one, and lies as far behind the body.
        """
        ahead = self.toe[self.pull > 0.5] - view.foot[1]
        if ahead.max(initial=0) <= 0:
            return standing[:, :0]
        share = ramp(ahead.min() / ahead.max(), *priors.HIDDEN_LEG) * _on_feet(ground, stance)
        is_leg = self.pull > 0
        x, y, z, radius = standing[:, is_leg]
        far = np.maximum(2 * card_depth(self.x[is_leg], view, ground, stance) - z, z)
        along_sight = (far - z) * (view.foot[0] - view.centre) / view.focal
        leg = np.array([x + along_sight, y, far, radius * share], np.float32)
        return leg[:, leg[3] > self.cell / 2]


def _on_feet(ground: Ground, stance: Stance) -> float:
    """Return 1 for a figure that stands on legs, and 0 for another body or one in the air."""
    return ground.feet * float(ramp(stance.lift, *priors.LANDED))


def card_depth(columns: Pixels, view: Viewpoint, ground: Ground, stance: Stance) -> Pixels:
    """Return z on the card that holds a body. It stands on the line through the body's feet."""
    along = min(max(stance.slope * ground.stance / view.tilt, -1.5), 1.5)
    return np.asarray(-along * (columns - view.foot[0]), np.float32)


def uprightness(body: Body) -> float:
    return float(ramp(np.divide(*body.tight.size), *priors.UPRIGHT))


def toes_of(body: Body) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return some columns, the row of the toe that is nearest to each, and how near it is."""
    columns, lowest, is_toe, reach = _lower_outline(body)
    weight, total = (gaussian_filter1d(x, 1.5 * reach) for x in (is_toe, is_toe * lowest))
    return columns, (total + 1e-6 * body.foot[1]) / (weight + 1e-6), ramp(weight, 0, 0.05)


def between_feet(body: Body) -> float:
    """Return the row on which a body stands. A walker's lies between its two feet."""
    _, lowest, is_toe, reach = _lower_outline(body)
    # Give each toe the same weight, however wide it is.
    weight = is_toe / (gaussian_filter1d(is_toe, reach) + 0.05)
    middle = np.average(lowest, weights=weight + 1e-9 * (lowest == lowest.max()))
    return float(body.foot[1] + uprightness(body) * min(middle - body.foot[1], 0))


def _lower_outline(body: Body) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return the outline's columns and rows, how much each is a toe, and a toe's width in them."""
    matte = resized(body.matte, body.grid(priors.TOE_CELLS))
    cell = np.divide(body.box.size, matte.shape[::-1])
    lowest = body.box.top + lowest_rows(matte) * cell[1]
    reach = max(priors.TOE_WIDTH * body.size / cell[0], 1)
    is_toe = ramp(maximum_filter1d(lowest, 2 * round(reach) + 1) - lowest, 0.04 * body.size, 0)
    is_toe *= ramp((body.foot[1] - lowest) / body.tight.size[1], *priors.TOES)
    return body.box.left + (np.arange(len(lowest)) + 0.5) * cell[0], lowest, is_toe, reach


def _discs(inside: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the columns, rows and radii of discs along a mask's medial axis."""
    reach = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    is_ridge = cv2.Laplacian(soft(np.asarray(reach, np.float32), 0.8), cv2.CV_32F) < -0.2
    rows, columns = np.nonzero(inside & (is_ridge | (reach == reach.max())))
    radius = reach[rows, columns] - 0.4
    # Keep the largest disc in each square. Larger discs may lie further apart, and hide the gap.
    order = np.argsort(-radius, kind="stable")
    rows, columns, radius = rows[order], columns[order], radius[order]
    side = np.rint(np.sqrt(1.5 * radius)).clip(1).astype(int)
    _, kept = np.unique((side * 4096 + rows // side) * 4096 + columns // side, return_index=True)
    return columns[kept], rows[kept], radius[kept]
