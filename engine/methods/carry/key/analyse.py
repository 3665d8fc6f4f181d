"""Analyses one key: divides what the method missed into parts, and measures how much they keep."""

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.carry_report import KeyReport
from mvoc.engine.methods.carry.draw.frame import CarriedFrame
from mvoc.engine.methods.carry.key.clean import clean_key
from mvoc.engine.methods.carry.key.divide import KeyDivider
from mvoc.engine.methods.carry.parts import (
    GRADE,
    GRAINY_REMAINDER,
    OUTLINE,
    REMAINDER,
    KeyOnFrame,
    Part,
    packed,
    unmoved_tracks,
)
from mvoc.engine.methods.carry.plate_grade import PlateGrade, fit_plate_grade
from mvoc.engine.methods.carry.ratios import energy, times
from mvoc.engine.methods.method import Analysis, Method, Results
from mvoc.engine.pixels.boxes import Box, PixelPatch
from mvoc.engine.pixels.filters import to_display
from mvoc.engine.pixels.layers import Layers, size_of
from mvoc.engine.pixels.parallel.bands import in_bands

# A grade of the whole frame is reported if it moves the picture by more than this display value.
_NOTABLE_GRADE = 0.008
# A difference below this share of a pixel's value is rounding.
_ROUNDING = 3e-4
_MEASURED_ROWS = 500


def analyse_key(method: Method, results: Results, layers: Layers, neighbour: Layers) -> Analysis:
    """Analyse the key on the frame of `layers`. `neighbour` is a frame beside it."""
    key, passes = method.workspace.footage.key(layers), method.apply(layers, results)
    comp, paste = method.held_out(passes, layers).comp(layers.plate), layers.paste()
    ground = layers.ground()[..., 0]
    grade, strength = fit_plate_grade(comp, key, ground)
    ungraded = grade.undone(key)
    clean = clean_key(ungraded, comp, paste, ground > 0.99)
    divider = KeyDivider(clean, layers, passes, neighbour, method.draws_plate_paint)
    parts = dict(divider.paints())

    def drawn() -> CarriedFrame:
        on_key = KeyOnFrame(parts, unmoved_tracks(parts), dict.fromkeys(parts, 1))
        return CarriedFrame({layers.frame: on_key}, layers, method, results)

    painted = drawn()
    parts |= divider.casts(painted.layers, painted.plain)
    # The last two parts each hold what the parts before them leave out.
    result = drawn().passes().comp(layers.plate)
    outline = times(clean.picture - result, divider.edges())
    parts |= _patch(OUTLINE, outline, result)
    wanted, where, notices = ungraded, clean.painted, []
    if method.workspace.job.settings.finish == "frame" and not grade.is_neutral:
        parts[GRADE], wanted, where = grade, key, np.ones_like(where)
        result = drawn().passes().comp(layers.plate)
    else:
        result = result + outline
        notices = [_grade_notice(layers.frame, grade)] * (strength > _NOTABLE_GRADE)
    remainder = times(wanted - result, where)
    parts |= _patch(GRAINY_REMAINDER if divider.has_added_grain else REMAINDER, remainder, result)
    # Where the key was not painted, its difference is noise, and is no part of its change.
    change = grade.applied(paste + times(ungraded - paste, clean.painted), size_of(key))
    shares = _shares(change, paste, result + remainder, comp)
    return Analysis(
        KeyReport(reproduced=shares[0], by_method=shares[1]).model_dump(), packed(parts), notices
    )


def _patch(name: str, change: Pixels, level: Pixels) -> dict[str, Part]:
    change = _without_rounding(change, level)
    box = Box.around(change != 0)
    return {name: PixelPatch(box, change[box.slices])} if box else {}


@in_bands()
def _without_rounding(change: Pixels, level: Pixels) -> Pixels:
    return np.asarray(change * (abs(change) > _ROUNDING * abs(level)))


def _shares(key: Pixels, paste: Pixels, *results: Pixels) -> list[float]:
    """Return, for each result, the share of the key's change from the paste that it has."""
    step = max(len(key) // _MEASURED_ROWS, 1)
    shown, *others = (to_display(x[::step, ::step]) for x in (key, paste, *results))
    change, *missing = (float(energy(x - shown).sum()) for x in others)
    return [round(max(1 - each / max(change, 1e-3), 0), 3) for each in missing]


def _grade_notice(frame: int, grade: PlateGrade) -> str:
    gain = ", ".join(f"{each:.2f}" for each in grade.gain)
    return (
        f"the key on frame {frame} also grades the whole plate, by {gain}. "
        "That is left out; --finish frame keeps it."
    )
