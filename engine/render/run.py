"""Renders a job, or one farm task of it: the analysis, the frames, then movies and reports."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.base.frames import describe_frames
from mvoc.bridge.base.limits import MAX_FRAMES
from mvoc.bridge.job.carry_report import CarryReport
from mvoc.bridge.job.folder import Claim, RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.patch import PLATE_RECORD, PlateRecord
from mvoc.bridge.job.plan import Plan, PlanStep
from mvoc.bridge.job.snapshot import SNAPSHOT_FILE, InputSnapshot, take_snapshot
from mvoc.bridge.protocol.messages import Done
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.shot.look import LOOK_FILE
from mvoc.bridge.work.kinds import MakePlan, Render, RenderNotices
from mvoc.engine.files.analyses import Analyses
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.files.decoder import Decoder
from mvoc.engine.files.encoder import write_prores, write_review
from mvoc.engine.files.inputs import InputGuard
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.files.writer import PassWriter
from mvoc.engine.methods.choose import choose_method
from mvoc.engine.methods.method import Workspace
from mvoc.engine.pixels.parallel.threads import disable_ipp, frame_threads, map_ahead, share_cores
from mvoc.engine.render.analysis_runner import RESUBMIT_ADVICE, AnalysisRunner
from mvoc.engine.render.frame_queue import FrameQueue, outwards
from mvoc.engine.render.patch import PatchSource
from mvoc.engine.render.peak_memory import peak_memory
from mvoc.engine.render.planning import needed_tasks, plan_steps
from mvoc.engine.render.report import library_versions, write_report
from mvoc.engine.render.survey import share_survey


def make_plan(request: MakePlan, reporter: Reporter) -> Done:
    job = request.job
    with closing(ShotReader(job, reporter.notice)) as reader:
        method = choose_method(Workspace(job, reader, DiskCache(), "", job.threads))
        return Done.with_answer(Plan(steps=tuple(plan_steps(job, method, request.chunk))))


def render(request: Render, reporter: Reporter) -> Done:
    disable_ipp()
    job, snapshot = request.job, _check_inputs(request, reporter)
    decoder = Decoder(job, reporter.notice, InputGuard(job, snapshot))
    with (
        RenderFolder(job).claimed(snapshot.identity(job)) as claim,
        closing(ShotReader(job, reporter.notice, decoder=decoder)) as reader,
    ):
        if job.model and job.model.profile.licence:
            reporter.notice(f"{job.model.name}: {job.model.profile.licence}.")
        share_survey(job, decoder)
        run = _Run(job, snapshot, claim, reader, reporter)
        steps = [request.task] if request.task else plan_steps(job, run.method, MAX_FRAMES)
        rendered = run.run_steps(steps)
    answer = RenderNotices(
        layers=reporter.notices, carry=run.carry_report(), peak_memory=peak_memory()
    )
    return Done.with_answer(answer).replace(rendered=rendered, reused=job.frames.count - rendered)


def _check_inputs(request: Render, reporter: Reporter) -> InputSnapshot:
    """Return a snapshot of the input files. If the request has one, check that it still holds."""
    job, snapshot = request.job, request.snapshot
    # Call this only to fail early. Otherwise a missing package would show only after the render.
    library_versions(job)
    with reporter.stage("checking inputs") as on_progress:
        if snapshot is None:
            return take_snapshot(job, on_progress)
        snapshot.verify_setup(job)
        # Other farm tasks check only the files that they read, so that they cost by their frames.
        if request.task is None or request.task.kind == "check":
            snapshot.verify_footage(job, on_progress)
        if job.model and request.needs_model:
            snapshot.verify_model(job.model)
    return snapshot


class _Run:
    def __init__(
        self, job: Job, inputs: InputSnapshot, claim: Claim, reader: ShotReader, reporter: Reporter
    ) -> None:
        self._job, self._claim, self._reader, self._reporter = job, claim, reader, reporter
        self._inputs, self._folder = inputs, RenderFolder(job, reporter.notice)
        self._writer, self._analyses = PassWriter(job, self._folder), Analyses(job)
        workspace = Workspace(job, reader, DiskCache(), inputs.model_digest, claim.threads)
        self.method = choose_method(workspace)
        self._analysis = AnalysisRunner(job, self.method, self._analyses, inputs, reporter)

    def run_steps(self, steps: list[PlanStep]) -> int:
        """Do the unfinished parts of these steps, and return the number of frames rendered."""
        kinds = {step.kind for step in steps}
        if "check" in kinds:
            self._folder.write_text(SNAPSHOT_FILE, self._inputs.model_dump_json())
        if "check" in kinds and self._job.patch:
            self._check_patch()
        frames = (frame for step in steps for chunk in step.chunks for frame in chunk.numbers)
        missing = [frame for frame in frames if not self._folder.has(frame)]
        missing = outwards(missing, min(self._job.shot.key_frames, default=self._job.frames.first))
        with frame_threads(self._reader.size) as threads:
            queue = FrameQueue(threads, self._render_frame, missing, self._needs)
            self._analyse_and_render({name for step in steps for name in step.analyses}, queue)
        if "finish" in kinds:
            self._finish()
        return len(missing)

    def carry_report(self) -> CarryReport | None:
        return self.method.carry_report(self._analyses.result, self._analyses.has)

    @cached_property
    def _patch(self) -> PatchSource:
        return PatchSource(self._job, self._inputs, self._reader, self._writer)

    def _check_patch(self) -> None:
        frames = [frame for frame in self._folder.missing() if self._job.new_share(frame) < 1]
        with self._reporter.stage("checking the version to patch") as on_progress:
            for count, _ in enumerate(map_ahead(self._patch.check, frames, self._reader.size), 1):
                on_progress(count / len(frames))

    def _needs(self, frame: int) -> Sequence[str]:
        return self.method.needs(frame) if self._job.new_share(frame) else []

    def _analyse_and_render(self, names: set[str], queue: FrameQueue) -> None:
        """Run the tasks that the first frame needs, and the others as later frames need them."""
        analysis, asked = self._analysis, (x for x in self.method.tasks() if x.name in names)
        pending = first = [task for task in asked if not self._analyses.has(task.name)]
        for text in self.method.forecast([task.name for task in pending]):
            self._reporter.notice(text)
        if pending and queue.frames:
            self._reader.decoder.start_spool()
        if queue.frames and not any(task.uses_model for task in pending):
            needed = {x.name for x in needed_tasks(self._job, self.method, queue.frames[:1])}
            first = [task for task in pending if task.name in needed]
        if first:
            # A key is one picture, so OpenCV gets every core for it.
            share_cores(self._reader.size, 1)
            # Render frames while the model works, as the cores would otherwise be idle.
            analysis.run(first, lambda: queue.start_ready(self._analyses.has))
        if queue.frames:
            # A farm's task must not do the work of another that has failed.
            needs = (task.name for task in needed_tasks(self._job, self.method, queue.frames))
            analysis.require_and_report(name for name in needs if name not in names)
            share_cores(self._reader.size, len(queue.frames))
            with self._reporter.stage("rendering frames") as on_progress:
                queue.finish(analysis.catch_up, on_progress)
        if left := [task for task in pending if not self._analyses.has(task.name)]:
            analysis.run(left, lambda: None)

    def _render_frame(self, frame: int) -> None:
        if not (share := self._job.new_share(frame)):
            self._patch.copy(frame)
            return
        layers = self._reader.layers(frame)
        passes = self.method.passes(layers, self._analyses.result)
        if share < 1:
            passes = self._patch.blended(frame, passes, share)
        self._writer.write(layers, passes, self._reader.plate_image(frame))

    def _finish(self) -> None:
        job, folder, reporter = self._job, self._folder, self._reporter
        if not any(run.covers(job.frames) for run in self._writer.finished):
            missing = describe_frames(folder.missing())
            raise MvocError(f"{job.out}: {missing} missing. {RESUBMIT_ADVICE}")
        if changed := folder.changed():
            reporter.notice(
                f"{job.out}: shot.otio and the movies leave out {describe_frames(changed)}, where "
                "a file was changed or damaged. Add that to --frames; your files go to edited/."
            )
        # Do not report success if the footage is no longer what the frames were made from.
        self._inputs.verify_footage(job, lambda _done: None)
        analysed = [task.name for task in self.method.tasks() if self._analyses.has(task.name)]
        self._analysis.require_and_report(analysed)
        if job.output_format.movie:
            with reporter.stage("ProRes movie") as on_progress:
                write_prores(job, self._writer, on_progress)
        with reporter.stage("review movie") as on_progress:
            write_review(job, self._writer, on_progress)
        folder.write_text("shot.otio", folder.timeline(self._writer.finished))
        if book := self.method.look(self._analyses.result):
            folder.write_text(LOOK_FILE, book.model_dump_json(indent=2) + "\n")
        results = {name: self._analyses.result(name) for name in analysed}
        plate = {x: self._inputs.plate_digest(job, x) for x in job.shot.frames.numbers}
        record = PlateRecord(frames=plate, shot=job.shot.plate_only)
        folder.write_text(PLATE_RECORD, record.model_dump_json())
        write_report(job, self._writer, self._claim, results, self.carry_report(), reporter)
        folder.remove_drafts(self._writer.finished)
