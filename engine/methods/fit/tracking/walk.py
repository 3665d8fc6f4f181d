"""Works out an element's `Stance` on each frame, from its outlines through the shot.

Values are smoothed along the distance walked, and not over time. So the frame rate hardly matters,
and the shadow of an element that stands still does not move.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.linalg import spsolve

from mvoc.bridge.base.frames import frame_runs
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.scene.balls import between_feet
from mvoc.engine.methods.fit.scene.view import Stance
from mvoc.engine.methods.fit.tracking.jumps import heights_above_ground
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.filters import ramp, without_sway
from mvoc.engine.pixels.layers import Matrix


class Outlines(NamedTuple):
    """An element's measurements, with a value for each frame. They are NaN where it is absent."""

    # The first four are in pixels. `column` and `row` are the foot's.
    column: Matrix
    row: Matrix
    size: Matrix
    height: Matrix
    slope: Matrix
    # The middle of the toes is `back` sizes above the foot. `bulk` is the volume over height³.
    back: Matrix
    bulk: Matrix
    # These are 1 where the frame's border cuts the element's top, and its bottom.
    is_cut_above: Matrix
    is_cut_below: Matrix

    @staticmethod
    def measured(body: Body) -> list[float]:
        """Return one frame's values."""
        rows = body.matte.sum(axis=1)
        height = float(np.sqrt(np.cov(np.arange(len(rows)), aweights=rows, bias=True) * 12 + 1))
        back = (body.foot[1] - between_feet(body)) / body.size
        # A row of width w is a slice whose area is in proportion to w².
        bulk = float(np.sum(rows**2)) / height**3
        cuts = body.tight.top <= 0, body.tight.bottom >= body.frame[1]
        return [*body.foot, body.size, height, body.stance(), back, bulk, *cuts]

    @property
    def is_whole(self) -> np.ndarray:
        return np.asarray(self.is_cut_above + self.is_cut_below == 0)


def usual_bulk(seen: Outlines) -> float:
    return float(np.median(seen.bulk[seen.is_whole])) if seen.is_whole.any() else 1


def stances(seen: Outlines, bulk: float | None = None) -> tuple[Matrix, np.ndarray]:
    """Return a row of `Stance` values for each frame, and whether the element is in the air.

    `bulk` is the element's usual bulk, if that is known from other frames.
    """
    bridged, bulk = _bridged(np.array(seen)), bulk or usual_bulk(seen)
    found, jumps = np.tile(Stance(), (len(seen.row), 1)).astype(float), np.zeros(len(seen.row))
    for run in frame_runs(np.flatnonzero(~np.isnan(bridged[0])).tolist()):
        part = slice(run.first, run.last + 1)
        own = Outlines(*bridged[:, part])
        jumps[part] = heights_above_ground(own.row, own.size, own.height)
        # Held frames count as one, or smoothing over time would move the shadow through them.
        is_new = np.append(True, abs(np.diff(own)).max(axis=0) > 1e-4)
        distinct = Outlines(*np.array(own._replace(bulk=own.bulk / bulk))[:, is_new])
        found[part] = _stances(distinct, jumps[part][is_new])[np.cumsum(is_new) - 1]
    return found, jumps > 0


def _stances(seen: Outlines, jumps: Matrix) -> Matrix:
    ground = seen.row + jumps + _below_frame(seen)
    sway = ((ground - without_sway(ground)) / seen.size).clip(-priors.MOST_SWAY, priors.MOST_SWAY)
    lift, walk = (ground - seen.row) / seen.size - sway, _Walk(seen.column, ground, seen.size)
    across, in_depth = walk.headings()
    toes = np.where(seen.is_cut_below, _while_whole(seen.back, seen, otherwise=0), seen.back)
    beyond = toes * (np.subtract(priors.BEHIND_TOES, 1) @ [across, in_depth])
    behind = toes + np.minimum(beyond, priors.MOST_BEYOND_TOES)
    back = (seen.row - walk.path(ground - behind * seen.size)) / seen.size + lift
    slope = gaussian_filter1d(seen.slope * (1 - ramp(abs(seen.slope), *priors.STEEPEST_STANCE)), 1)
    planted = np.interp(across, (0, 1), priors.PLANTED[::-1])
    bulk = walk.smoothed(_while_whole(seen.bulk, seen, otherwise=1))
    return np.column_stack([lift, slope, back, planted, bulk.clip(*priors.BULKS)])


