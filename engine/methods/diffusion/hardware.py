"""Where a model runs, and how it makes do with less memory."""

from enum import IntEnum
from typing import NamedTuple

import torch

from mvoc.bridge.errors import MvocError


class Thrift(IntEnum):
    NONE = 0
    # The text and image encoders wait in main memory. They run a few times, so this costs little.
    ENCODERS = 1
    # So do the VAE and recorded features, which cross the bus on every step.
    OFFLOAD = 2
    # So do the main network's layers; it works in slices, and the VAE in tiles.
    SLICE = 3


class Hardware(NamedTuple):
    device: str
    dtype: torch.dtype
    thrift: Thrift = Thrift.NONE


def choose_hardware(asked: str) -> Hardware:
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
    return Hardware(device, torch.float32 if device == "cpu" else torch.float16)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA has an exception of its own for this."""
    signs = ("out of memory", "can't allocate memory")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)
