"""Solves Laplace's equation over a matte, in time and memory that grow only as its area does."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from mvoc.bridge.colour.spaces import Pixels

# A row for each pixel, and a column for each channel.
Values = NDArray[np.float64]
Solver = Callable[[Values], Values]

_SOLVED_DIRECTLY = 2000
_TOLERANCE = 1e-5
_MOST_ROUNDS = 100
_DAMPING = 0.8
# Merged pixels move as flat blocks, which makes a coarse grid about twice as stiff as it should be.
_COARSE_GAIN = 1.8


def membrane(inside: NDArray[np.bool_], anchors: Pixels, pull: Pixels) -> Pixels:
    """The smoothest values, with each pixel tied to `anchors` fixed ones that sum to `pull`.

    These and the result have a row for each pixel of `inside`. An island with no anchor stays 0.
    """
    labels = cv2.connectedComponents(inside.astype(np.uint8), connectivity=4)[1]
    islands = np.asarray(labels, np.intp)[inside]
    loose = np.bincount(islands, anchors)[islands] == 0
    system = _laplacian(inside, anchors + loose)
    rows, columns = np.nonzero(inside)
    guess = _multigrid(system, rows, columns)
    return _conjugate_gradients(system, pull.astype(np.float64), guess).astype(np.float32)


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
    """A rough solver: detail is relaxed here, and the rest is solved at half the size."""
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


def _conjugate_gradients(system: Any, target: Values, guess: Solver) -> Values:
    """Not scipy's, which takes one channel at a time and sums in an order that threads change."""
    values, left = np.zeros_like(target), target.copy()
    heading = guess(left)
    fit = _dot(left, heading)
    enough = fit * _TOLERANCE**2
    for _ in range(_MOST_ROUNDS):
        if (fit <= enough).all():
            break
        response = system @ heading
        step = _ratio(fit, _dot(heading, response))
        values += step * heading
        left -= step * response
        guessed = guess(left)
        fit, before = _dot(left, guessed), fit
        heading = guessed + _ratio(fit, before) * heading
    return values


def _dot(one: Values, other: Values) -> Values:
    return np.asarray(np.einsum("pc,pc->c", one, other))


def _ratio(above: Values, below: Values) -> Values:
    """0 for a channel that is solved already."""
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below > 0))
