"""The inverted plate and elements that the sampler works on, and the paper's blend of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from torch import Tensor
from torch.nn import functional

from mvoc.engine.methods.diffusion.backbones.backbone import Condition, Masks, NoiseLevel

Mask = Literal["soft", "hard"]


@dataclass(frozen=True, eq=False)
class InvertedSource:
    """An inverted clip. Layers with the same source share its passes through the model."""

    latents: dict[NoiseLevel, Tensor]
    condition: Condition


@dataclass(frozen=True)
class Insert:
    """An element's source, its place in the comp, and how strongly it guides the sampling."""

    source: InvertedSource
    masks: Masks
    strength: float = 1
    fusion_offset: int = 0
    # `affine` is the paper's T (Eq. 13): for each frame, a 2×3 map from comp to source coordinates,
    # both from -1 to 1. It is None if the source is already in place.
    affine: Tensor | None = None

    def placed(self, grid: Tensor, like: Tensor) -> Tensor:
        """Warp one of the source's grids onto the comp's grid `like`."""
        grid = grid.to(like.device)
        if self.affine is None:
            return grid
        frames = grid.transpose(0, 1).float()
        size = [*frames.shape[:2], *like.shape[2:]]
        points = functional.affine_grid(self.affine, size, align_corners=False)
        # Interpolating would average noise away, and leave a latent cleaner than its level.
        warped = functional.grid_sample(frames, points, mode="nearest", align_corners=False)
        return warped.transpose(0, 1).to(grid.dtype)


@dataclass(frozen=True)
class Stack:
    """The plate and the elements over it, back to front."""

    plate: InvertedSource
    inserts: Sequence[Insert]
    plate_strength: float = 1

    @property
    def is_flat(self) -> bool:
        """Return whether every element uses the plate's source, without a transform."""
        return all(each.source is self.plate and each.affine is None for each in self.inserts)

    def chain_weights(self) -> dict[int, float]:
        """Return the non-zero weights of Eq. 12 and 15, by the number of layers injected."""
        strengths = [1, self.plate_strength, *(insert.strength for insert in self.inserts), 0]
        weights = (strengths[depth] - strengths[depth + 1] for depth in range(len(strengths) - 1))
        return {depth: weight for depth, weight in enumerate(weights) if weight}


def lay_over(
    base: Tensor, inserts: Sequence[Insert], grids: Sequence[Tensor], mask: Mask
) -> Tensor:
    """Lay each element's grid over `base`, in place. Equal values stay bit for bit the same."""
    for insert, grid in zip(inserts, grids, strict=True):
        cover = getattr(insert.masks, mask)[None]
        cover = functional.interpolate(cover, base.shape[2:], mode="nearest").to(base.dtype)
        base.lerp_(insert.placed(grid, base), cover)
    return base


def blend(base: Tensor, inserts: Sequence[Insert], grids: Sequence[Tensor], mask: Mask) -> Tensor:
    return lay_over(base.clone(), inserts, grids, mask)
