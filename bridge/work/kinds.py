"""Requests to the engine that concern renders and models, and `Work`, the union of all requests."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from mvoc.bridge.base.digests import FileFingerprint
from mvoc.bridge.base.errors import LayerId
from mvoc.bridge.base.value import Value, stored_as
from mvoc.bridge.job.carry_report import CarryReport
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.plan import PlanStep
from mvoc.bridge.job.snapshot import InputSnapshot
from mvoc.bridge.models.locate import Model
from mvoc.bridge.shot.settings import Device
from mvoc.bridge.work.base import BaseWork
from mvoc.bridge.work.compare import DrawComparison
from mvoc.bridge.work.export import ExportComp
from mvoc.bridge.work.inpaint import CheckKey, Inpaint
from mvoc.bridge.work.matte import FindScreen, TrackMatte
from mvoc.bridge.work.pin import PinElement
from mvoc.bridge.work.preview import ShowFrame
from mvoc.bridge.work.score import Score

# A preview reads at most this many pixels, which is 24 HD frames of a plate and two elements. A key
# costs as much as _KEY_FRAMES frames, and a small frame as much as one of _LEAST_PIXELS.
_QUICK_PIXELS, _KEY_FRAMES, _LEAST_PIXELS = 5e7, 30, 2e5


class Render(BaseWork):
    """Asks for a job to be rendered. The answer is a `RenderNotices`."""

    type: Literal["render"] = "render"
    job: Job
    # If set, the engine refuses input files that no longer match this snapshot.
    snapshot: Annotated[InputSnapshot | None, stored_as("frozen")] = None
    # A farm's worker sets this to run one step. If it is None, the engine runs every missing step.
    task: PlanStep | None = None

    @property
    def title(self) -> str:
        job = self.job
        return f"{job.shot.name} {job.frames}, {job.settings.method}, into {job.out}"

    @property
    def is_quick(self) -> bool:
        # A render with a model is never quick, as the model generates many frames to get even one.
        return self.job.frames.count == 1 and not self.job.model

    @property
    def reads_much(self) -> bool:
        """Return whether even one frame takes long, since the whole shot is hashed and analysed."""
        shot, header = self.job.shot, self.job.plate_header
        frames = shot.frames.count + _KEY_FRAMES * len(shot.keys)
        layers = max(len(shot.elements) / 2, 1)
        return frames * layers * max(header.width * header.height, _LEAST_PIXELS) > _QUICK_PIXELS

    @property
    def needs_model(self) -> bool:
        return self.task is None or self.task.uses_model or self.task.kind == "check"


class PeakMemory(Value):
    """The most bytes that the engine's worker has held since it started."""

    main: int
    gpu: int

    def __str__(self) -> str:
        on_gpu = f", and {self.gpu / 1e9:.1f} GB on the GPU" if self.gpu else ""
        return f"{self.main / 1e9:.1f} GB{on_gpu}"


class RenderNotices(Value):
    # This maps the text of each of a render's notices to the layer that it is about.
    layers: dict[str, LayerId | None] = Field(default_factory=dict)
    carry: CarryReport | None = None
    peak_memory: PeakMemory | None = None


class MakePlan(BaseWork):
    """Asks for a `Plan` of the steps that the job's folder still lacks."""

    type: Literal["plan"] = "plan"
    job: Job
    chunk: int = Field(ge=1)


class ContactSheet(BaseWork):
    """Asks for one picture of several finished renders, with a labelled row for each."""

    type: Literal["contact_sheet"] = "contact_sheet"
    rows: dict[str, Job] = Field(min_length=1)
    path: Path


class FindModel(BaseWork):
    """Asks for a `FoundModel` on the engine's machine."""

    type: Literal["find_model"] = "find_model"
    name: str


class FoundModel(Value):
    model: Model
    fingerprints: Annotated[dict[str, FileFingerprint], stored_as("stamps")]


class PrepareModel(BaseWork):
    """Asks for a model's files to be hashed, and for its empty prompt to be embedded."""

    type: Literal["prepare_model"] = "prepare_model"
    model: Model
    device: Device


class GetSystemInfo(BaseWork):
    """Asks for the engine's `SystemInfo`."""

    type: Literal["survey"] = "survey"


class SystemInfo(Value):
    # This is torch's version, or None if the packages that run models are not installed.
    torch: str | None
    gpus: list[str]
    # This is True if there is an NVIDIA driver that this build of torch cannot use.
    idle_driver: bool
    models: list[str]


_SharedWork = Render | FindModel | GetSystemInfo
_FootageWork = ShowFrame | TrackMatte | FindScreen | PinElement | Inpaint | CheckKey | Score
_VersionWork = ContactSheet | ExportComp | DrawComparison
Work = _SharedWork | _FootageWork | _VersionWork | MakePlan | PrepareModel
WORK: TypeAdapter[Work] = TypeAdapter(Annotated[Work, Field(discriminator="type")])
