"""A shot as it was when it was submitted. Every task reads this, and never the timeline."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import PathMap, mapped
from mvoc.bridge.base.value import Value, stored_as
from mvoc.bridge.job.combined import CombinedTimeline
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.plan import PlanStep
from mvoc.bridge.job.snapshot import InputSnapshot
from mvoc.bridge.models.locate import MODEL_NAMES, locate_model
from mvoc.bridge.protocol.messages import VERSION
from mvoc.bridge.work.kinds import Render

MANIFEST = "job.json"


class SubmissionRecord(Value):
    """What `mvoc jobs` needs to know of a submission."""

    format: int = Field(default=1, ge=1, le=1)
    id: str = Field(pattern=r"^[0-9a-f]{12}$")
    farm: str
    title: str
    frames: FrameRange
    submitted: datetime
    tasks: int


class Manifest(Value):
    record: SubmissionRecord
    snapshot: Annotated[InputSnapshot, stored_as("frozen")]
    job: Job
    steps: tuple[PlanStep, ...]
    combined: Annotated[CombinedTimeline | None, stored_as("reel")] = None

    def job_here(self, rules: PathMap) -> Job:
        """The farm's own rules go on from where our path map leaves a path."""
        resolver = self.job.resolver
        ours = tuple((old, str(mapped(Path(new), rules) or new)) for old, new in resolver.path_map)
        return self.job.with_resolver(resolver.replace(path_map=rules + ours))

    def request(self, job: Job, step: str, index: int) -> Render:
        found = next((each for each in self.steps if each.name == step), None)
        if found is None or not 0 <= index < found.task_count:
            known = ", ".join(f"{each.name} 0-{each.task_count - 1}" for each in self.steps)
            raise InputError(f"the job has no task {step} {index}. It has {known}.")
        request = Render(job=job, snapshot=self.snapshot, task=found.task(index))
        if job.model is None or not request.needs_model:
            return request
        name = job.model.name
        own = locate_model(name if name in MODEL_NAMES else str(job.at(job.model.folder)))
        model = job.model.replace(folder=own.folder)
        return request.replace(job=job.replace(model=model))


def load_manifest(path: Path) -> Manifest:
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        raise InputError(
            f"{path}: this worker does not see it. Mount the storage, or submit with --path-map."
        ) from None
    except ValidationError:
        raise InputError(
            f"{path}: is damaged, or from a later mvoc than this worker's {VERSION}. "
            "Install the same release here, or name it with --command when you submit."
        ) from None
