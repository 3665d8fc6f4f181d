"""Inverts clips (finds the noisy latents that lead to them). Equal clips share a cached result."""

from collections.abc import Callable

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.shot.settings import Settings
from mvoc.engine.methods.diffusion.backbones.backbone import Backbone, digest
from mvoc.engine.methods.diffusion.sampling.inversion import inversion_path, invert
from mvoc.engine.methods.diffusion.sampling.latent_cache import LatentCache
from mvoc.engine.methods.diffusion.sampling.layers import InvertedSource


class Sources:
    def __init__(self, backbone: Backbone, settings: Settings, cache: LatentCache) -> None:
        self._backbone, self._settings, self._cache = backbone, settings, cache
        self._path = inversion_path(backbone, settings)

    def invert(self, clips: list[Pixels], on_progress: OnProgress) -> list[InvertedSource]:
        settings = self._settings
        inputs = self._path, settings.steps, settings.source_prompt, settings.preset
        by_identity = {id(clip): clip for clip in clips}
        keys = {name: digest("inversion", inputs, clip) for name, clip in by_identity.items()}
        distinct = {key: by_identity[name] for name, key in keys.items()}
        ticks = iter(np.linspace(0, 1, len(distinct) * (len(self._path) - 1) + 1)[1:])
        sources = {
            key: self._source(key, clip, lambda: on_progress(next(ticks)))
            for key, clip in distinct.items()
        }
        return [sources[keys[id(clip)]] for clip in clips]

    def _source(self, key: str, clip: Pixels, tick: Callable[[], None]) -> InvertedSource:
        backbone, text = self._backbone, self._settings.source_prompt
        latents = self._cache.latents(key)
        if not latents:
            condition = backbone.inversion_condition(text, clip[0])
            latents = invert(backbone, backbone.encode(clip), condition, self._settings, tick)
            self._cache.keep_latents(key, latents)
        return InvertedSource(latents, backbone.condition(text, clip[0], clip[0]))
