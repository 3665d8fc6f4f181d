"""Caches a model's latents and decoded pictures, each under a digest of all of its inputs."""

from collections.abc import Callable
from importlib.metadata import version

import numpy as np
import torch
from torch import Tensor

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.diffusion.backbones.backbone import NoiseLevel, digest
from mvoc.engine.methods.method import Cache


class LatentCache:
    """Wraps `cache`, and adds `setup` (such as the model and hardware) to every cache key."""

    def __init__(self, cache: Cache, device: torch.device, setup: object) -> None:
        libraries = [version(name) for name in ("mvoc", "torch", "diffusers", "transformers")]
        self._cache, self._device, self._salt = cache, device, digest(setup, libraries)

    def latents(self, key: str) -> dict[NoiseLevel, Tensor]:
        stored = self._cache.get(digest(self._salt, key)) or {}
        return {int(level): torch.tensor(x, device=self._device) for level, x in stored.items()}

    def keep_latents(self, key: str, latents: dict[NoiseLevel, Tensor]) -> None:
        arrays = {str(level): x.cpu().contiguous().numpy() for level, x in latents.items()}
        self._put_if_finite(key, arrays)

    def pictures(self, key: str, make: Callable[[], Pixels]) -> Pixels:
        if stored := self._cache.get(digest(self._salt, key)):
            return stored["pictures"]
        pictures = make()
        self._put_if_finite(key, {"pictures": pictures})
        return pictures

    def _put_if_finite(self, key: str, arrays: dict[str, np.ndarray]) -> None:
        if all(np.isfinite(each).all() for each in arrays.values()):
            self._cache.put(digest(self._salt, key), arrays)
