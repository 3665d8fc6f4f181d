"""Light that belongs to an element's outline, and stays there while its surface turns.

A rim is a small picture of gains. Its columns go round the directions in which the outline faces,
and its rows go inwards from the outline.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.lookup import sampled
from mvoc.engine.methods.carry.ratios import times
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.boxes import Box, reframed
from mvoc.engine.pixels.filters import soft

_DIRECTIONS, _DEPTHS = 16, 10
# These lengths are in element sizes. A rim is at most _WIDTH wide.
_WIDTH, _OUTLINE_BLUR = 0.25, 0.03
# There is a rim only if it explains this share of the gain where it lies.
_LEAST_EXPLAINED = 0.77

_MOST_SAMPLES, _ROUNDS = 20_000, 8
# These weigh the rim's smoothness, and its nearness to 0, against the samples of an average cell.
_SMOOTHNESS, _RESTRAINT = 0.05, 0.02


class Rim(NamedTuple):
    gains: Pixels

    def drawn(self, body: Body, box: Box) -> Pixels:
        """Return the rim's gain on an element, within a box of the frame."""
        places, sure = _places(body)
        # Repeat the first direction after the last, and end the depths with no gain.
        gains = np.pad(np.hstack([self.gains, self.gains[:, :1]]), ((0, 1), (0, 0), (0, 0)))
        return reframed(
            times(sampled(gains, places + np.float32(0.5), np.eye(3)), sure), body.box, box
        )


def fit_rim(gain: Pixels, shows: Pixels, body: Body) -> Rim | None:
    """Fit the part of a gain that runs along the outline, if any. The pictures cover `body.box`."""
    places, sure = _places(body)
    chosen = np.flatnonzero(shows > 0.3 * shows.max())
    chosen = chosen[:: len(chosen) // _MOST_SAMPLES + 1]
    wanted, weight = gain.reshape(-1, 3)[chosen], shows.ravel()[chosen]
    cells = _interpolation(places.reshape(-1, 2)[chosen], sure.ravel()[chosen])
    # The last unknown is a gain on the whole element, which is not part of the rim.
    terms = sparse.hstack([cells, np.ones((len(chosen), 1))]).tocsr()
    prior, values = _prior(), np.zeros((terms.shape[1], 3))
    for done in range(_ROUNDS):
        # Minimise absolute errors, so that a badge at the edge does not become a rim all round.
        miss = np.sqrt(np.mean((wanted - terms @ values) ** 2, axis=1))
        weights = weight / (miss + 0.03) if done else weight
        weighted = terms.T.multiply(weights)
        system = (weighted @ terms).toarray() + prior * weights.sum() / terms.shape[1]
        values = np.linalg.solve(system, weighted @ wanted)
    rim = cells @ values[:-1]
    # Judge the rim where it is strong. Shading that merely happens to lie at an edge fits badly.
    weights = weight * np.sum(rim**2, axis=1)
    left, whole = (weights @ np.sum((wanted - values[-1] - x) ** 2, axis=1) for x in (rim, 0))
    if left >= (1 - _LEAST_EXPLAINED) * whole:
        return None
    return Rim(values[:-1].reshape(_DEPTHS, _DIRECTIONS, 3).astype(np.float32))


def _places(body: Body) -> tuple[Pixels, Pixels]:
    """Return each pixel's (column, row) in a rim, and how clearly it faces one way, from 0 to 1."""
    inside = cv2.distanceTransform((body.matte > 0.5).view(np.uint8), cv2.DIST_L2, 5)
    depth = np.maximum(soft(inside + body.matte - 1, 0.6), 0) / np.float32(_WIDTH * body.size)
    slope = soft(np.minimum(depth, 2), _OUTLINE_BLUR * body.size) * np.float32(_WIDTH * body.size)
    across, down = (cv2.Sobel(slope, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    steepness, direction = cv2.cartToPolar(across, down)
    places = cv2.merge([direction * np.float32(_DIRECTIONS / 2 / np.pi), np.sqrt(depth) * _DEPTHS])
    return np.minimum(places, np.array([_DIRECTIONS, _DEPTHS], np.float32)), np.minimum(
        3 * steepness, 1
    )


def _interpolation(places: Pixels, sure: Pixels) -> sparse.csr_matrix:
    """Return the matrix that turns a flattened rim into its values at some places."""
    (column, row), (across, down) = np.floor(places).astype(int).T, (places % 1).T
    shape = len(places), _DEPTHS * _DIRECTIONS
    result = sparse.csr_matrix(shape)
    for x, y in np.ndindex(2, 2):
        share = abs(1 - x - across) * abs(1 - y - down) * sure * (row + y < _DEPTHS)
        cell = np.minimum(row + y, _DEPTHS - 1) * _DIRECTIONS + (column + x) % _DIRECTIONS
        result += sparse.csr_matrix((share, (np.arange(len(places)), cell)), shape)
    return result


def _prior() -> np.ndarray:
    around = np.kron(np.eye(_DEPTHS), np.eye(_DIRECTIONS) - np.roll(np.eye(_DIRECTIONS), 1, 1))
    inwards = np.kron(np.eye(_DEPTHS) - np.eye(_DEPTHS, k=1), np.eye(_DIRECTIONS))
    cells = _SMOOTHNESS * (around.T @ around + inwards.T @ inwards) + _RESTRAINT * np.eye(
        len(around)
    )
    return np.asarray(np.pad(cells, (0, 1)))
