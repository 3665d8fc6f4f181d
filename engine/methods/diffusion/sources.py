"""Inverts a window's clips: each distinct one once, and none that the cache holds."""

from collections.abc import Callable

import numpy as np

from mvoc.bridge.colour import Pixels
from mvoc.bridge.settings import Settings
from mvoc.engine.methods.diffusion.backbone import Backbone, digest
from mvoc.engine.methods.diffusion.inversion import inversion_path, invert
from mvoc.engine.methods.diffusion.keeper import Keeper
from mvoc.engine.methods.diffusion.layers import Source


class Sources:
    def __init__(self, backbone: Backbone, settings: Settings, keeper: Keeper) -> None:
        self._backbone, self._settings, self._keeper = backbone, settings, keeper
        self._path = inversion_path(backbone, settings)

    def invert(self, clips: list[Pixels], reached: Callable[[float], None]) -> list[Source]:
        settings = self._settings
        recipe = self._path, settings.steps, settings.source_prompt, settings.preset
        by_identity = {id(clip): clip for clip in clips}
        keys = {name: digest("inversion", recipe, clip) for name, clip in by_identity.items()}
        distinct = {key: by_identity[name] for name, key in keys.items()}
        ticks = iter(np.linspace(0, 1, len(distinct) * (len(self._path) - 1) + 1)[1:])
        sources = {
            key: self._source(key, clip, lambda: reached(next(ticks)))
            for key, clip in distinct.items()
        }
        return [sources[keys[id(clip)]] for clip in clips]

    def _source(self, key: str, clip: Pixels, tick: Callable[[], None]) -> Source:
        backbone, text = self._backbone, self._settings.source_prompt
        latents = self._keeper.latents(key)
        if not latents:
            condition = backbone.inversion_condition(text, clip[0])
            latents = invert(backbone, backbone.encode(clip), condition, self._settings, tick)
            self._keeper.keep_latents(key, latents)
        return Source(latents, backbone.condition(text, clip[0], clip[0]))