class _Walk:
    """An element's way over the ground, sampled at even steps."""

    def __init__(self, columns: Matrix, rows: Matrix, sizes: Matrix) -> None:
        self._places, self._sizes = np.array([columns, rows / priors.TILT]), sizes
        moves = np.hypot(*np.diff(self._places)) / sizes[1:]
        moves = np.minimum(moves, priors.LONGEST_HOP)
        # The lowest foot rushes ahead and then waits, while the body keeps a steady pace.
        pace = np.minimum(gaussian_filter1d(moves, priors.PACE_FRAMES), priors.MOST_PACE * moves)
        self._walked = np.cumsum([0, *pace])
        self._steps = np.arange(0, self._walked[-1] + 3 * priors.WALK_STEP, priors.WALK_STEP)

    def headings(self) -> Matrix:
        """Return the shares of the walk that are across the picture and in depth, as two rows."""
        places = np.array([self._by_step(each) for each in self._places])
        moves = np.gradient(places, axis=1) / self._by_step(self._sizes) / priors.WALK_STEP
        moves = gaussian_filter1d(moves, priors.HEADING_REACH / priors.WALK_STEP)
        progress = np.hypot(*moves)
        shares = (moves / (progress + 1e-9)) ** 2 * ramp(progress, *priors.WALKING)
        return np.array([self._by_frame(each) for each in shares])

    def smoothed(self, values: Matrix) -> Matrix:
        reach = priors.BULK_REACH / priors.WALK_STEP
        return self._by_frame(gaussian_filter1d(self._by_step(values), reach, mode="nearest"))

    def path(self, rows: Matrix) -> Matrix:
        """Smooth the rows on which the element stands, so that its shadow ignores each step."""
        stepped, sizes, count = self._by_step(rows), self._by_step(self._sizes), len(self._steps)
        bend = sparse.diags([1.0, -2.0, 1.0], [0, 1, 2], (count - 2, count))
        stiffness = (priors.PATH_REACH / priors.WALK_STEP) ** 4 * bend.T @ bend
        trust = is_walked = np.where(self._steps <= self._walked[-1], 1, 1e-3)
        for _ in range(3):
            path = spsolve((stiffness + sparse.diags(trust)).tocsc(), trust * stepped)
            # A leading foot that hides the other reads too near, so such readings count for less.
            is_near = ramp((stepped - path) / sizes, 0, 0.02)
            trust = is_walked * (1 - (1 - priors.TRUST_IN_NEAR_FOOT) * is_near)
        most = priors.MOST_SMOOTHING * self._sizes
        return np.asarray(rows + (self._by_frame(path) - rows).clip(-most, most))

    def _by_step(self, values: Matrix) -> Matrix:
        return np.asarray(np.interp(self._steps, self._walked, values))

    def _by_frame(self, values: Matrix) -> Matrix:
        return np.asarray(np.interp(self._walked, self._steps, values))


def _below_frame(seen: Outlines) -> Matrix:
    """Return how far the feet lie beyond the frame's bottom, if they showed on other frames."""
    hidden = _while_whole(seen.height, seen, otherwise=0) - seen.height
    return np.asarray(np.maximum(hidden, 0) * seen.is_cut_below)


def _while_whole(values: Matrix, seen: Outlines, otherwise: float) -> Matrix:
    """Take the values on frames that cut the element from the nearest frames that do not."""
    whole = np.flatnonzero(seen.is_whole)
    if not len(whole):
        return np.full(len(values), float(otherwise))
    return np.asarray(np.interp(np.arange(len(values)), whole, values[whole]))


def _bridged(measured: Matrix) -> Matrix:
    """Interpolate over short dropouts of the matte, so that a dropout does not end a jump."""
    missing, bridged = np.isnan(measured[0]), measured.copy()
    for gap in frame_runs(np.flatnonzero(missing).tolist()):
        if gap.first > 0 and gap.last + 1 < len(missing) and gap.count <= priors.LONGEST_DROPOUT:
            ends = measured[:, gap.first - 1], measured[:, gap.last + 1]
            bridged[:, gap.first : gap.last + 1] = np.linspace(*ends, gap.count + 2)[1:-1].T
    return bridged
