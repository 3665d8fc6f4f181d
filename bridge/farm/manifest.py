"""The manifest: a shot as it was when submitted. Farm tasks read it instead of the timeline."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field, ValidationError

from mvoc.bridge.base import atomic
from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import PathMap, apply_path_map
from mvoc.bridge.base.value import PortablePath, Value, stored_as
from mvoc.bridge.job.combined import CombinedTimeline
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.plan import PlanStep
from mvoc.bridge.job.snapshot import InputSnapshot
from mvoc.bridge.models.locate import MODEL_NAMES, locate_model
from mvoc.bridge.protocol.messages import VERSION
from mvoc.bridge.work.kinds import Render

MANIFEST = "job.json"
NOT_MOUNTED = "this worker does not see it. Mount the storage, or submit with --path-map."

_Stored = TypeVar("_Stored", bound=Value)


class SubmissionRecord(Value):
    format: int = Field(default=1, ge=1, le=1)
    id: str = Field(pattern=r"^[0-9a-f]{12}$")
    farm: str
    title: str
    frames: FrameRange
    submitted: datetime
    tasks: int
    # These are the farm's own ids for the jobs, if it gave any.
    job_ids: tuple[str, ...] = Field(default=(), exclude_if=lambda ids: not ids)


class Manifest(Value):
    record: SubmissionRecord
    snapshot: Annotated[InputSnapshot, stored_as("frozen")]
    job: Job
    steps: tuple[PlanStep, ...]
    # A shot of `--all` names the file that it shares with the others, or else holds its contents.
    combined_file: PortablePath | None = None
    combined: Annotated[CombinedTimeline | None, stored_as("reel")] = None

    def write_combined(self, job: Job, notice: Callable[[str], None]) -> None:
        """Add the finished shots to `all.otio`, if this shot was submitted with `--all`."""
        path = self.combined_file
        if combined := _load(CombinedTimeline, job.at(path)) if path else self.combined:
            combined.write(job, notice)

    def job_here(self, rules: PathMap) -> Job:
        """Return the job for this worker. Paths go through --path-map, then the farm's `rules`."""
        resolver = self.job.resolver
        chained = [
            (old, str(apply_path_map(Path(new), rules) or new)) for old, new in resolver.path_map
        ]
        copies = {old: apply_path_map(new, rules) or new for old, new in resolver.copies.items()}
        return self.job.with_resolver(resolver.replace(path_map=(*rules, *chained), copies=copies))

    def request(self, job: Job, step: str, index: int) -> Render:
        """Make the engine's request for one task, with this worker's copy of the model."""
        found = next((each for each in self.steps if each.name == step), None)
        if found is None or not 0 <= index < found.task_count:
            known = ", ".join(f"{each.name} 0-{each.task_count - 1}" for each in self.steps)
            raise InputError(f"the job has no task {step} {index}. It has {known}.")
        request = Render(job=job, snapshot=self.snapshot, task=found.task(index))
        if job.model is None or not request.needs_model:
            return request
        name = job.model.name
        local = locate_model(name if name in MODEL_NAMES else str(job.at(job.model.folder)))
        return request.replace(job=job.replace(model=job.model.replace(folder=local.folder)))


def save_combined(combined: CombinedTimeline, folder: Path) -> Path:
    """Write what the shots of `--all` share. Each version has its own name, as jobs may be live."""
    text = combined.model_dump_json()
    path = folder / f".mvoc-all-{checksum(text.encode())[:16]}.json"
    atomic.write_text(path, text)
    return path


def load_manifest(path: Path) -> Manifest:
    return _load(Manifest, path)


def _load(kind: type[_Stored], path: Path) -> _Stored:
    try:
        return kind.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        raise InputError(f"{path}: {NOT_MOUNTED}") from None
    except ValidationError:
        cause = f"{path}: is damaged, or from a later mvoc than this worker's {VERSION}."
        remedy = "Install the same release here, or name it with --command when you submit."
        raise InputError(cause, remedy) from None
