"""A backbone with inverted layers, for tests that go below the engine."""

from dataclasses import replace

import numpy as np
import torch

from mvoc.bridge.models.locate import locate_model
from mvoc.bridge.shot.settings import resolve
from mvoc.engine.devices import Hardware
from mvoc.engine.methods.diffusion.backbones.backbone import Take
from mvoc.engine.methods.diffusion.backbones.parts import embed_texts, load_parts
from mvoc.engine.methods.diffusion.sampling.guidance import Guidance
from mvoc.engine.methods.diffusion.sampling.injection import Injection
from mvoc.engine.methods.diffusion.sampling.inversion import invert, seeded_noise
from mvoc.engine.methods.diffusion.sampling.layers import Insert, InvertedSource, Stack
from mvoc.engine.methods.diffusion.sampling.sampler import (
    Reference,
    reference_path,
    sample,
)
from mvoc.engine.methods.diffusion.windows.installed import FAMILIES

SETTINGS = resolve(
    {"model": "any", "steps": 2, "feature_ratio": 0.5, "guidance": 3, "inversion_steps": 2}
)
FEATURE_STEP, ATTENTION_STEP = 0, 1
CPU = Hardware("cpu", torch.float32)


class ModelScene:
    """A plate and three overlapping elements, each from a source of its own."""

    def __init__(self, folder, hardware):
        model = locate_model(str(folder))
        self.family, frames = FAMILIES[model.family], 1 + (model.frame_step or 1)
        texts = embed_texts(self.family, folder, hardware, ["", "a"])
        self.parts = load_parts(self.family, folder, hardware)
        self.backbone = backbone = self.family.backbone(self.parts, Take(frames, 8, texts))
        width, height = 6 * backbone.cell, 4 * backbone.cell
        self.clips = np.random.default_rng(0).random((4, frames, height, width, 3), np.float32)
        plate, *sources = (self.source(clip) for clip in self.clips)
        mattes = np.zeros((3, frames, 32, 48), np.float32)
        for index, matte in enumerate(mattes):
            matte[:, :20, index * 8 : index * 8 + 20] = 1
        masks = [backbone.pool(matte, (width, height)) for matte in mattes]
        self.stack = Stack(plate, [Insert(*pair) for pair in zip(sources, masks, strict=True)])
        first = self.clips[0, 0]
        self.guidance = Guidance(
            backbone.condition("a", first, first), backbone.condition("", first, None)
        )
        self.x = seeded_noise(backbone.encode(self.clips[0]), 0)

    def source(self, clip):
        condition = self.backbone.condition("", clip[0], clip[0])
        return InvertedSource(
            invert(self.backbone, self.backbone.encode(clip), condition, SETTINGS), condition
        )

    def predict(self, step, stack, **settings):
        """Return the prediction, and the number of model passes that it took."""
        levels = [self.backbone.levels(2)[step]] * len(stack.inserts)
        before, chosen = self.backbone.passes, SETTINGS.replace(**settings)
        injection = Injection(self.backbone, stack, chosen, step, levels)
        return injection.predict([(self.x, self.guidance)])[0], self.backbone.passes - before

    def with_strengths(self, plate, *elements):
        inserts = [
            replace(each, strength=w) for each, w in zip(self.stack.inserts, elements, strict=True)
        ]
        return Stack(self.stack.plate, inserts, plate)

    def steps(self, batch=1):
        path = reference_path(self.backbone, self.stack, self.backbone.encode(self.clips[0]))
        unedited = Guidance(self.stack.inserts[0].source.condition, self.guidance.away_from)
        reference = Reference(path, unedited, {})
        return sample(self.backbone, self.stack, self.guidance, SETTINGS, self.x, reference, batch)

    def sampled(self, batch=1):
        *_, x = self.steps(batch)
        return self.backbone.decode(x)
