"""The kinds of work that an engine takes. They travel as payloads, which only a worker reads."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from mvoc.bridge.base.value import Value, stored_as
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.plan import PlanStep
from mvoc.bridge.job.snapshot import FileFingerprint, InputSnapshot
from mvoc.bridge.models.locate import Model
from mvoc.bridge.work.inpaint import InpaintRequest
from mvoc.bridge.work.matte import MatteRequest
from mvoc.bridge.work.preview import PreviewRequest
from mvoc.bridge.work.score import ScoreRequest


class _Work(Value):
    type: str

    @property
    def title(self) -> str:
        """For the list of jobs."""
        return self.type.replace("_", " ")

    @property
    def is_quick(self) -> bool:
        """Such work has a worker of its own, and never waits for a render."""
        return False


class Render(_Work):
    type: Literal["render"] = "render"
    job: Job
    # What the inputs must still hold. Without it they are taken as they are.
    snapshot: Annotated[InputSnapshot | None, stored_as("frozen")] = None
    # On a farm, the one task to run. Else it is all that is missing.
    task: PlanStep | None = None

    @property
    def title(self) -> str:
        job = self.job
        return f"{job.shot.name} {job.frames}, {job.settings.method}, into {job.out}"

    @property
    def is_quick(self) -> bool:
        """A preview. A model's single frame is none, as it takes a whole window and the GPU."""
        return self.job.frames.count == 1 and not self.job.model

    @property
    def needs_model(self) -> bool:
        return self.task is None or self.task.uses_model or self.task.kind == "check"


class _QuickWork(_Work):
    @property
    def is_quick(self) -> bool:
        return True


class MakePlan(_Work):
    """Gives a `Plan` of what the job's folder lacks."""

    type: Literal["plan"] = "plan"
    job: Job
    chunk: int = Field(ge=1)


class ContactSheet(_Work):
    """One picture of several finished renders, a row for each label."""

    type: Literal["contact_sheet"] = "contact_sheet"
    rows: dict[str, Job] = Field(min_length=1)
    path: Path


class ShowFrame(_QuickWork):
    """Gives a `Preview`, with its pixels."""

    type: Literal["preview"] = "preview"
    request: Annotated[PreviewRequest, stored_as("order")]


class FindModel(_QuickWork):
    """Gives a `FoundModel`."""

    type: Literal["find_model"] = "find_model"
    name: str


class FoundModel(Value):
    model: Model
    stamps: dict[str, FileFingerprint]


class GetSystemInfo(_QuickWork):
    """Gives the engine's `Equipment`."""

    type: Literal["survey"] = "survey"


class SystemInfo(Value):
    torch: str
    gpus: list[str]
    # Whether there is an NVIDIA driver that this build of torch cannot use.
    idle_driver: bool
    models: list[str]


class TrackMatte(_Work):
    type: Literal["matte"] = "matte"
    request: Annotated[MatteRequest, stored_as("order")]


class Inpaint(_Work):
    type: Literal["inpaint"] = "inpaint"
    request: Annotated[InpaintRequest, stored_as("order")]


class Score(_Work):
    type: Literal["score"] = "score"
    request: Annotated[ScoreRequest, stored_as("order")]


Work = (
    Render
    | MakePlan
    | ContactSheet
    | ShowFrame
    | FindModel
    | GetSystemInfo
    | TrackMatte
    | Inpaint
    | Score
)
WORK: TypeAdapter[Work] = TypeAdapter(Annotated[Work, Field(discriminator="type")])
