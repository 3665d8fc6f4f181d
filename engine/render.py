"""Runs a job: analysis, then the frames, then the timeline, review movie and report."""

from collections.abc import Iterable
from contextlib import closing

import cv2

from mvoc.bridge.job import Job
from mvoc.bridge.look import LOOK_FILE
from mvoc.bridge.protocol import Done
from mvoc.bridge.timeline.results import result_timeline
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.earlier import Earlier
from mvoc.engine.files.encoder import write_prores, write_review
from mvoc.engine.files.folder import RenderFolder, claim_folder
from mvoc.engine.files.identity import identify
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.files.report import write_report
from mvoc.engine.files.writer import PassWriter
from mvoc.engine.methods.choose import choose_method
from mvoc.engine.methods.method import Method, Task, Workspace
from mvoc.engine.progress import Reporter


def render(job: Job, reporter: Reporter) -> Done:
    # IPP picks its code by processor and by memory alignment, which changes bits between runs.
    cv2.ipp.setUseIPP(False)
    with reporter.stage("checking inputs") as reached:
        identity = identify(job, reached)
    with (
        claim_folder(job.out, identity.render) as folder,
        closing(ShotReader(job, reporter.notice)) as reader,
    ):
        if job.model and job.model.profile.licence:
            reporter.notice(f"{job.model.name}: {job.model.profile.licence}.")
        method = choose_method(Workspace(job, reader, DiskCache(), identity.model, folder.threads))
        writer = PassWriter(job, folder.scratch)
        frames = [frame for frame in job.frames.numbers if not writer.has(frame)]
        _analyse(_needed(method, [f for f in frames if _new_share(job, f)]), folder, reporter)
        with reporter.stage("rendering frames") as reached:
            for count, frame in enumerate(frames, 1):
                _render_frame(job, method, folder, reader, writer, frame)
                reached(count / len(frames))
        if job.delivery.movie:
            with reporter.stage("ProRes movie") as reached:
                write_prores(job, writer, folder.scratch, reached)
        with reporter.stage("review movie") as reached:
            write_review(job, writer, folder.scratch, reached)
        folder.write_text("shot.otio", result_timeline([(job, writer.clips())]))
        if book := method.look(folder.result):
            folder.write_text(LOOK_FILE, book.model_dump_json(indent=2) + "\n")
        write_report(job, folder, method.tasks(), writer.finished(), reporter)
    return Done(rendered=len(frames), reused=job.frames.count - len(frames))


def _render_frame(
    job: Job,
    method: Method,
    folder: RenderFolder,
    reader: ShotReader,
    writer: PassWriter,
    frame: int,
) -> None:
    earlier = job.patch and Earlier(job, job.patch.earlier, writer, folder.scratch)
    share = _new_share(job, frame)
    if earlier and not share:
        earlier.copy(frame)
        return
    layers = reader.layers(frame)
    passes = method.apply(layers, folder.result)
    # A change to the whole frame, such as a sunset, reaches the foreground too.
    if job.settings.finish not in ("frame", "raw"):
        passes = passes.behind(layers.holdout)
    if earlier and share < 1:
        passes = earlier.blended(frame, passes, share)
    writer.write(layers, passes, reader.plate_image(frame))


def _new_share(job: Job, frame: int) -> float:
    return job.patch.share(frame, job.shot.frames) if job.patch else 1


def _needed(method: Method, frames: Iterable[int]) -> list[Task]:
    names = {name for frame in frames for name in method.needs(frame)}
    tasks = method.tasks()
    for task in reversed(tasks):
        if task.name in names:
            names.update(task.needs)
    return [task for task in tasks if task.name in names]


def _analyse(tasks: list[Task], folder: RenderFolder, reporter: Reporter) -> None:
    pending = [task for task in tasks if not folder.has_result(task.name)]
    total, spent = sum(task.cost for task in pending), 0.0
    if pending:
        with reporter.stage("analysing") as reached:
            for task in pending:

                def within(done: float, before: float = spent, cost: float = task.cost) -> None:
                    reached((before + done * cost) / total)

                folder.store_result(task.name, task.run(folder.result, within))
                spent += task.cost
                reached(spent / total)
    for task in tasks:
        for text in folder.result(task.name).notices:
            reporter.notice(text)
