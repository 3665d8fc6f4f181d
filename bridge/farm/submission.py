"""Freezes a shot, plans what its folder lacks, and hands that to a farm."""

import uuid
from datetime import UTC, datetime
from pathlib import Path

from mvoc.bridge import atomic
from mvoc.bridge.client import Client
from mvoc.bridge.errors import InputError, MvocError
from mvoc.bridge.farm.farm import Batch
from mvoc.bridge.farm.farms import FARMS
from mvoc.bridge.farm.ledger import Ledger, Mark, remember
from mvoc.bridge.farm.manifest import MANIFEST, Manifest, Record
from mvoc.bridge.farm.options import FarmOptions
from mvoc.bridge.folder import RenderFolder
from mvoc.bridge.frozen import Frozen, Reached, freeze
from mvoc.bridge.job import Job
from mvoc.bridge.outputs import contents
from mvoc.bridge.places import Places
from mvoc.bridge.plan import Plan
from mvoc.bridge.reel import Reel
from mvoc.bridge.work import MakePlan, Render


class Submitter:
    """`planner` is a private engine: only a method knows its tasks. Calls say what they did."""

    def __init__(
        self, planner: Client, options: FarmOptions, reached: Reached = lambda _done: None
    ) -> None:
        self._planner, self._options, self._reached = planner, options, reached
        self._farm = FARMS[options.farm]

    def write_files(self, job: Job, folder: Path, reel: Reel | None = None) -> str:
        """A dry run. The files are whole, and can be submitted by hand."""
        if contents(folder) and not (folder / MANIFEST).exists():
            raise InputError(f"{folder}: holds other files. Give --dry-run a folder of its own.")
        frozen = freeze(job, self._reached)
        RenderFolder(job).check(frozen.identity(job))
        manifest = self._manifest(job, frozen, reel)
        self._write(Batch(manifest, self._options, folder))
        return f"Wrote {manifest.record.tasks} tasks for {self._options.farm} to {folder}"

    def submit(self, job: Job, reel: Reel | None = None) -> str:
        frozen, folder = freeze(job, self._reached), RenderFolder(job)
        with folder.claimed(frozen.identity(job)):
            if folder.is_complete():
                if reel:
                    reel.write(job)
                return f"{job.out} is complete, so nothing was submitted."
            if live := _still_on_farm(job):
                return f"{job.out} is still on the farm as job {live.id}; nothing was submitted."
            manifest = self._manifest(job, frozen, reel)
            self._hand_in(manifest, Ledger(job.out, manifest.record))
        record = manifest.record
        return (
            f"Submitted {record.title} to {record.farm} as job {record.id}: {record.tasks} tasks."
        )

    def _hand_in(self, manifest: Manifest, ledger: Ledger) -> None:
        batch = Batch(manifest, self._options, ledger.folder)
        self._farm.program()
        self._write(batch)
        ledger.open()
        remember(ledger.out)
        try:
            self._farm.submit(batch)
        except MvocError as error:
            if ledger.standing().state != "failed":
                ledger.mark("submission", Mark(state="failed", detail=str(error)))
            raise

    def _manifest(self, job: Job, frozen: Frozen, reel: Reel | None) -> Manifest:
        plan = self._planner.run(MakePlan(job=job, chunk=self._options.chunk)).given(Plan)
        record = Record(
            id=uuid.uuid4().hex[:12],
            farm=self._options.farm,
            title=Render(job=job).title,
            frames=job.frames,
            submitted=datetime.now(UTC),
            tasks=sum(step.task_count for step in plan.steps),
        )
        placed = job.placed(Places(path_map=self._options.path_map))
        return Manifest(record=record, frozen=frozen, job=placed, steps=plan.steps, reel=reel)

    def _write(self, batch: Batch) -> None:
        files = {MANIFEST: batch.manifest.model_dump_json().encode(), **self._farm.files(batch)}
        for name, data in files.items():
            with atomic.whole(batch.folder / name) as draft:
                draft.write_bytes(data)


def _still_on_farm(job: Job) -> Record | None:
    """Other frames of the same render may go beside it."""
    same = (each.record for each in Ledger.current(job.out) if each.record.frames == job.frames)
    return next((record for record in same if FARMS[record.farm].is_alive(record)), None)
