"""Works out the camera and the elements' stances for a stretch of frames, from measurements.

The stretch around the keys is solved first. Each other one continues the stretch beside it.
"""

import numpy as np

from mvoc.bridge.base.frames import frame_runs
from mvoc.engine.methods.fit.tracking.calibration import (
    Calibration,
    from_motion,
    slides,
    with_growth,
)
from mvoc.engine.methods.fit.tracking.measure import Measurements, ground_top
from mvoc.engine.methods.fit.tracking.walk import Outlines, stances, usual_bulk
from mvoc.engine.methods.method import Analysis
from mvoc.engine.pixels.boxes import Size
from mvoc.engine.pixels.geometry import stretch
from mvoc.engine.pixels.layers import Matrix

# These arrays are in frame widths, and relative to the frame for which the camera is stated.
SLIDES, TO_ORIGIN = ".camera", ".ground"
# An element's array has the values of a `Stance` in each row, and then these two columns.
AIRBORNE, SIZE = -2, -1


def solve_first(seen: Measurements, frames: range, size: Size) -> Analysis:
    """Solve `frames`, which lie within the measured ones."""
    steady = {name: _as_on_first(each, seen.to_first) for name, each in seen.outlines.items()}
    bulks = {name: usual_bulk(each) for name, each in steady.items() if each.is_whole.any()}
    arrays, to_origin = _stance_rows(seen, bulks), _in_widths(seen.to_first, size)
    airborne = {name: rows[:, AIRBORNE] for name, rows in arrays.items()}
    camera = _calibrated(steady, airborne, to_origin, size)
    moves = {SLIDES: slides(to_origin, camera.horizon), TO_ORIGIN: to_origin}
    rows = np.subtract(frames, seen.frames.start)
    own = {name: each[rows] for name, each in (arrays | moves).items()}
    facts = {"jumps": _jumps(own, frames), "camera": camera._asdict(), "bulks": bulks}
    return Analysis(facts, own)


def solve_next(
    seen: Measurements, frames: range, size: Size, inner: Analysis, first: Analysis
) -> Analysis:
    """Solve `frames`, which run away from the stretch `inner`. The rows are in rising order."""
    rows = np.subtract([frames[0] - frames.step, *frames], seen.frames.start)
    seam = {name: each[-1 if frames.step > 0 else 0] for name, each in inner.arrays.items()}
    moves = _in_widths(seen.to_first[rows], size)
    to_origin = seam[TO_ORIGIN] @ np.linalg.inv(moves[0]) @ moves
    horizon = Calibration(**first.facts["camera"]).horizon + seam[SLIDES][1]
    arrays = {
        SLIDES: seam[SLIDES] + slides(moves, horizon),
        TO_ORIGIN: to_origin / np.cbrt(np.linalg.det(to_origin))[:, None, None],
    }
    for name, each in _stance_rows(seen, first.facts["bulks"]).items():
        walk = Outlines(*np.array(_as_on_first(seen.outlines[name], seen.to_first))[:, rows])
        arrays[name] = _continued(each[rows], seam[name], walk)
    own = {name: np.ascontiguousarray(each[1:][:: frames.step]) for name, each in arrays.items()}
    return Analysis({"jumps": _jumps(own, frames[:: frames.step])}, own)


def _continued(rows: Matrix, seam: Matrix, seen: Outlines) -> Matrix:
    """Start the stances from `seam`, and let the difference fade as the element walks on."""
    steps = np.nan_to_num(np.hypot(np.diff(seen.column), np.diff(seen.row)) / seen.size[1:], nan=1)
    rows[:, :AIRBORNE] += np.outer(np.exp(-np.cumsum([0, *steps])), (seam - rows[0])[:AIRBORNE])
    return rows


def _stance_rows(seen: Measurements, bulks: dict[str, float]) -> dict[str, Matrix]:
    def rows(name: str, own: Outlines) -> Matrix:
        found = stances(_as_on_first(own, seen.to_first), bulks.get(name))
        return np.column_stack([*found, np.nan_to_num(own.size)])

    return {name: rows(name, each) for name, each in seen.outlines.items()}


def _jumps(arrays: dict[str, Matrix], frames: range) -> dict[str, list[str]]:
    return {
        name: [*map(str, frame_runs(np.array(frames)[rows[:, AIRBORNE] > 0].tolist()))]
        for name, rows in arrays.items()
        if name not in (SLIDES, TO_ORIGIN)
    }


def _in_widths(moves: Matrix, size: Size) -> Matrix:
    shrink = stretch(*[1 / size[0]] * 2)
    return np.asarray(shrink @ moves @ np.linalg.inv(shrink))


def _as_on_first(seen: Outlines, to_first: Matrix) -> Outlines:
    """Remove the camera's shake and zoom from an element's outlines."""
    feet = np.column_stack([seen.column, seen.row])
    # Follow the ground under the foot from frame to frame. That stays valid once the first frame's
    # ground has left the picture.
    steps = np.linalg.inv(to_first[:-1]) @ to_first[1:]
    known = np.flatnonzero(~np.isnan(seen.row))
    if not len(known):
        return seen
    here = np.column_stack([np.interp(range(1, len(feet)), known, x[known]) for x in feet.T])

    def back(points: Matrix) -> Matrix:
        moved = (steps @ np.column_stack([points, np.ones(len(points))])[..., None])[..., 0]
        return np.asarray(moved[:, :2] / moved[:, 2:])

    zoom = np.cumprod([1, *np.linalg.norm(back(np.add(here, (1, 0))) - back(here), axis=1)])
    shifts = back(here) * zoom[:-1, None] - here * zoom[1:, None]
    column, row = (feet * zoom[:, None] + np.cumsum([(0, 0), *shifts], axis=0)).T
    return seen._replace(column=column, row=row, size=seen.size * zoom, height=seen.height * zoom)


def _calibrated(
    steady: dict[str, Outlines], airborne: dict[str, Matrix], to_first: Matrix, size: Size
) -> Calibration:
    width, aspect = size[0], size[1] / size[0]
    firsts = [each.row[~np.isnan(each.row)][:1] / width for each in steady.values()]
    feet = np.concatenate([[], *firsts]).tolist() or [0.75 * aspect]
    camera = Calibration.usual(float(np.mean(feet)))
    camera = from_motion(camera, to_first, ground_top(feet, aspect), aspect)
    for name, each in steady.items():
        stands = each.is_whole & (airborne[name] == 0)
        camera = with_growth(camera, each.row[stands] / width, each.height[stands] / width)
    return camera
