"""One use of the Matte tool, which keys a screen, or tracks a matte or a holdout from clicks."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import mvoc
from mvoc.bridge.base.errors import LayerId, Problems
from mvoc.bridge.base.frames import DEFAULT_FIRST_FRAME, FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.colour.spaces import SRGB
from mvoc.bridge.job.checks import with_studio_config
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.prepare import resolve_shot
from mvoc.bridge.job.report import ColourSpaces
from mvoc.bridge.media.lineup.specs import FootageSpec
from mvoc.bridge.models.locate import DEFAULT_TRACKER, fetch_model
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.footage import Footage, Movie
from mvoc.bridge.shot.shot import Clip, HoldoutClip, ReadOptions, Shot
from mvoc.bridge.work.matte import Prompt
from mvoc.ui.host.versions import unused_path
from mvoc.ui.panel.model.editing import edits
from mvoc.ui.panel.model.editing.dropping import cut_from_plate
from mvoc.ui.panel.model.runner import BackgroundTask
from mvoc.ui.panel.model.versions import Version

MatteKind = Literal["matte", "holdout", "screen"]


@dataclass
class Matting:
    clip: Clip
    kind: MatteKind
    # `element` names the element to matte. If it is None, a new one is cut out of the plate.
    element: str | None
    # Clicks use the shot's frame numbers, and the footage's pixels with y up.
    clicks: list[Prompt] = field(default_factory=list)
    # The viewer shows this job, whose only layer is `clip`.
    job: Job | None = None
    task: BackgroundTask | None = None
    review: Version | None = None
    # This is the holdout that the last click gave, which the next one replaces.
    _holdout: Footage | None = None

    def apply(self, shot: Shot, result: Clip) -> Shot:
        """Return the shot with the result. If that adds an element, store its name in `element`."""
        if self.kind == "holdout":
            return self._with_holdout(shot, result)
        if self.element not in shot.element_names:
            shot = cut_from_plate(shot, "object", result)
            self.element = shot.element_names[-1]
        if self.kind == "screen":
            return edits.with_element(shot, self.element, clip=result, matte=None)
        return edits.with_element(shot, self.element, matte=result)

    def layer_in(self, shot: Shot) -> LayerId:
        is_holdout = self.kind == "holdout"
        name = len(shot.holdouts) if is_holdout else self.element
        return LayerId("holdout" if is_holdout else "element", str(name))

    def _with_holdout(self, shot: Shot, matte: Clip) -> Shot:
        hides = next((x.hides for x in shot.holdouts if x.footage == self._holdout), ())
        others = [each for each in shot.holdouts if each.footage != self._holdout]
        self._holdout = matte.footage
        return edits.with_fields(shot, holdouts=(*others, HoldoutClip.of(matte, hides)))


def footage_job(shot: Shot, clip: Clip) -> Job:
    """Return a job whose only layer is one of a shot's clips, as its plate."""
    colour = {key: each for key, each in shot.settings.items() if key in ("ocio", "view")}
    chosen = settings.resolve(with_studio_config(colour))
    return resolve_shot(shot.plate_only.replace(plate=clip), chosen, absolute("."), Problems())


def download(_task: BackgroundTask) -> None:
    fetch_model(DEFAULT_TRACKER)


def track(
    task: BackgroundTask, job: Job, clicks: list[Prompt], folder: Path, screen: bool
) -> tuple[Clip, Version]:
    """Return the tracked matte or the keyed element, and its review images as a `Version`."""
    clip = job.shot.plate
    # The tracker uses the footage's frame numbers, not the shot's. It numbers a movie from 1001.
    offset = DEFAULT_FIRST_FRAME if isinstance(clip.footage, Movie) else 0
    start = clip.source_frames.first + offset
    frames = FrameRange.starting(start, clip.frames.count) if clip.footage.kind != "still" else None
    shift = start - clip.frames.first
    prompts = [each.replace(frame=(each.frame or 0) + shift if frames else None) for each in clicks]
    source = FootageSpec(clip.footage.path, **clip.read_options.model_dump(exclude={"offset"}))
    # Use a new folder each time, so that undo can bring the earlier matte back.
    out = unused_path(folder / "mattes", "v{:03d}")
    colour = job.settings.model_dump(include={"ocio", "view"})
    run: Any = {"model": DEFAULT_TRACKER, "engine": task.engine(), "on_progress": task.on_progress}
    result = mvoc.track_matte(source, out, prompts, frames=frames, screen=screen, **colour, **run)
    reviews = {frame: result.review.file(frame + shift) for frame in clip.frames.numbers}
    srgb = job.colours.standard(SRGB)
    spaces = ColourSpaces(comp=srgb, working=job.working_space)
    made = Clip(footage=result.matte, frames=clip.frames, source_start=start if frames else 0)
    if screen:
        made = made.replace(
            footage=result.element, read_options=ReadOptions(colour_space=result.colour_space)
        )
    return made, Version("matte", out, spaces, reviews, is_finished=False)
