"""Loads the model, offloading to main memory what the GPU cannot hold, and generates frames."""

import math

import torch

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.engine.devices import Gpu, OffloadLevel, choose_hardware, is_out_of_memory
from mvoc.engine.methods.diffusion.backbones import i2vgen_parts, resize, wan_parts
from mvoc.engine.methods.diffusion.backbones.backbone import Backbone, Take
from mvoc.engine.methods.diffusion.backbones.parts import load_parts, unload
from mvoc.engine.methods.diffusion.windows.clips import WindowRequest, model_pixels
from mvoc.engine.methods.diffusion.windows.run import WindowRun
from mvoc.engine.methods.method import Analysis, Workspace

FAMILIES = {"i2vgen": i2vgen_parts.FAMILY, "wan": wan_parts.FAMILY}


class Generator:
    """Runs the model. If memory runs out, it offloads more, for the retry and all later windows."""

    def __init__(self, workspace: Workspace) -> None:
        job = workspace.job
        assert job.model
        self._workspace, self._model = workspace, job.model
        self._family = FAMILIES[job.model.family]
        hardware = choose_hardware(job.settings.device, self._family.half)
        self._hardware, self._batch = hardware._replace(compiles=job.settings.compile), 1
        if card := Gpu.of(hardware.device):
            frames = min(job.model.window(job.settings), job.shot.frames.count)
            pixels = math.ceil(model_pixels(job)) * job.model.padded(frames, job.settings)
            footprint = self._family.footprint(job.model.folder, pixels)
            self._hardware = self._hardware._replace(offload=card.offload(footprint))
            self._batch = card.batch(footprint)
        torch.set_num_threads(workspace.threads)

    def generate(self, request: WindowRequest, on_progress: OnProgress) -> Analysis:
        for offload in list(OffloadLevel)[self._hardware.offload :]:
            self._hardware = self._hardware._replace(offload=offload)
            try:
                return self._run(request, on_progress)
            except torch._dynamo.exc.TorchDynamoException as error:
                reason = str(error).strip().partition("\n")[0]
                raise MvocError(
                    f"torch could not compile ({reason}). Leave out --compile."
                ) from None
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            self._batch = 1
            unload()
        resolution = self._workspace.job.settings.resolution or self._model.profile.resolution
        raise MvocError(
            f"out of {self._hardware.device} memory, even with the model offloaded and sliced. "
            f"Lower --resolution (now {resolution}) or --window (now {len(request.padded)})."
        )

    @torch.no_grad()
    def _run(self, request: WindowRequest, on_progress: OnProgress) -> Analysis:
        backbone = self._backbone(len(request.padded))
        return WindowRun(self._workspace, request, backbone, self._batch).analysis(on_progress)

    def _backbone(self, frames: int) -> Backbone:
        job, digest = self._workspace.job, self._workspace.model_digest
        resizer = resize.in_eight_bits if job.settings.preset == "paper" else resize.in_floats
        parts = load_parts(self._family, self._model.folder, self._hardware, digest)
        return self._family.backbone(parts, Take(frames, max(round(job.shot.rate), 1), resizer))
