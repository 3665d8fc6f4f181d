"""Runs the model on one window (run of frames), and returns its change to each frame's paste."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.shot.settings import GENERAL
from mvoc.bridge.shot.shot import PLATE
from mvoc.engine.methods.diffusion.backbones.backbone import CLEAN, Backbone, digest
from mvoc.engine.methods.diffusion.sampling.injection import Guidance
from mvoc.engine.methods.diffusion.sampling.inversion import inversion_path
from mvoc.engine.methods.diffusion.sampling.latent_cache import LatentCache
from mvoc.engine.methods.diffusion.sampling.layers import Insert, InvertedSource, Stack
from mvoc.engine.methods.diffusion.sampling.sampler import (
    Reference,
    reference_path,
    sample,
    seeded_noise,
)
from mvoc.engine.methods.diffusion.sampling.sources import Sources
from mvoc.engine.methods.diffusion.windows.anchor import KeyChange, anchored
from mvoc.engine.methods.diffusion.windows.clips import ClipMaker, ElementClip, WindowRequest
from mvoc.engine.methods.method import Analysis, Workspace

# `_scene_digest` leaves out these settings. `change` is hashed later, with the first frame. The
# rest affect the model only through inputs that are hashed anyway, or not at all.
_NOT_OF_THE_SCENE = {*GENERAL, "model", "device", "change"}


class WindowRun:
    def __init__(
        self, workspace: Workspace, request: WindowRequest, backbone: Backbone, batch: int
    ) -> None:
        job = workspace.job
        self._settings, self._request, self._has_keys = job.settings, request, bool(job.key_frames)
        self._backbone, self._batch, hardware = backbone, batch, backbone.hardware
        self._maker = ClipMaker(job, workspace.footage, request.crop, backbone.cell)
        setup = workspace.model_digest, hardware, batch, workspace.threads, job.shot.rate
        self._cache = LatentCache(workspace.cache, backbone.device, setup)
        self._clips = self._maker.clips(request.padded)
        self._paste = np.stack(self._clips.paste)
        self._paste_digest = digest(self._paste)
        self._inversion_passes = 0

    def analysis(self, on_progress: OnProgress) -> Analysis:
        scene, first = self._scene_digest(), self._first_frame()
        edit = digest("edit", scene, first, self._settings.change)
        change = self._cache.pictures(edit, partial(self._edited, scene, first, on_progress))
        change = change - self._unedited()
        if not np.isfinite(change).all():
            raise MvocError(
                "the model gave NaN or infinite values. Lower --guidance, or try --device cpu."
            )
        hardware = self._backbone.hardware
        facts = {"size": self._maker.size, "inversion_passes": self._inversion_passes}
        precision = str(hardware.dtype).removeprefix("torch.")
        facts |= {"device": hardware.device, "precision": precision}
        facts |= {"thrift": hardware.offload.name.lower(), "batch": self._batch}
        frames = zip(self._request.frames, torch.from_numpy(change).half().numpy(), strict=False)
        arrays = {str(frame): pixels for frame, pixels in frames}
        return Analysis(facts, arrays, model_passes=self._backbone.passes)

    def _scene_digest(self) -> str:
        """Hash all of the model's inputs except the first frame and the `change` text."""
        elements = self._clips.elements
        own = (
            x for each in elements.values() for x in (*each.mattes, *each.pictures, *each.affines)
        )
        chosen = self._settings.model_dump(exclude=_NOT_OF_THE_SCENE)
        return digest(self._paste_digest, chosen, list(elements), *self._clips.plate, *own)

    def _unedited(self) -> Pixels:
        """Return the paste to subtract: raw, or through the VAE so that the VAE's errors cancel."""
        backbone, paste = self._backbone, self._paste
        if self._settings.finish == "raw":
            return paste
        key = digest("decoded", self._paste_digest)
        return self._cache.pictures(key, lambda: backbone.decode(backbone.encode(paste)))

    def _edited(self, scene: str, first: Pixels, on_progress: OnProgress) -> Pixels:
        share = self._inversion_share()
        stack = self._stack(lambda done: on_progress(done * share))
        self._inversion_passes = self._backbone.passes
        x = self._sampled(stack, scene, first, lambda done: on_progress(share + done * (1 - share)))
        return self._backbone.decode(x)

    def _inversion_share(self) -> float:
        """Estimate inversion's share of the model passes, for progress reports."""
        settings = self._settings
        sources = 1 + len(self._clips.elements) * (settings.sources == "layers")
        predictions = (1 + (settings.guidance != 1)) * (1 + (settings.sampler == "difference"))
        inversion = sources * len(inversion_path(self._backbone, settings))
        sampling = (settings.steps - settings.skip_steps) * (sources + predictions)
        return inversion / (inversion + sampling)

    def _stack(self, on_progress: OnProgress) -> Stack:
        elements = self._clips.elements
        own = [self._clips.plate, *(element.pictures for element in elements.values())]
        plate, *sources = Sources(self._backbone, self._settings, self._cache).invert(
            [np.stack(each) if each else self._paste for each in own], on_progress
        )
        inserts = [
            self._insert(name, element, source)
            for (name, element), source in zip(elements.items(), sources, strict=True)
        ]
        return Stack(plate, inserts, self._settings.strength.get(PLATE, 1))

    def _insert(self, name: str, clip: ElementClip, source: InvertedSource) -> Insert:
        masks, affine = self._backbone.pool(np.stack(clip.mattes), self._maker.size), None
        if clip.affines:
            # A latent frame may hold several video frames, so pick one matrix per latent frame.
            picks = np.linspace(0, len(clip.affines) - 1, len(masks.soft)).round().astype(int)
            affine = torch.tensor(np.stack(clip.affines)[picks]).float().to(self._backbone.device)
        settings = self._settings
        strength, offset = settings.strength.get(name, 1), settings.fusion_offset.get(name, 0)
        return Insert(source, masks, strength, offset, affine)

    def _sampled(self, stack: Stack, scene: str, first: Pixels, on_progress: OnProgress) -> Tensor:
        backbone, settings = self._backbone, self._settings
        reference = self._reference(stack, scene) if settings.sampler == "difference" else None
        is_new = reference is not None and not reference.moved
        text = ", ".join(filter(None, (settings.prompt, settings.change)))
        guidance = self._guidance(text, first)
        x = noise = seeded_noise(stack.plate.latents[CLEAN], settings.seed)
        steps = sample(backbone, stack, guidance, settings, noise, reference, self._batch)
        shares = np.linspace(0, 1, settings.steps - settings.skip_steps + 1)[1:]
        # Exhaust the sampler, so that it frees its features before the VAE needs the memory.
        for stepped, done in zip(steps, shares, strict=True):
            x = stepped
            on_progress(done)
        if reference and is_new:
            self._cache.keep_latents(scene, reference.moved)
        return x

    def _reference(self, stack: Stack, scene: str) -> Reference:
        backbone, path = self._backbone, stack.plate.latents
        if self._settings.sources == "layers":
            path = reference_path(backbone, stack, backbone.encode(self._paste))
        guidance = self._guidance(self._settings.prompt, self._paste[0])
        return Reference(path, guidance, self._cache.latents(scene))

    def _first_frame(self) -> Pixels:
        request, paste = self._request, self._clips.paste[0]
        if request.carried is None:
            return self._maker.key(request.key) if self._has_keys else paste
        # With `--change` text, do not correct towards the key. The key lacks that text's effect, so
        # the correction would undo it.
        if self._settings.change:
            return (paste + request.carried).clip(0, 1)
        keyed = self._maker.clips([request.key])
        key = KeyChange(self._maker.key(request.key) - keyed.paste[0], keyed.first_mattes)
        carried = KeyChange(request.carried.astype(np.float32), self._clips.first_mattes)
        return (paste + anchored(carried, key)).clip(0, 1)

    def _guidance(self, text: str, first: Pixels) -> Guidance:
        return Guidance(
            towards=self._backbone.condition(text, first, self._paste[0]),
            away_from=self._backbone.condition(self._settings.negative_prompt, first, None),
        )
