"""The Matte tool, which tracks a matte from clicks on one layer's footage."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mvoc
from mvoc.bridge.base.frames import DEFAULT_FIRST_FRAME, FrameRange
from mvoc.bridge.colour.spaces import SRGB
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.report import ColourSpaces
from mvoc.bridge.media.lineup.specs import FootageSpec
from mvoc.bridge.models.locate import DEFAULT_TRACKER, fetch_model
from mvoc.bridge.shot.footage import Movie
from mvoc.bridge.shot.shot import Clip, Shot
from mvoc.bridge.work.matte import Prompt
from mvoc.ui.panel.model.editing import edits
from mvoc.ui.panel.model.editing.dropping import cut_from_plate
from mvoc.ui.panel.model.runner import BackgroundTask
from mvoc.ui.panel.model.versions import Version, unused_path


@dataclass
class Matting:
    clip: Clip
    # `element` names the element to matte. If it is None, a new one is cut out of the plate.
    element: str | None
    # Clicks use the shot's frame numbers, and the footage's pixels with y up.
    clicks: list[Prompt] = field(default_factory=list)
    # The viewer shows this job, whose only layer is `clip`.
    job: Job | None = None
    task: BackgroundTask | None = None
    review: Version | None = None

    def apply(self, shot: Shot, matte: Clip) -> Shot:
        """Return the shot with the matte. If that adds an element, store its name in `element`."""
        if self.element not in shot.element_names:
            shot = cut_from_plate(shot, "object", matte)
            self.element = shot.element_names[-1]
        return edits.with_element(shot, self.element, matte=matte)


def download(_task: BackgroundTask) -> None:
    fetch_model(DEFAULT_TRACKER)


def track(
    task: BackgroundTask, job: Job, clicks: list[Prompt], folder: Path
) -> tuple[Clip, Version]:
    """Track the matte. Return it, and its review images as a `Version` for the viewer to show."""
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
    result = mvoc.track_matte(source, out, prompts, frames=frames, **colour, **run)
    reviews = {frame: result.review.file(frame + shift) for frame in clip.frames.numbers}
    srgb = job.colours.standard(SRGB)
    spaces = ColourSpaces(comp=srgb, working=job.working_space)
    matte = Clip(footage=result.matte, frames=clip.frames, source_start=start if frames else 0)
    return matte, Version("matte", out, spaces, reviews, is_finished=True)
