"""Renders a plugin's order as the next version in its shot's folder: now, or on the farm."""

from collections.abc import Callable
from pathlib import Path

from mvoc.bridge.checks import prepare_job
from mvoc.bridge.client import private_engine
from mvoc.bridge.errors import MvocError, validating
from mvoc.bridge.farm.submission import Submitter
from mvoc.bridge.frames import FrameRange
from mvoc.bridge.job import Job
from mvoc.bridge.progress import Reporter
from mvoc.bridge.protocol import Notice, Progress
from mvoc.bridge.remote.client import open_engine
from mvoc.bridge.remote.saved import load_saved
from mvoc.bridge.timeline.write import shot_timeline
from mvoc.bridge.work import Render
from mvoc.ui.host.order import Order
from mvoc.ui.host.tickets import Fields, issue, whereabouts
from mvoc.ui.host.versions import as_next_version


def compose(fields: Fields, progress: Callable[[Progress], None]) -> Fields:
    order, timeline = _read(fields)
    frames = None if order.preview is None else FrameRange.starting(order.preview + order.shift, 1)
    notices: list[str] = []

    def listen(news: Progress | Notice) -> None:
        notices.append(news.text) if isinstance(news, Notice) else progress(news)

    with open_engine(None) as engine:

        def render(shot: Path) -> Job:
            job = prepare_job(shot, shot.with_suffix(""), {}, frames, locate=engine.locate)
            engine.run(Render(job=job), listen)
            return job

        job = as_next_version(timeline, order.folder, render)
    return whereabouts(job) | {"notices": notices}


def submit(fields: Fields, progress: Callable[[Progress], None]) -> Fields:
    outline, options = fields.pop("outline"), load_saved().farm
    if options is None:
        raise MvocError("no farm is saved. In a terminal, run `mvoc connect --farm slurm`, say.")
    order, timeline = _read(fields)
    reporter = Reporter(lambda news: progress(news) if isinstance(news, Progress) else None)
    with reporter.stage("submitting") as reached, private_engine() as planner:

        def send(shot: Path) -> str:
            job = prepare_job(shot, shot.with_suffix(""), {})
            said = Submitter(planner, options, reached).submit(job)
            issue(job, outline)
            return said

        return {"message": as_next_version(timeline, order.folder, send)}


def _read(fields: Fields) -> tuple[Order, str]:
    with validating("the plugin's order"):
        order = Order.model_validate(fields)
        return order, shot_timeline(order.shot(), order.folder)
