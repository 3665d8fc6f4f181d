"""Freezes a shot, plans what its folder lacks, and hands that to a farm."""

import uuid
from datetime import UTC, datetime
from pathlib import Path

from mvoc.bridge.base import atomic
from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.path_resolver import PathResolver
from mvoc.bridge.client.client import Client
from mvoc.bridge.farm.farm import Batch
from mvoc.bridge.farm.farms import FARMS
from mvoc.bridge.farm.log import SubmissionLog, TaskStatus, remember
from mvoc.bridge.farm.manifest import MANIFEST, Manifest, SubmissionRecord
from mvoc.bridge.farm.options import FarmOptions
from mvoc.bridge.job.combined import CombinedTimeline
from mvoc.bridge.job.folder import RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.outputs import contents
from mvoc.bridge.job.plan import Plan
from mvoc.bridge.job.snapshot import InputSnapshot, take_snapshot
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.work.kinds import MakePlan, Render


class Submitter:
    """`planner` is a private engine: only a method knows its tasks. Calls say what they did."""

    def __init__(
        self, planner: Client, options: FarmOptions, on_progress: OnProgress = lambda _done: None
    ) -> None:
        self._planner, self._options, self._on_progress = planner, options, on_progress
        self._farm = FARMS[options.farm]

    def write_files(self, job: Job, folder: Path, combined: CombinedTimeline | None = None) -> str:
        """A dry run. The files are whole, and can be submitted by hand."""
        if contents(folder) and not (folder / MANIFEST).exists():
            raise InputError(f"{folder}: holds other files. Give --dry-run a folder of its own.")
        snapshot = take_snapshot(job, self._on_progress)
        RenderFolder(job).check(snapshot.identity(job))
        manifest = self._manifest(job, snapshot, combined)
        self._write(Batch(manifest, self._options, folder))
        return f"Wrote {manifest.record.tasks} tasks for {self._options.farm} to {folder}"

    def submit(self, job: Job, combined: CombinedTimeline | None = None) -> str:
        snapshot, folder = take_snapshot(job, self._on_progress), RenderFolder(job)
        with folder.claimed(snapshot.identity(job)):
            if folder.is_complete():
                if combined:
                    combined.write(job)
                return f"{job.out} is complete, so nothing was submitted."
            if live := _still_on_farm(job):
                return f"{job.out} is still on the farm as job {live.id}; nothing was submitted."
            manifest = self._manifest(job, snapshot, combined)
            self._hand_in(manifest, SubmissionLog(job.out, manifest.record))
        record = manifest.record
        return (
            f"Submitted {record.title} to {record.farm} as job {record.id}: {record.tasks} tasks."
        )

    def _hand_in(self, manifest: Manifest, ledger: SubmissionLog) -> None:
        batch = Batch(manifest, self._options, ledger.folder)
        self._farm.program()
        self._write(batch)
        ledger.open()
        remember(ledger.out)
        try:
            self._farm.submit(batch)
        except MvocError as error:
            if ledger.standing().state != "failed":
                ledger.mark("submission", TaskStatus(state="failed", detail=str(error)))
            raise

    def _manifest(
        self, job: Job, snapshot: InputSnapshot, combined: CombinedTimeline | None
    ) -> Manifest:
        plan = self._planner.run(MakePlan(job=job, chunk=self._options.chunk)).given(Plan)
        record = SubmissionRecord(
            id=uuid.uuid4().hex[:12],
            farm=self._options.farm,
            title=Render(job=job).title,
            frames=job.frames,
            submitted=datetime.now(UTC),
            tasks=sum(step.task_count for step in plan.steps),
        )
        placed = job.placed(PathResolver(path_map=self._options.path_map))
        return Manifest(
            record=record, snapshot=snapshot, job=placed, steps=plan.steps, combined=combined
        )

    def _write(self, batch: Batch) -> None:
        files = {MANIFEST: batch.manifest.model_dump_json().encode(), **self._farm.files(batch)}
        for name, data in files.items():
            with atomic.atomic_path(batch.folder / name) as draft:
                draft.write_bytes(data)


def _still_on_farm(job: Job) -> SubmissionRecord | None:
    """Other frames of the same render may go beside it."""
    same = (
        each.record for each in SubmissionLog.current(job.out) if each.record.frames == job.frames
    )
    return next((record for record in same if FARMS[record.farm].is_alive(record)), None)
