"""A shot as it was when it was submitted. Every task reads this, and never the timeline."""

from datetime import datetime
from pathlib import Path

from pydantic import Field, ValidationError

from mvoc.bridge import models
from mvoc.bridge.errors import InputError
from mvoc.bridge.farm.options import FarmName
from mvoc.bridge.frames import FrameRange
from mvoc.bridge.frozen import Frozen
from mvoc.bridge.job import Job
from mvoc.bridge.plan import Step
from mvoc.bridge.protocol import VERSION
from mvoc.bridge.reel import Reel
from mvoc.bridge.timeline.urls import PathMap, mapped
from mvoc.bridge.value import Value
from mvoc.bridge.work import Render

MANIFEST = "job.json"


class Record(Value):
    """What `mvoc jobs` needs to know of a submission."""

    format: int = Field(default=1, ge=1, le=1)
    id: str = Field(pattern=r"^[0-9a-f]{12}$")
    farm: FarmName
    title: str
    frames: FrameRange
    submitted: datetime
    tasks: int


class Manifest(Value):
    record: Record
    frozen: Frozen
    job: Job
    steps: tuple[Step, ...]
    reel: Reel | None = None

    def job_here(self, rules: PathMap) -> Job:
        """The farm's own rules go on from where our path map leaves a path."""
        places = self.job.places
        ours = tuple((old, str(mapped(Path(new), rules) or new)) for old, new in places.path_map)
        return self.job.placed(places.model_copy(update={"path_map": rules + ours}))

    def order(self, job: Job, step: str, index: int) -> Render:
        found = next((each for each in self.steps if each.name == step), None)
        if found is None or not 0 <= index < found.task_count:
            known = ", ".join(f"{each.name} 0-{each.task_count - 1}" for each in self.steps)
            raise InputError(f"the job has no task {step} {index}. It has {known}.")
        order = Render(job=job, frozen=self.frozen, task=found.task(index))
        if job.model is None or not order.needs_model:
            return order
        name = job.model.name
        own = models.locate(name if name in models.NAMES else str(job.at(job.model.folder)))
        model = job.model.model_copy(update={"folder": own.folder})
        return order.model_copy(update={"job": job.model_copy(update={"model": model})})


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
