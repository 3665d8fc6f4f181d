"""Submits to a render farm: one shot, or every shot of a timeline."""

from collections.abc import Callable
from typing import Any

from mvoc.bridge.api.arguments import (
    Frames,
    TimelineLike,
    as_frames,
    as_overrides,
    as_timeline,
    explained,
    local_engine,
)
from mvoc.bridge.api.jobs import JobMaker
from mvoc.bridge.api.submitter import Submitter
from mvoc.bridge.base.errors import MvocError, Problems
from mvoc.bridge.base.paths import StrPath
from mvoc.bridge.client.client import Client
from mvoc.bridge.farm.options import FarmOptions
from mvoc.bridge.farm.submission import Submission
from mvoc.bridge.job.job import Job
from mvoc.bridge.models.locate import locate_model
from mvoc.bridge.protocol.progress import Listener
from mvoc.bridge.timeline.options import TimelineOptions


@explained()
def submit(
    timeline: TimelineLike,
    out: StrPath,
    *,
    farm: FarmOptions | str | None = None,
    shot: str | None = None,
    frames: Frames | None = None,
    patch: StrPath | None = None,
    dry_run: StrPath | None = None,
    options: TimelineOptions | None = None,
    engine: Client | None = None,
    on_progress: Listener | None = None,
    on_start: Callable[[Job], None] = lambda _job: None,
    **settings: Any,
) -> Submission:
    """Submit what `out` still lacks of one shot. `farm` defaults to the saved farm."""
    submitter = Submitter(farm, out, dry_run, on_progress)
    parsed, overrides = as_timeline(timeline, options), as_overrides(settings)
    maker = JobMaker(parsed, overrides, locate_model, on_progress)
    on_start(job := maker.one(shot, out, as_frames(frames), patch))
    with local_engine(engine) as planner:
        return submitter.submit(job, planner)


@explained()
def submit_all(
    timeline: TimelineLike,
    out: StrPath,
    *,
    farm: FarmOptions | str | None = None,
    dry_run: StrPath | None = None,
    options: TimelineOptions | None = None,
    engine: Client | None = None,
    on_progress: Listener | None = None,
    on_result: Callable[[Submission], None] = lambda _submission: None,
    **settings: Any,
) -> list[Submission]:
    """Submit each shot that has elements, as `render_all` would render it."""
    submitter = Submitter(farm, out, dry_run, on_progress)
    parsed, overrides = as_timeline(timeline, options), as_overrides(settings)
    problems, submissions = Problems(caught=(MvocError, OSError)), []
    jobs, combined = JobMaker(parsed, overrides, locate_model, on_progress).each(out, problems)
    with local_engine(engine) as planner:
        for job in jobs:
            with problems.gathered(prefix=f"shot {job.shot.name}: "):
                submissions.append(submitter.submit(job, planner, combined))
                on_result(submissions[-1])
    problems.refuse()
    return submissions
