"""Chooses the device on which a model runs, and describes it."""

import shutil
from enum import IntEnum
from typing import NamedTuple

import torch

from mvoc.bridge.base.errors import MvocError

TORCH_VERSION = str(torch.__version__)
# Only this share of GPU memory is usable, since CUDA itself and fragmentation need some.
_USABLE_SHARE = 0.9


class OffloadLevel(IntEnum):
    NONE = 0
    # An encoder of text or images stays in main memory. It runs rarely, so this costs little.
    ENCODERS = 1
    # Features saved from one model pass for another stay in main memory too, and are copied to
    # the GPU at each step.
    OFFLOAD = 2
    # The main network's layers are offloaded too. The network runs in slices.
    SLICE = 3


class Hardware(NamedTuple):
    device: str
    dtype: torch.dtype
    offload: OffloadLevel = OffloadLevel.NONE
    compiles: bool = False

    @property
    def in_float32(self) -> "Hardware":
        return self._replace(dtype=torch.float32)

    def park(self, features: torch.Tensor) -> torch.Tensor:
        """Copy `features` for later use. At level `OFFLOAD` or above, copy them to main memory."""
        device = "cpu" if self.offload >= OffloadLevel.OFFLOAD else self.device
        return features.to(device, copy=True)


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


def gpu_names() -> list[str]:
    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    names = [f"{card.name} ({card.total_memory / 2**30:.0f} GB)" for card in cards]
    return [*names, "Apple's MPS"] if torch.backends.mps.is_available() else names


def has_idle_card() -> bool:
    """Return whether there is an NVIDIA driver that torch cannot use, as with PyPI's on Windows."""
    return not torch.cuda.is_available() and shutil.which("nvidia-smi") is not None


def is_out_of_memory(error: RuntimeError) -> bool:
    # Only CUDA has an exception class for this, so check the message too.
    signs = ("out of memory", "can't allocate memory")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)
