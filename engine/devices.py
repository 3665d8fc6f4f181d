"""Where a model runs, and how it makes do with less memory."""

from enum import IntEnum
from typing import NamedTuple

import torch

from mvoc.bridge.base.errors import MvocError

# With fewer pixels than this for each of its multiprocessors, a card waits for Python.
_BUSY_PIXELS = 12_000
_BATCHES = (4, 2, 1)
# CUDA itself and the gaps between tensors take the rest.
_USABLE_SHARE = 0.9


class OffloadLevel(IntEnum):
    NONE = 0
    # The text and image encoders wait in main memory. They run a few times, so this costs little.
    ENCODERS = 1
    # So do recorded features, which cross the bus on every step. The VAE is offloaded or tiled.
    OFFLOAD = 2
    # So do the main network's layers; it works in slices, and the VAE in tiles.
    SLICE = 3


class Hardware(NamedTuple):
    device: str
    dtype: torch.dtype
    offload: OffloadLevel = OffloadLevel.NONE
    compiles: bool = False

    def park(self, features: torch.Tensor) -> torch.Tensor:
        """A copy of features that will be needed later, where there is room for it."""
        return features.to(
            "cpu" if self.offload >= OffloadLevel.OFFLOAD else self.device, copy=True
        )


class Footprint(NamedTuple):
    """What one window asks of a card, in bytes; and its pixels, over all its frames."""

    model: int
    encoders: int
    work: int
    pixels: int


class Card(NamedTuple):
    memory: float
    multiprocessors: int

    @classmethod
    def of(cls, device: str) -> "Card | None":
        if device != "cuda":
            return None
        card, share = (
            torch.cuda.get_device_properties(),
            torch.cuda.get_per_process_memory_fraction(),
        )
        return cls(card.total_memory * min(share, _USABLE_SHARE), card.multi_processor_count)

    def offload(self, asked: Footprint) -> OffloadLevel:
        needs = {
            OffloadLevel.NONE: asked.model + asked.encoders + asked.work,
            OffloadLevel.ENCODERS: asked.model + asked.work,
            OffloadLevel.OFFLOAD: asked.model + asked.work / 2,
        }
        return next(
            (each for each, need in needs.items() if need <= self.memory), OffloadLevel.SLICE
        )

    def batch(self, asked: Footprint) -> int:
        """As many passes at once as keep it busy, and as fit."""
        room = (self.memory - asked.model - asked.encoders) / asked.work
        most = max(min(room, _BUSY_PIXELS * self.multiprocessors / asked.pixels), 1)
        return next(size for size in _BATCHES if size <= most)


def choose_hardware(asked: str, half: torch.dtype = torch.float16) -> Hardware:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    device = next(name for name in present if present[name]) if asked == "auto" else asked
    if not present[device]:
        raise MvocError(
            f"--device {device}: torch {torch.__version__} finds no such device. "
            "Install a build of torch for it, or use --device cpu."
        )
    return Hardware(device, torch.float32 if device == "cpu" else half)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA has an exception of its own for this."""
    signs = ("out of memory", "can't allocate memory")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)
