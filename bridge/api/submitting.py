"""Submits to a render farm: one shot, or every shot of a timeline."""

import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mvoc.bridge.api.arguments import Frames, TimelineLike, local_engine
from mvoc.bridge.api.jobs import JobMaker
from mvoc.bridge.base.atomic import atomic_path
from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.errors import InputError, MvocError, Problems, explained
from mvoc.bridge.base.output_folder import OutputFolder
from mvoc.bridge.base.path_resolver import PathResolver
from mvoc.bridge.base.paths import StrPath, absolute, config_folder
from mvoc.bridge.client.client import Client
from mvoc.bridge.client.saved import merged_farm_options
from mvoc.bridge.farm.colour_copies import copy_colour_files
from mvoc.bridge.farm.farm import FARMS, Batch
from mvoc.bridge.farm.log import Submission, SubmissionLog, remember_submission
from mvoc.bridge.farm.manifest import (
    MANIFEST,
    Manifest,
    SubmissionRecord,
    load_manifest,
    save_combined,
)
from mvoc.bridge.farm.options import FarmOptions
from mvoc.bridge.job.folder import RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.outputs import user_entries
from mvoc.bridge.job.plan import Plan
from mvoc.bridge.job.snapshot import InputSnapshot, take_snapshot
from mvoc.bridge.protocol.progress import Listener, Reporter
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.bridge.work.kinds import MakePlan, Render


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
    """Submit one shot to `farm`, or else to the saved farm. Skip work that is already in `out`."""
    submitter = Submitter(_as_options(farm), out, dry_run, on_progress)
    job = JobMaker(timeline, options, settings, on_progress).one_shot(shot, out, frames, patch)
    on_start(job)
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
    submitter = Submitter(_as_options(farm), out, dry_run, on_progress)
    problems, submissions = Problems(caught=(MvocError, OSError)), []
    jobs, combined = JobMaker(timeline, options, settings, on_progress).all_shots(out, problems)
    shared = save_combined(combined, absolute(dry_run or out)) if jobs else None
    with local_engine(engine) as planner:
        for job in jobs:
            with problems.collect(prefix=f"shot {job.shot.name}: "):
                submissions.append(submitter.submit(job, planner, shared))
                on_result(submissions[-1])
    # No farm task will add a shot that was already complete.
    if any(submission.record is None for submission in submissions):
        combined.write(jobs[0], Reporter(on_progress).notice)
    problems.raise_if_any()
    return submissions


def check_dry_run(dry_run: StrPath | None, out: StrPath) -> None:
    if dry_run and absolute(dry_run).is_relative_to(absolute(out)):
        raise InputError("--dry-run: choose a folder outside -o, which is for results alone.")


def _as_options(farm: FarmOptions | str | None) -> FarmOptions:
    if isinstance(farm, FarmOptions):
        return farm
    return merged_farm_options({"farm": farm} if farm else {})


class Submitter:
    """Submits jobs that render into `out`. Given a `dry_run` folder, it only writes job files."""

    def __init__(
        self, farm: FarmOptions, out: StrPath, dry_run: StrPath | None, listen: Listener | None
    ) -> None:
        self._options, self._farm, self._reporter = farm, FARMS[farm.farm], Reporter(listen)
        self._out, self._dry_run = absolute(out), absolute(dry_run) if dry_run else None
        check_dry_run(dry_run, out)

    def submit(self, job: Job, planner: Client, combined: Path | None = None) -> Submission:
        """Submit a job. `planner` is a local engine, which splits the job into farm tasks."""
        with self._reporter.stage("checking inputs") as on_progress:
            snapshot = take_snapshot(job, on_progress)
        folder, identity = RenderFolder(job), snapshot.identity(job)
        if self._dry_run:
            folder.refuse_other_contents(identity)
            files = self._dry_run / job.out.relative_to(self._out)
            return self._write_dry_run(self._manifest(job, snapshot, planner, combined), files)
        with folder.claimed(identity):
            if folder.is_complete():
                return Submission(job.out, f"{job.out} is complete, so nothing was submitted.")
            if live := SubmissionLog.find_live(job.out, job.frames):
                message = f"{job.out} is still on the farm as job {live.id}; nothing was submitted."
                return Submission(job.out, message, live)
            return self._send_to_farm(self._manifest(job, snapshot, planner, combined))

    def _write_dry_run(self, manifest: Manifest, folder: Path) -> Submission:
        if user_entries(folder):
            try:
                load_manifest(folder / MANIFEST)
            except InputError:
                remedy = "Give --dry-run a folder of its own."
                raise InputError(f"{folder}: holds other files.", remedy) from None
        # The records lie elsewhere, so that a pipeline finds only job files in the folder.
        records = config_folder() / "dry_runs" / checksum(bytes(folder))[:16]
        outputs = OutputFolder(folder, records, notice=self._reporter.notice)
        for name, data in self._files(Batch(manifest, self._options, folder)).items():
            outputs.write_bytes(folder / name, data)
        message = f"Wrote {manifest.record.tasks} tasks for {self._options.farm} to {folder}"
        return Submission(manifest.job.out, message, manifest.record)

    def _send_to_farm(self, manifest: Manifest) -> Submission:
        record, log = manifest.record, SubmissionLog(manifest.job.out, manifest.record)
        batch = Batch(manifest, self._options, log.folder)
        # This raises if the farm's program is missing, before anything has been written.
        self._farm.program()
        for name, data in self._files(batch).items():
            with atomic_path(batch.folder / name) as draft:
                draft.write_bytes(data)
        log.open()
        remember_submission(log.out)
        try:
            if ids := self._farm.submit(batch):
                log.save(record := record.replace(job_ids=tuple(ids)))
        except MvocError as error:
            if log.status().state != "failed":
                log.set_status("submission", "failed", str(error))
            raise
        except (KeyboardInterrupt, SystemExit):
            log.set_status("submission", "failed", "was stopped.")
            raise
        message = f"Submitted {record.title} to {record.farm} as job {record.id}"
        return Submission(log.out, f"{message}: {record.tasks} tasks.", record)

    def _manifest(
        self, job: Job, snapshot: InputSnapshot, planner: Client, combined: Path | None
    ) -> Manifest:
        steps = planner.run(MakePlan(job=job, chunk=self._options.chunk)).answer_as(Plan).steps
        record = SubmissionRecord(
            id=uuid.uuid4().hex[:12],
            farm=self._options.farm,
            title=Render(job=job).title,
            frames=job.frames,
            submitted=datetime.now(UTC),
            tasks=sum(step.task_count for step in steps),
        )
        mapped = PathResolver(path_map=self._options.path_map)
        copies = copy_colour_files(job, self._dry_run or self._out)
        job = job.with_resolver(
            mapped.replace(copies={x: mapped.find(y) for x, y in copies.items()})
        )
        return Manifest(
            record=record, snapshot=snapshot, job=job, steps=steps, combined_file=combined
        )

    def _files(self, batch: Batch) -> dict[str, bytes]:
        return {MANIFEST: batch.manifest.model_dump_json().encode(), **self._farm.files(batch)}
