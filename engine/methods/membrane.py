"""Solves Laplace's equation in a matte for the `poisson` method, in linear time and memory."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from mvoc.bridge.colour.spaces import Pixels

# Values have a row for each pixel, and a column for each channel.
Values = NDArray[np.float64]
Solver = Callable[[Values], Values]

_SOLVED_DIRECTLY = 2000
_TOLERANCE = 1e-5
_MAX_ROUNDS = 100
_DAMPING = 0.8
# Solving in 2×2 blocks gives about half of the correction that is needed, so it is scaled up.
_COARSE_GAIN = 1.8


def membrane(inside: NDArray[np.bool_], anchors: Pixels, pull: Pixels) -> Pixels:
    """Return the smoothest values inside a mask, given fixed values around its edge.

    `anchors` counts each pixel's fixed neighbours, and `pull` sums their values. Both arguments and
    the result have one row per pixel in the mask. A region with no fixed neighbour stays 0.
    """
    labels = cv2.connectedComponents(inside.astype(np.uint8), connectivity=4)[1]
    islands = np.asarray(labels, np.intp)[inside]
    unanchored = np.bincount(islands, anchors)[islands] == 0
    system = _laplacian(inside, anchors + unanchored)
    rows, columns = np.nonzero(inside)
    precondition = _multigrid(system, rows, columns)
    return _conjugate_gradients(system, pull.astype(np.float64), precondition).astype(np.float32)


def _laplacian(inside: NDArray[np.bool_], anchors: Pixels) -> Any:
    count = len(anchors)
    index = np.zeros(inside.shape, np.int32)
    index[inside] = np.arange(count)
    across, down = inside[:, :-1] & inside[:, 1:], inside[:-1] & inside[1:]
    one = np.concatenate([index[:, :-1][across], index[:-1][down]])
    other = np.concatenate([index[:, 1:][across], index[1:][down]])
    links = sparse.csr_array((np.ones(len(one)), (one, other)), shape=(count, count))
    links = links + links.T
    return (sparse.diags_array(links.sum(axis=1) + anchors) - links).tocsr()


def _multigrid(system: Any, rows: np.ndarray, columns: np.ndarray) -> Solver:
    """Return an approximate solver that relaxes fine detail, and solves the rest at half size."""
    count = len(rows)
    if count <= _SOLVED_DIRECTLY:
        exact: Solver = splu(system.tocsc()).solve
        return exact
    width = columns.max() // 2 + 1
    blocks, block_of = np.unique(rows // 2 * width + columns // 2, return_inverse=True)
    spread = sparse.csr_array((np.ones(count), (np.arange(count), block_of)))
    gather = spread.T.tocsr()
    coarse = _multigrid(gather @ system @ spread, blocks // width, blocks % width)
    relax = _DAMPING / system.diagonal()[:, None]

    def solve(target: Values) -> Values:
        values: Values = relax * target
        values += spread @ (_COARSE_GAIN * coarse(gather @ (target - system @ values)))
        values += relax * (target - system @ values)
        return values

    return solve


def _conjugate_gradients(system: Any, target: Values, precondition: Solver) -> Values:
    """Solve all channels at once."""
    # SciPy's solver takes only one channel, and its result varies with the number of threads.
    values, residual = np.zeros_like(target), target.copy()
    direction = precondition(residual)
    error = _dot(residual, direction)
    enough = error * _TOLERANCE**2
    for _ in range(_MAX_ROUNDS):
        if (error <= enough).all():
            break
        response = system @ direction
        step = _ratio(error, _dot(direction, response))
        values += step * direction
        residual -= step * response
        correction = precondition(residual)
        error, previous = _dot(residual, correction), error
        direction = correction + _ratio(error, previous) * direction
    return values


def _dot(one: Values, other: Values) -> Values:
    return np.asarray(np.einsum("pc,pc->c", one, other))


def _ratio(numerator: Values, divisor: Values) -> Values:
    """Divide, but return 0 for a channel that is already solved."""
    return np.asarray(np.divide(numerator, divisor, out=np.zeros_like(divisor), where=divisor > 0))
