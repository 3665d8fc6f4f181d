"""Renders a plugin's order as the next version in its shot's folder: now, or on the farm."""

from collections.abc import Callable
from pathlib import Path

from mvoc.bridge.api.submitter import Submitter
from mvoc.bridge.base.errors import MvocError, validating
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.client.client import private_engine
from mvoc.bridge.client.remote import open_engine
from mvoc.bridge.client.saved import load_saved
from mvoc.bridge.job.checks import prepare_job
from mvoc.bridge.job.job import Job
from mvoc.bridge.protocol.messages import Notice, Progress
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.timeline.write import shot_timeline
from mvoc.bridge.work.kinds import Render
from mvoc.ui.host.request import HostRequest
from mvoc.ui.host.tickets import Fields, issue, whereabouts
from mvoc.ui.host.versions import as_next_version


def compose(fields: Fields, progress: Callable[[Progress], None]) -> Fields:
    request, timeline = _read(fields)
    frames = (
        None if request.preview is None else FrameRange.starting(request.preview + request.shift, 1)
    )
    notices: list[str] = []

    def listen(news: Progress | Notice) -> None:
        notices.append(news.text) if isinstance(news, Notice) else progress(news)

    with open_engine(None) as engine:

        def render(shot: Path) -> Job:
            job = prepare_job(shot, shot.with_suffix(""), {}, frames, locate=engine.locate)
            engine.run(Render(job=job), listen)
            return job

        job = as_next_version(timeline, request.folder, render)
    return whereabouts(job) | {"notices": notices}


def submit(fields: Fields, progress: Callable[[Progress], None]) -> Fields:
    outline, options = fields.pop("outline"), load_saved().farm
    if options is None:
        raise MvocError("no farm is saved. In a terminal, run `mvoc connect --farm slurm`, say.")
    request, timeline = _read(fields)
    reporter = Reporter(lambda news: progress(news) if isinstance(news, Progress) else None)
    with reporter.stage("submitting") as on_progress, private_engine() as planner:

        def send(shot: Path) -> str:
            job = prepare_job(shot, shot.with_suffix(""), {})
            said = Submitter(planner, options, on_progress).submit(job)
            issue(job, outline)
            return said

        return {"message": as_next_version(timeline, request.folder, send)}


def _read(fields: Fields) -> tuple[HostRequest, str]:
    with validating("the plugin's order"):
        request = HostRequest.model_validate(fields)
        return request, shot_timeline(request.shot(), request.folder)
