"""Inversion: runs the solver backwards, from a clip to the noise that would generate that clip."""

from collections.abc import Callable
from itertools import pairwise

from torch import Tensor

from mvoc.bridge.shot.settings import Settings
from mvoc.engine.methods.diffusion.backbones.backbone import CLEAN, Backbone, Condition, NoiseLevel


def inversion_path(backbone: Backbone, settings: Settings) -> list[NoiseLevel]:
    """Return the noise levels that inversion visits, rising from CLEAN to where sampling starts."""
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
    """Return the latent at each noise level that sampling uses. Call `tick` after each step."""
    wanted = backbone.levels(settings.steps)
    latents, x = {CLEAN: clean}, clean
    for start, end in pairwise(inversion_path(backbone, settings)):
        prediction = backbone.predict(x[None], end, [condition])[0]
        x = backbone.move(x, prediction, start, end).contiguous()
        if end in wanted:
            latents[end] = x
        tick()
    return latents
