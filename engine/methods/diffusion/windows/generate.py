"""Loads the model as a memory plan allows, and generates windows. Retries a stage that runs out."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.engine.devices import Gpu, is_out_of_memory
from mvoc.engine.methods.diffusion.backbones import parts, resize
from mvoc.engine.methods.diffusion.backbones.backbone import Backbone, Take
from mvoc.engine.methods.diffusion.estimate import forecast, passes_per_window
from mvoc.engine.methods.diffusion.memory import MemoryPlan, Workload, plan_memory
from mvoc.engine.methods.diffusion.sampling.guidance import stored_share, texts_of
from mvoc.engine.methods.diffusion.windows.clips import ClipMaker, WindowRequest, model_size
from mvoc.engine.methods.diffusion.windows.installed import InstalledModel
from mvoc.engine.methods.diffusion.windows.run import WindowRun
from mvoc.engine.methods.method import Analysis, Workspace

T = TypeVar("T")

# The forecast comes before any matte is read, and assumes that they cover this share of the crop.
_USUAL_COVER = 0.2
_SAMPLING = "the model ran out of memory, so it started again on a leaner plan."
_DECODING = (
    "decoding ran out of memory. The sampled frames were kept, and decoded in smaller tiles."
)


class Generator:
    def __init__(self, workspace: Workspace) -> None:
        job = workspace.job
        assert job.model
        self._workspace, self._model, self._settings = workspace, job.model, job.settings
        installed = InstalledModel(
            job.model, workspace.model_digest, job.settings.device, workspace.cache
        )
        self._installed, self._family = installed, installed.family
        self._costs = self._family.costs(job.model.folder)
        self._hardware = installed.hardware._replace(compiles=job.settings.compile)
        self._card = Gpu.of(self._hardware.device)
        self._texts: dict[str, Tensor] = {}
        # Once a plan has run out of memory, later windows start from the one that replaced it.
        self._leaner: dict[MemoryPlan, MemoryPlan] = {}
        torch.set_num_threads(workspace.threads)

    def forecast(self, lengths: list[int]) -> list[str]:
        """Refuse windows of these lengths, or return notices of their time and memory."""
        job, settings = self._workspace.job, self._settings
        size = model_size(job, job.plate_header.size, self._costs.cell)
        padded = (self._model.padded(each, settings) for each in lengths)
        work = [
            Workload(self._costs, x, size, stored_share(settings, _USUAL_COVER)) for x in padded
        ]
        windows = [(each, plan_memory(each, self._card)) for each in work]
        passes = passes_per_window(settings, len(job.shot.elements))
        return forecast(windows, passes, self._hardware, settings.device)

    @torch.no_grad()
    def generate(self, request: WindowRequest, on_progress: OnProgress) -> Analysis:
        maker = ClipMaker(request.source, request.crop, self._costs.cell)
        cache = self._installed.cache.salted(self._hardware.compiles, self._workspace.threads)
        run = WindowRun(request, maker, cache, on_progress)
        stored = stored_share(self._settings, run.cover(self._costs.cell))
        work = Workload(self._costs, len(run.frames), maker.size, stored)
        plan, notices = plan_memory(work, self._card), list[str]()
        while plan in self._leaner:
            plan = self._leaner[plan]

        def sample(plan: MemoryPlan) -> None:
            self._texts = self._texts or self._installed.embedded(texts_of(self._settings))
            run.sample(self._backbone(work.frames, plan), plan)

        def decode(plan: MemoryPlan) -> Analysis:
            return run.decoded(self._backbone(work.frames, plan), plan)

        plan, _ = self._retried(sample, plan, run.leaner, notices, _SAMPLING)
        plan, done = self._retried(
            decode, plan, MemoryPlan.with_leaner_decoding, notices, _DECODING
        )
        return Analysis(done.facts, done.arrays, notices, done.model_passes)

    def _retried(
        self,
        stage: Callable[[MemoryPlan], T],
        plan: MemoryPlan,
        leaner: Callable[[MemoryPlan], MemoryPlan | None],
        notices: list[str],
        notice: str,
    ) -> tuple[MemoryPlan, T]:
        """Run a stage on ever leaner plans until it fits. Return that plan, and the result."""
        while True:
            try:
                return plan, stage(plan)
            except torch._dynamo.exc.TorchDynamoException as error:
                reason = str(error).strip().partition("\n")[0]
                message = f"torch could not compile ({reason}). Leave out --compile."
                raise MvocError(message) from None
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            parts.free_unused_memory()
            if (next_plan := leaner(plan)) is None:
                raise self._out_of_memory()
            self._leaner[plan] = next_plan
            plan = next_plan
            notices += [notice] * (notice not in notices)

    def _out_of_memory(self) -> MvocError:
        resolution = self._settings.resolution or self._model.profile.resolution
        return MvocError(
            f"out of {self._hardware.device} memory, even on the leanest plan. Lower --resolution "
            f"(now {resolution}) or --window (now {self._model.window(self._settings)})."
        )

    def _backbone(self, frames: int, plan: MemoryPlan) -> Backbone:
        job, digest = self._workspace.job, self._workspace.model_digest
        resizer = resize.in_eight_bits if job.settings.is_paper else resize.in_floats
        hardware = self._hardware._replace(offload=plan.offload)
        loaded = parts.load_parts(self._family, self._model.folder, hardware, digest)
        take = Take(frames, max(round(job.shot.rate), 1), self._texts, resizer, plan.encode_tile)
        return self._family.backbone(loaded, take)
