"""What inversion, injection and sampling ask of a video model.

Pictures are display-encoded floats from 0 to 1, as (frame, height, width, channel). Latents and
injected features are grids, (channel, frame, height, width). Masks are (frame, height, width).
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.devices import Hardware
from mvoc.engine.methods.diffusion.backbones.resize import Resize, in_floats

T = TypeVar("T")

# How noisy a latent is, in the model's own unit. Higher is noisier.
NoiseLevel = int
CLEAN: NoiseLevel = -1

# All that a model is told besides the latent and its level. Only its backbone looks inside.
Condition = dict[str, Tensor]

AttentionKind = Literal["spatial", "temporal"]

# The authors' threshold, 10 of 255, placed between code values so that floats agree with it.
_HARD_MASK_FROM = 10.5 / 255


class Take(NamedTuple):
    """What a backbone is told about the clips to come."""

    frames: int
    fps: int
    resize: Resize = in_floats


class Masks(NamedTuple):
    """An element's matte at the size of the latent."""

    soft: Tensor
    hard: Tensor

    @classmethod
    def of(cls, soft: Tensor) -> "Masks":
        return cls(soft, (soft > _HARD_MASK_FROM).float())


@dataclass(frozen=True, eq=False)
class InjectionSite:
    """A module whose output, queries or keys, is injected."""

    module: Any
    kinds: tuple[AttentionKind, ...]
    mask: Literal["soft", "hard"]
    # Where its block lies among those with sites, between 0 and 1.
    depth: float
    # A view of one pass's output as a grid, given the latent that went into the model.
    as_grid: Callable[[Tensor, Tensor], Tensor]


class Backbone(Protocol):
    hardware: Hardware
    device: torch.device
    sites: list[InjectionSite]
    # A picture's sides must be multiples of this.
    cell: int
    # Predictions made so far.
    passes: int

    def levels(self, steps: int) -> list[NoiseLevel]:
        """The level that each sampling step starts from, and then CLEAN."""

    def move(self, x: Tensor, prediction: Tensor, start: NoiseLevel, end: NoiseLevel) -> Tensor:
        """One solver step, in either direction."""

    def signal(self, level: NoiseLevel) -> float:
        """The factor on the clean latent within a latent of this level."""

    def encode(self, pictures: Pixels) -> Tensor: ...

    def decode(self, latent: Tensor) -> Pixels: ...

    def pool(self, mattes: Pixels, size: tuple[int, int]) -> Masks:
        """Mattes of any size, as masks for pictures of `size`."""

    def condition(self, text: str, first: Pixels, scene: Pixels | None) -> Condition:
        """For a clip that starts on `first` and is about `scene`; None leaves the scene open."""

    def inversion_condition(self, text: str, first: Pixels) -> Condition: ...

    def predict(self, x: Tensor, level: NoiseLevel, conditions: Sequence[Condition]) -> Tensor:
        """For a batch of latents, each with its condition."""


def digest(*things: object) -> str:
    """Of arrays by their content, and of anything else by its `repr`."""
    hashed = hashlib.sha256()
    for each in things:
        if isinstance(each, np.ndarray):
            hashed.update(np.ascontiguousarray(each).data)
        hashed.update(
            repr((each.shape, each.dtype) if isinstance(each, np.ndarray) else each).encode()
        )
    return hashed.hexdigest()


def joined(conditions: Sequence[Condition], dtype: torch.dtype) -> Condition:
    """As one batch."""
    return {
        name: torch.cat([each[name] for each in conditions]).to(dtype) for name in conditions[0]
    }


class Once:
    """Equal arguments get the very same result, so that its users can tell that they are equal."""

    def __init__(self) -> None:
        self._results: dict[str, Any] = {}

    def __call__(self, make: Callable[..., T], *arguments: object) -> T:
        key = digest(make.__name__, *arguments)
        if key not in self._results:
            self._results[key] = make(*arguments)
        result: T = self._results[key]
        return result
