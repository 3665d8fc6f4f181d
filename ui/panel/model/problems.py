"""Groups and words a shot's problems for the panel, and finds which layers can still be shown."""

from collections.abc import Iterable
from dataclasses import replace

from mvoc.bridge.base.errors import ErrorCode, InputError, LayerId, Problem, Problems
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.prepare import resolve_shot
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.shot.shot import Shot
from mvoc.ui.panel.model.editing import edits

# Problems that belong to no single layer are stored under None.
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
    """Join problems into one text, with the panel's remedies. Drop `path` from each one's start."""
    worded = (replace(each, remedy=_REMEDIES.get(each.code, each.remedy)) for each in problems)
    return " ".join(str(each).removeprefix(f"{path}: ") for each in worded)


def layers_to_relink(problems: LayerProblems) -> list[LayerId | None]:
    return [x for x in problems if any(each.code == "missing_footage" for each in problems[x])]


def usable_job(shot: Shot, settings: Settings) -> tuple[Job | None, LayerProblems]:
    """Return a job without the broken layers, or None if none can be made, and the problems."""
    known: LayerProblems = {}
    reduced = shot
    while True:
        try:
            return resolve_shot(reduced, settings, absolute("."), Problems()), known
        except InputError as error:
            new = by_layer(_renumber_holdout(each, shot, known) for each in error.problems)
        # Give up if the whole shot or the plate is at fault, or if no further layer can be removed.
        if None in new or LayerId("plate", "plate") in new or new.keys() <= known.keys():
            return None, known | new
        known |= new
        reduced = without_layers(shot, known)
        settings = settings.replace(adjust=reduced.settings.get("adjust", {}))


def without_layers(shot: Shot, layers: Iterable[LayerId | None]) -> Shot:
    """Return the shot without `layers`. If a matte is listed, its whole element is left out."""
    gone = {LayerId("element" if x.role == "matte" else x.role, x.name) for x in layers if x}
    # A holdout's ID is its position, which shifts if an earlier one is removed. So go backwards.
    for layer in reversed([each.id for each in shot.layers()]):
        shot = edits.without(shot, layer) if layer in gone else shot
    return shot


def _renumber_holdout(problem: Problem, whole: Shot, removed: LayerProblems) -> Problem:
    """Restore the number that the problem's holdout had before the `removed` layers were cut."""
    if problem.layer and problem.layer.role == "holdout":
        kept = [x.id for x in whole.layers() if x.role == "holdout" and x.id not in removed]
        return replace(problem, layer=kept[int(problem.layer.name) - 1])
    return problem
