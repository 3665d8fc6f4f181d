"""A model on this machine: its family, the hardware that runs it, and its cache."""

import torch
from torch import Tensor

from mvoc.bridge.models.locate import Model
from mvoc.bridge.shot.settings import Device
from mvoc.engine.devices import OffloadLevel, choose_hardware
from mvoc.engine.methods.diffusion.backbones import i2vgen_parts, parts, wan_parts
from mvoc.engine.methods.diffusion.cache import LatentCache
from mvoc.engine.methods.method import Cache

FAMILIES = {"i2vgen": i2vgen_parts.FAMILY, "wan": wan_parts.FAMILY}


class InstalledModel:
    def __init__(self, model: Model, digest: str, device: Device, cache: Cache) -> None:
        self._folder, self.family = model.folder, FAMILIES[model.family]
        self.hardware = choose_hardware(device, self.family.half)
        self.cache = LatentCache(cache, torch.device(self.hardware.device), (digest, self.hardware))

    def embedded(self, texts: list[str]) -> dict[str, Tensor]:
        """Return the texts' embeddings. The text encoder loads only if the cache lacks one."""
        return self.cache.texts(texts, self._embed)

    def _embed(self, texts: list[str]) -> dict[str, Tensor]:
        # The text encoder runs once, so it visits a GPU a layer at a time and needs little room.
        level = OffloadLevel.NONE if self.hardware.device == "cpu" else OffloadLevel.ENCODERS
        hardware = self.hardware._replace(offload=level)
        return parts.embed_texts(self.family, self._folder, hardware, texts)
