"""A matte from clicks on one layer's own footage."""

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import mvoc
from mvoc.bridge.base.frames import DEFAULT_FIRST_FRAME, FrameRange
from mvoc.bridge.colour.spaces import SRGB
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.report import ColourSpaces
from mvoc.bridge.media.lineup import FootageSpec
from mvoc.bridge.shot.footage import Movie
from mvoc.bridge.shot.shot import Clip, Shot
from mvoc.bridge.work.matte import Prompt
from mvoc.ui.panel.model.editing import edits
from mvoc.ui.panel.model.editing.dropping import cut_from_plate
from mvoc.ui.panel.model.runner import BackgroundTask
from mvoc.ui.panel.model.versions import Version


@dataclass
class Matting:
    clip: Clip
    # The element that gets the matte. None until a new one has been cut from the plate.
    element: str | None
    # On the shot's frames, in the footage's pixels with y up.
    clicks: list[Prompt] = field(default_factory=list)
    # For the viewer: the footage alone, as a plate.
    job: Job | None = None
    task: BackgroundTask | None = None
    review: Version | None = None

    def alone(self, shot: Shot) -> Shot:
        return Shot(name=shot.name, rate=shot.rate, plate=self.clip)

    def applied(self, shot: Shot, matte: Clip) -> Shot:
        if self.element not in shot.element_names:
            shot = cut_from_plate(shot, "object", matte)
            self.element = shot.element_names[-1]
        return edits.with_element(shot, self.element, matte=matte)


def track(
    task: BackgroundTask, job: Job, clicks: list[Prompt], folder: Path, model: str
) -> tuple[Clip, Version]:
    """Into a new folder each time, so that an undo brings the earlier matte back.

    Also returns its review pictures, as a version for the viewer.
    """
    clip = job.shot.plate
    # A matte's frames are its footage's own numbers, and a movie's count from 1001.
    start = clip.source_frames.first + DEFAULT_FIRST_FRAME * isinstance(clip.footage, Movie)
    frames = FrameRange.starting(start, clip.frames.count) if clip.footage.kind != "still" else None
    shift = start - clip.frames.first
    prompts = [each.replace(frame=(each.frame or 0) + shift if frames else None) for each in clicks]
    source = FootageSpec(clip.footage.path, **clip.read_options.model_dump(exclude={"offset"}))
    out = next(x for x in (folder / "mattes" / f"v{n:03d}" for n in count(1)) if not x.exists())
    colour = job.settings.model_dump(include={"ocio", "view"})
    run: Any = {"engine": task.engine(), "on_progress": task.listen}
    result = mvoc.track_matte(source, out, prompts, frames=frames, model=model, **colour, **run)
    reviews = {frame: result.review.file(frame + shift) for frame in clip.frames.numbers}
    spaces = ColourSpaces(
        comp=job.colours.standard(SRGB, "color_picking"), working=job.working_space
    )
    matte = Clip(footage=result.matte, frames=clip.frames, source_start=start if frames else 0)
    return matte, Version("matte", out, spaces, reviews, is_finished=True)
