"""Inversion: the path of latents from a clip up to the noise that the model would make it from."""

from collections.abc import Callable
from itertools import pairwise

from torch import Tensor

from mvoc.bridge.shot.settings import Settings
from mvoc.engine.methods.diffusion.backbones.backbone import CLEAN, Backbone, Condition, NoiseLevel


def inversion_path(backbone: Backbone, settings: Settings) -> list[NoiseLevel]:
    """From CLEAN upwards. It stops at every sampling level, and goes no higher than the last."""
    wanted = backbone.levels(settings.steps)
    grid = backbone.levels(settings.inversion_steps or settings.steps)
    return sorted(level for level in {*wanted, *grid} if level <= wanted[0])


def invert(
    backbone: Backbone,
    clean: Tensor,
    condition: Condition,
    settings: Settings,
    tick: Callable[[], None] = lambda: None,
) -> dict[NoiseLevel, Tensor]:
    """The latent at each sampling level."""
    wanted = backbone.levels(settings.steps)
    latents, x = {CLEAN: clean}, clean
    for start, end in pairwise(inversion_path(backbone, settings)):
        x = backbone.move(
            x, backbone.predict(x[None], end, [condition])[0], start, end
        ).contiguous()
        if end in wanted:
            latents[end] = x
        tick()
    return latents
