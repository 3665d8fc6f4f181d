"""What `mvoc score` measures: a render's comp, or any footage."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.base.value import Value
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.media.header import Header
from mvoc.bridge.media.lineup import FootageSpec, ShotSpec, line_up
from mvoc.bridge.media.probe import probe_shot
from mvoc.bridge.shot.shot import Clip

# The figures' names, by how many frames apart the compared frames are.
WARPING_ERRORS = {2: "warping_error_2", 4: "warping_error_4"}


class ScoreRequest(Value):
    clip: Clip
    header: Header
    ocio: str | None
    view: str | None


class _Subject(NamedTuple):
    footage: str
    colour_space: str | None = None
    ocio: str | None = None
    view: str | None = None


def prepare_score(
    spelling: str, frames: FrameRange | None = None, colour_space: str | None = None
) -> ScoreRequest:
    report = absolute(spelling) / "render.json"
    is_render = bool(spelling) and report.is_file()
    subject = _comp(report) if is_render else _Subject(spelling, ocio=os.environ.get("OCIO"))
    spec = FootageSpec(subject.footage, {"colour_space": colour_space or subject.colour_space})
    shot, problems = line_up(ShotSpec("score", spec, frames=frames)), Problems()
    headers = probe_shot(shot, Colours(subject.ocio or None), problems)
    if shot.frames.count <= max(WARPING_ERRORS):
        problems.add(
            f"{spelling}: a score needs at least {max(WARPING_ERRORS) + 1} frames in a row, not "
            f"{shot.frames.count}. Give a render, a movie or a sequence that has them."
        )
    problems.refuse()
    header = headers[shot.plate.source]
    return ScoreRequest(
        clip=shot.plate, header=header, ocio=subject.ocio or None, view=subject.view
    )


def _comp(path: Path) -> _Subject:
    """A render's report says how to show its comp, which a DPX or a movie cannot."""
    try:
        report = json.loads(path.read_bytes())
        space, settings = report["colour"]["comp"], report["settings"]
        comp = path.parent / ("comp/comp.mov" if settings["format"] == "prores" else "comp")
        return _Subject(str(comp), space, settings["ocio"], settings["view"])
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path}: is damaged. Score the render's comp folder instead.") from None
