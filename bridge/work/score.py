"""A request to the engine to measure the flicker (warping error) of a comp or any footage."""

from pathlib import Path
from typing import Annotated, Literal

from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.base.value import stored_as
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.job.checks import with_studio_config
from mvoc.bridge.job.report import REPORT, RenderReport
from mvoc.bridge.media.lineup.align import line_up
from mvoc.bridge.media.lineup.specs import FootageSpec, ShotSpec
from mvoc.bridge.media.probe import probe_shot
from mvoc.bridge.media.probed import ProbedShot
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.work.base import BaseWork

# A score compares pairs of frames. This maps the gap between the two frames to the score's name.
SCORE_NAMES_BY_GAP = {2: "warping_error_2", 4: "warping_error_4"}


class Score(BaseWork):
    """Asks for the warping errors of some footage, which is given as the plate of `source`."""

    type: Literal["score"] = "score"
    source: Annotated[ProbedShot, stored_as("order")]


def prepare_score(
    subject: str, frames: FrameRange | None = None, colour_space: str | None = None
) -> Score:
    """Check `subject`, a render's folder or any footage, and make the request to score it."""
    footage, settings = FootageSpec(subject), Settings(**with_studio_config({}))
    if subject and (absolute(subject) / REPORT).is_file():
        footage, settings = _comp_of(absolute(subject))
    footage.colour_space = colour_space or footage.colour_space
    shot, problems = line_up(ShotSpec("score", footage, frames=frames)), Problems()
    colours = Colours(settings.ocio)
    headers = probe_shot(shot, colours, problems)
    if (count := shot.frames.count) < (needed := max(SCORE_NAMES_BY_GAP) + 1):
        cause = f"{subject}: a score needs at least {needed} frames in a row, not {count}."
        problems.add(cause, "Give a render, a movie or a sequence that has them.")
    problems.raise_if_any()
    return Score(source=ProbedShot.of(shot, settings, headers, colours))


def _comp_of(folder: Path) -> tuple[FootageSpec, Settings]:
    """Find a render's comp. DPX files and movies store no colour space, so use the report's."""
    if (report := RenderReport.find(folder)) is None:
        raise InputError(f"{folder / REPORT}: is damaged. Score the render's comp folder instead.")
    comp = folder / ("comp/comp.mov" if report.is_movie else "comp")
    settings = Settings(ocio=report.settings.get("ocio"), view=report.settings.get("view"))
    return FootageSpec(comp, colour_space=report.colour.comp), settings
