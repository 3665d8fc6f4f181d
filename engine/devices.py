"""Chooses the device on which a model runs, and how much to offload to fit the GPU's memory."""

from enum import IntEnum
from typing import NamedTuple

import torch

from mvoc.bridge.base.errors import MvocError

# A batch needs this many pixels per multiprocessor, or the GPU sits idle waiting for Python.
_BUSY_PIXELS = 12_000
_BATCHES = (4, 2, 1)
# Only this share of GPU memory is usable, since CUDA itself and fragmentation need some.
_USABLE_SHARE = 0.9


class OffloadLevel(IntEnum):
    NONE = 0
    # The text and image encoders stay in main memory. They run rarely, so this costs little.
    ENCODERS = 1
    # Features saved from one model pass for another stay in main memory too, and are copied to
    # the GPU at each step. The VAE is offloaded, or runs in tiles.
    OFFLOAD = 2
    # The main network's layers are offloaded too. The network runs in slices, the VAE in tiles.
    SLICE = 3


class Hardware(NamedTuple):
    device: str
    dtype: torch.dtype
    offload: OffloadLevel = OffloadLevel.NONE
    compiles: bool = False

    def park(self, features: torch.Tensor) -> torch.Tensor:
        """Copy `features` for later use. At level `OFFLOAD` or above, copy them to main memory."""
        device = "cpu" if self.offload >= OffloadLevel.OFFLOAD else self.device
        return features.to(device, copy=True)


class Footprint(NamedTuple):
    """GPU bytes for the weights (`model`, `encoders`) and for one pass (`work`) over `pixels`."""

    model: int
    encoders: int
    work: int
    pixels: int


class Gpu(NamedTuple):
    memory: float
    multiprocessors: int

    @classmethod
    def of(cls, device: str) -> "Gpu | None":
        if device != "cuda":
            return None
        card = torch.cuda.get_device_properties()
        share = min(torch.cuda.get_per_process_memory_fraction(), _USABLE_SHARE)
        return cls(card.total_memory * share, card.multi_processor_count)

    def offload(self, footprint: Footprint) -> OffloadLevel:
        bytes_needed = {
            OffloadLevel.NONE: footprint.model + footprint.encoders + footprint.work,
            OffloadLevel.ENCODERS: footprint.model + footprint.work,
            OffloadLevel.OFFLOAD: footprint.model + footprint.work / 2,
        }
        fitting = (level for level, need in bytes_needed.items() if need <= self.memory)
        return next(fitting, OffloadLevel.SLICE)

    def batch(self, footprint: Footprint) -> int:
        """Return how many model passes to batch: enough to keep the GPU busy, if they fit."""
        room = (self.memory - footprint.model - footprint.encoders) / footprint.work
        most = max(min(room, _BUSY_PIXELS * self.multiprocessors / footprint.pixels), 1)
        return next(size for size in _BATCHES if size <= most)


def choose_hardware(requested: str, half: torch.dtype = torch.float16) -> Hardware:
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    best = next(name for name in available if available[name])
    device = best if requested == "auto" else requested
    if not available[device]:
        raise MvocError(
            f"--device {device}: torch {torch.__version__} finds no such device. "
            "Install a build of torch for it, or use --device cpu."
        )
    return Hardware(device, torch.float32 if device == "cpu" else half)


def is_out_of_memory(error: RuntimeError) -> bool:
    # Only CUDA has an exception class for this, so check the message too.
    signs = ("out of memory", "can't allocate memory")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)
