"""Runs the model on one window, and returns the change that it makes to each frame."""

import gc
from collections.abc import Callable

import numpy as np
import torch

from mvoc.bridge.colour import Pixels
from mvoc.bridge.errors import MvocError
from mvoc.bridge.shot import PLATE
from mvoc.engine.methods.diffusion import resize
from mvoc.engine.methods.diffusion.anchor import Edit, anchored
from mvoc.engine.methods.diffusion.backbone import CLEAN, Backbone
from mvoc.engine.methods.diffusion.clips import ClipMaker, Clips, ElementClip, Order
from mvoc.engine.methods.diffusion.hardware import (
    Hardware,
    Thrift,
    choose_hardware,
    is_out_of_memory,
)
from mvoc.engine.methods.diffusion.i2vgen import I2VGen
from mvoc.engine.methods.diffusion.i2vgen_parts import load_parts
from mvoc.engine.methods.diffusion.injection import Guidance
from mvoc.engine.methods.diffusion.inversion import inversion_path
from mvoc.engine.methods.diffusion.layers import Insert, Source, Stack
from mvoc.engine.methods.diffusion.sampling import Reference, reference_path, sample, seeded_noise
from mvoc.engine.methods.diffusion.sources import Sources
from mvoc.engine.methods.method import Analysis, Workspace


class Generator:
    """Out of memory, it tries again with more thrift, and keeps that for later windows."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._hardware = choose_hardware(workspace.job.settings.device)
        torch.set_num_threads(workspace.threads)

    def generate(self, order: Order, reached: Callable[[float], None]) -> Analysis:
        for thrift in list(Thrift)[self._hardware.thrift :]:
            self._hardware = self._hardware._replace(thrift=thrift)
            try:
                with torch.no_grad():
                    return _Run(self._workspace, self._hardware, order).analysis(reached)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            load_parts.cache_clear()
            gc.collect()
            torch.cuda.empty_cache()
        raise self._advice(order)

    def _advice(self, order: Order) -> MvocError:
        job = self._workspace.job
        assert job.model
        resolution = job.settings.resolution or job.model.profile.resolution
        return MvocError(
            f"out of {self._hardware.device} memory, even with the model offloaded and sliced. "
            f"Lower --resolution (now {resolution}) or --window (now {len(order.padded)})."
        )


def load_backbone(workspace: Workspace, hardware: Hardware) -> Backbone:
    job = workspace.job
    assert job.model
    return I2VGen(
        load_parts(job.model.folder, hardware, workspace.model_digest),
        resize.in_eight_bits if job.settings.preset == "paper" else resize.in_floats,
        fps=max(round(job.shot.rate), 1),
    )


class _Run:
    def __init__(self, workspace: Workspace, hardware: Hardware, order: Order) -> None:
        job = workspace.job
        self._shot, self._settings = job.shot, job.settings
        self._order, self._hardware, self._has_keys = order, hardware, bool(job.key_frames)
        self._backbone = load_backbone(workspace, hardware)
        self._maker = ClipMaker(job, workspace.footage, order.crop, self._backbone.cell)
        circumstances = repr((workspace.model_digest, hardware, workspace.threads, job.shot.rate))
        self._sources = Sources(self._backbone, job.settings, workspace.cache, circumstances)

    def analysis(self, reached: Callable[[float], None]) -> Analysis:
        clips = self._maker.clips(self._order.padded)
        share = self._inversion_share()
        stack = self._stack(clips, lambda done: reached(done * share))
        inversion_passes = self._backbone.passes
        change = self._change(clips, stack, lambda done: reached(share + done * (1 - share)))
        if not np.isfinite(change).all():
            raise MvocError(
                "the model gave NaN or infinite values. Lower --guidance, or try --device cpu."
            )
        device, dtype, thrift = self._hardware
        facts = {"size": self._maker.size, "inversion_passes": inversion_passes, "device": device}
        facts |= {"precision": str(dtype).removeprefix("torch."), "thrift": thrift.name.lower()}
        frames = zip(self._order.frames, change.astype(np.float16), strict=False)
        arrays = {str(frame): pixels for frame, pixels in frames}
        return Analysis(facts, arrays, model_passes=self._backbone.passes)

    def _inversion_share(self) -> float:
        """A rough share of the passes, for the time left."""
        settings = self._settings
        sources = 1 + len(self._shot.elements) * (settings.sources == "layers")
        predictions = (1 + (settings.guidance != 1)) * (1 + (settings.sampler == "difference"))
        inversion = sources * len(inversion_path(self._backbone, settings))
        sampling = (settings.steps - settings.skip_steps) * (sources + predictions)
        return inversion / (inversion + sampling)

    def _stack(self, clips: Clips, reached: Callable[[float], None]) -> Stack:
        own = [clips.plate, *(element.pictures for element in clips.elements.values())]
        paste = np.stack(clips.paste)
        plate, *sources = self._sources.invert([np.stack(x) if x else paste for x in own], reached)
        inserts = [
            self._insert(name, element, source)
            for (name, element), source in zip(clips.elements.items(), sources, strict=True)
        ]
        return Stack(plate, inserts, self._settings.strength.get(PLATE, 1))

    def _insert(self, name: str, clip: ElementClip, source: Source) -> Insert:
        return Insert(
            source,
            self._backbone.pool(np.stack(clip.mattes), self._maker.size),
            strength=self._settings.strength.get(name, 1),
            fusion_offset=self._settings.fusion_offset.get(name, 0),
            affine=torch.tensor(np.stack(clip.affines)).float() if clip.affines else None,
        )

    def _change(self, clips: Clips, stack: Stack, reached: Callable[[float], None]) -> Pixels:
        backbone, settings = self._backbone, self._settings
        paste, first = np.stack(clips.paste), clips.paste[0]
        path = reference_path(backbone, stack, backbone.encode(paste))
        reference = None
        if settings.sampler == "difference":
            reference = Reference(path, self._guidance(settings.prompt, first, first))
        text = ", ".join(filter(None, (settings.prompt, settings.change)))
        guidance = self._guidance(text, self._first_frame(clips), first)
        x = noise = seeded_noise(path[CLEAN], settings.seed)
        steps = sample(backbone, stack, guidance, settings, noise, reference)
        shares = np.linspace(0, 1, settings.steps - settings.skip_steps + 1)[1:]
        # Run to its end, the sampler lets go of its features before the VAE needs the room.
        for stepped, done in zip(steps, shares, strict=True):
            x = stepped
            reached(done)
        # Taking the decoded paste away, not the paste itself, cancels the VAE's error.
        before = paste if settings.finish == "raw" else backbone.decode(path[CLEAN])
        return backbone.decode(x) - before

    def _first_frame(self, clips: Clips) -> Pixels:
        order, paste = self._order, clips.paste[0]
        if order.carried is None:
            return self._maker.key(order.key) if self._has_keys else paste
        # What text changes is not in the key, and holding to the key would undo it.
        if self._settings.change:
            return (paste + order.carried).clip(0, 1)
        keyed = self._maker.clips([order.key])
        key = Edit(self._maker.key(order.key) - keyed.paste[0], keyed.first_mattes)
        carried = Edit(order.carried.astype(np.float32), clips.first_mattes)
        return (paste + anchored(carried, key)).clip(0, 1)

    def _guidance(self, text: str, first: Pixels, scene: Pixels) -> Guidance:
        return Guidance(
            towards=self._backbone.condition(text, first, scene),
            away_from=self._backbone.condition(self._settings.negative_prompt, first, None),
        )
