"""Sorts problems by layer, so that the panel can show each beside the layer that has it."""

from collections.abc import Iterable
from dataclasses import replace

from mvoc.bridge.base.errors import ErrorCode, InputError, LayerId, Problem, Problems
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.prepare import resolve_shot
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.shot.shot import Shot
from mvoc.ui.panel.model.editing import edits

# The key None holds the problems of the shot as a whole.
LayerProblems = dict[LayerId | None, list[Problem]]

# The panel shows these remedies in place of those that name a command-line flag.
_REMEDIES: dict[ErrorCode | None, str] = {
    "no_alpha": "Drop a matte on it, or choose Matte and click the object.",
    "unknown_colour": "Choose its colour space below.",
    "missing_footage": "Restore the files, or drop the footage in again.",
    "plate_too_short": "Choose a plate that covers the shot.",
    "key_mismatch": "Move it to its frame, or paint it again.",
    "interrupted": "Try again; frames are kept.",
}


def by_layer(problems: Iterable[Problem]) -> LayerProblems:
    grouped: LayerProblems = {}
    for problem in problems:
        grouped.setdefault(problem.layer, []).append(problem)
    return grouped


def panel_text(problems: Iterable[Problem], path: str = "") -> str:
    """Format problems with the panel's remedies. Drop `path` from the start of each message."""
    worded = (replace(each, remedy=_REMEDIES.get(each.code, each.remedy)) for each in problems)
    return " ".join(str(each).removeprefix(f"{path}: ") for each in worded)


def missing_layers(faults: LayerProblems) -> list[LayerId | None]:
    return [x for x in faults if any(each.code == "missing_footage" for each in faults[x])]


def usable_job(shot: Shot, settings: Settings) -> tuple[Job | None, LayerProblems]:
    """Make a job of the layers that pass the checks. Also return the rejected layers' problems."""
    faults: LayerProblems = {}
    part = shot
    while True:
        try:
            return resolve_shot(part, settings, absolute("."), Problems()), faults
        except InputError as error:
            found = by_layer(_in_whole_shot(each, part, shot) for each in error.problems)
        if None in found or LayerId("plate", "plate") in found or found.keys() <= faults.keys():
            return None, faults | found
        faults |= found
        part = without_layers(shot, faults)
        settings = settings.replace(adjust=part.settings.get("adjust", {}))


def without_layers(shot: Shot, layers: Iterable[LayerId | None]) -> Shot:
    """Remove these layers. Removing a matte removes its element too."""
    gone = {LayerId("element" if x.role == "matte" else x.role, x.name) for x in layers if x}
    # Remove in reverse order, so that the remaining holdouts keep their numbers.
    for layer in reversed([each.id for each in shot.layers()]):
        shot = edits.without(shot, layer) if layer in gone else shot
    return shot


def _in_whole_shot(problem: Problem, part: Shot, whole: Shot) -> Problem:
    """Give a holdout the number that it has in the whole shot, as removing one renumbers them."""
    if problem.layer and problem.layer.role == "holdout":
        number = whole.holdouts.index(part.holdouts[int(problem.layer.name) - 1]) + 1
        return replace(problem, layer=LayerId("holdout", str(number)))
    return problem
