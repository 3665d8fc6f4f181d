"""Runs a job's plan, or one task of it: analysis, frames, then timeline, review and report."""

from collections.abc import Sequence
from contextlib import closing

from mvoc.bridge.errors import MvocError
from mvoc.bridge.folder import Claim, RenderFolder
from mvoc.bridge.frames import name_frames
from mvoc.bridge.frozen import Frozen, freeze
from mvoc.bridge.job import Job
from mvoc.bridge.limits import MAX_FRAMES
from mvoc.bridge.look import LOOK_FILE
from mvoc.bridge.plan import Plan, Step
from mvoc.bridge.progress import Reporter
from mvoc.bridge.protocol import Done
from mvoc.bridge.timeline.results import result_timeline
from mvoc.bridge.work import MakePlan, Render
from mvoc.engine.analysing import TOO_EARLY, Analyst
from mvoc.engine.files.analyses import Analyses
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.earlier import Earlier
from mvoc.engine.files.encoder import write_prores, write_review
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.files.report import library_versions, write_report
from mvoc.engine.files.writer import PassWriter
from mvoc.engine.frame_queue import FrameQueue
from mvoc.engine.methods.choose import choose_method
from mvoc.engine.methods.method import Workspace
from mvoc.engine.planning import needed, new_share, plan_steps
from mvoc.engine.threads import frame_crew, keep_bits_steady, share_cores


def make_plan(order: MakePlan, reporter: Reporter) -> Done:
    job = order.job
    with closing(ShotReader(job, reporter.notice)) as reader:
        method = choose_method(Workspace(job, reader, DiskCache(), "", job.threads))
        return Done.giving(Plan(steps=tuple(plan_steps(job, method, order.chunk))))


def render(order: Render, reporter: Reporter) -> Done:
    keep_bits_steady()
    job, frozen = order.job, _checked(order, reporter)
    with (
        RenderFolder(job).claimed(frozen.identity(job)) as claim,
        closing(ShotReader(job, reporter.notice)) as reader,
    ):
        if job.model and job.model.profile.licence:
            reporter.notice(f"{job.model.name}: {job.model.profile.licence}.")
        share_cores(reader.size, job.frames.count)
        run = _Run(job, frozen, claim, reader, reporter)
        steps = [order.task] if order.task else plan_steps(job, run.method, MAX_FRAMES)
        rendered = run.through(steps)
    return Done(rendered=rendered, reused=job.frames.count - rendered)


def _checked(order: Render, reporter: Reporter) -> Frozen:
    """A task that does not run the model need not have it."""
    job, frozen = order.job, order.frozen
    library_versions(job)
    with reporter.stage("checking inputs") as reached:
        if frozen is None:
            return freeze(job, reached)
        frozen.verify(job, reached)
        if job.model and order.needs_model:
            frozen.verify_model(job.model)
    return frozen


class _Run:
    def __init__(
        self, job: Job, frozen: Frozen, claim: Claim, reader: ShotReader, reporter: Reporter
    ) -> None:
        self._job, self._claim, self._reader, self._reporter = job, claim, reader, reporter
        self._frozen, self._folder = frozen, RenderFolder(job)
        self._writer, self._analyses = PassWriter(job), Analyses(job)
        self._analyst = Analyst(job, self._analyses, reporter)
        workspace = Workspace(job, reader, DiskCache(), frozen.model_digest, claim.threads)
        self.method = choose_method(workspace)

    def through(self, steps: list[Step]) -> int:
        """Does what is not done yet, and returns how many frames that was."""
        frames = (frame for step in steps for chunk in step.chunks for frame in chunk.numbers)
        missing = [frame for frame in frames if not self._folder.has(frame)]
        with frame_crew(self._reader.size) as crew:
            queue = FrameQueue(crew, self._render_frame, missing, self._needs)
            self._analyse({name for step in steps for name in step.analyses}, queue)
            if missing:
                self._analyst.take_up(task.name for task in needed(self._job, self.method, missing))
                with self._reporter.stage("rendering frames") as reached:
                    queue.finish(reached)
        if any(step.kind == "finish" for step in steps):
            self._finish()
        return len(missing)

    def _needs(self, frame: int) -> Sequence[str]:
        return self.method.needs(frame) if new_share(self._job, frame) else []

    def _analyse(self, names: set[str], queue: FrameQueue) -> None:
        asked = (task for task in self.method.tasks() if task.name in names)
        pending = [task for task in asked if not self._analyses.has(task.name)]
        if pending:
            if queue.frames:
                self._reader.expect_rereading()
            # The cores are idle while the model works.
            self._analyst.run(pending, lambda: queue.start_ready(self._analyses.has))

    def _render_frame(self, frame: int) -> None:
        job, share = self._job, new_share(self._job, frame)
        if not share:
            Earlier(job, self._writer).copy(frame)
            return
        layers = self._reader.layers(frame)
        passes = self.method.apply(layers, self._analyses.result)
        # A change to the whole frame, such as a sunset, reaches the foreground too.
        if job.settings.finish not in ("frame", "raw"):
            passes = passes.behind(layers.holdout)
        if share < 1:
            passes = Earlier(job, self._writer).blended(frame, passes, share)
        self._writer.write(layers, passes, self._reader.plate_image(frame))

    def _finish(self) -> None:
        job, folder, reporter = self._job, self._folder, self._reporter
        if missing := folder.missing():
            raise MvocError(f"{job.out}: {name_frames(missing)} missing. {TOO_EARLY}")
        # Footage that was rendered again meanwhile would leave frames of two versions.
        self._frozen.verify(job, lambda _done: None)
        done = [task.name for task in self.method.tasks() if self._analyses.has(task.name)]
        self._analyst.take_up(done)
        if job.delivery.movie:
            with reporter.stage("ProRes movie") as reached:
                write_prores(job, self._writer, reached)
        with reporter.stage("review movie") as reached:
            write_review(job, self._writer, reached)
        folder.write_text("shot.otio", result_timeline(job.timeline, [(job, self._writer.clips())]))
        if book := self.method.look(self._analyses.result):
            folder.write_text(LOOK_FILE, book.model_dump_json(indent=2) + "\n")
        results = {name: self._analyses.result(name) for name in done}
        write_report(job, self._claim, results, reporter)
        folder.tidy()
