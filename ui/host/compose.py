"""Renders a plugin's order as the next version in its shot's folder: now, or on the farm."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mvoc.bridge import atomic
from mvoc.bridge.checks import prepare_job
from mvoc.bridge.client import private_engine
from mvoc.bridge.errors import InputError, MvocError, validating
from mvoc.bridge.farm.ledger import Ledger
from mvoc.bridge.farm.submission import Submitter
from mvoc.bridge.folder import REPORT
from mvoc.bridge.footage import Sequence
from mvoc.bridge.frames import FrameRange
from mvoc.bridge.job import Job
from mvoc.bridge.passes import comp_files, pass_files
from mvoc.bridge.progress import Reporter
from mvoc.bridge.protocol import Notice, Progress
from mvoc.bridge.remote.client import open_engine
from mvoc.bridge.remote.saved import load_saved
from mvoc.bridge.timeline.write import shot_timeline
from mvoc.bridge.work import Render
from mvoc.ui.host.order import Order
from mvoc.ui.host.versions import as_next_version

Fields = dict[str, Any]

# In a submitted version: what the host needs in order to place it, however much later.
_TICKET = ".mvoc/farm/host.json"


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
    return _whereabouts(job) | {"notices": notices}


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
            ticket = {"format": 1, "outline": outline, "answer": _whereabouts(job)}
            atomic.write_text(job.out / _TICKET, json.dumps(ticket))
            return said

        return {"message": as_next_version(timeline, order.folder, send)}


def load(folder: str, outline: list[Any]) -> Fields:
    """The version that was submitted last, if it is finished and still fits the selection."""
    tickets = Path(folder).glob(f"v[0-9]*/{_TICKET}")
    latest = max(tickets, key=lambda path: (len(str(path)), path), default=None)
    if latest is None:
        raise InputError(
            f"{folder}: no version of this shot has gone to the farm. Submit it first."
        )
    out, ticket = latest.parents[2], json.loads(latest.read_bytes())
    if not (out / REPORT).exists():
        ledger = Ledger.latest(out)
        state, detail = ledger.standing() if ledger else ("unfinished", "submit it again")
        raise MvocError(f"{out.name} is not ready ({state}): {detail}")
    if ticket["outline"] != outline:
        raise InputError(
            f"{out.name} was submitted with other layers or frames than are selected now. "
            f"Select those, submit again, or import {out / 'shot.otio'}."
        )
    notices = json.loads((out / REPORT).read_bytes())["notices"]
    return dict(ticket["answer"], notices=notices)


def files_fields(files: Sequence) -> Fields:
    """Hosts want forward slashes on every system."""
    return files.model_dump(mode="json", exclude={"kind"})


def _read(fields: Fields) -> tuple[Order, str]:
    with validating("the plugin's order"):
        order = Order.model_validate(fields)
        return order, shot_timeline(order.shot(), order.folder)


def _whereabouts(job: Job) -> Fields:
    passes = pass_files(job) | {"comp": comp_files(job)}
    return {
        "version": job.out.name,
        "folder": job.out.as_posix(),
        "first_number": job.frames.first,
        "passes": {name: files_fields(files) for name, files in passes.items()},
        "working_space": job.working_space,
        "elements": job.shot.element_names,
    }
