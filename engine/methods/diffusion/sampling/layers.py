"""The plate and the elements as the sampler sees them, and how to composite their grids.

A grid is a (channel, frame, height, width) tensor: a latent, or features from inside the model.
A layer's source is the clip that guides it: the paste, or the layer's own footage.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from torch import Tensor
from torch.nn import functional

from mvoc.engine.methods.diffusion.backbones.backbone import Condition, Masks, NoiseLevel

MaskKind = Literal["soft", "hard"]


@dataclass(frozen=True, eq=False)
class InvertedSource:
    """A source after inversion (sampling run backwards), which gives a latent per noise level."""

    latents: dict[NoiseLevel, Tensor]
    condition: Condition


@dataclass(frozen=True)
class Insert:
    """One element: its source, its matte, and how strongly the source guides the sampling."""

    source: InvertedSource
    masks: Masks
    strength: float = 1
    # Fusion mixes the source's latent into the sample. It uses the latent of the step that is
    # `fusion_offset` after `settings.fusion_start`, so a higher offset gives a less noisy latent.
    fusion_offset: int = 0
    # `affine` holds a 2×3 matrix for each frame, which maps comp coordinates to source coordinates,
    # both from -1 to 1. It is None if the source is already in place.
    affine: Tensor | None = None

    def placed(self, grid: Tensor, like: Tensor) -> Tensor:
        """Return the source's `grid`. If there is an `affine`, warp it to the size of `like`."""
        grid = grid.to(like.device)
        if self.affine is None:
            return grid
        frames = grid.transpose(0, 1).float()
        size = [*frames.shape[:2], *like.shape[2:]]
        points = functional.affine_grid(self.affine, size, align_corners=False)
        # Take the nearest value. Interpolation would smooth away noise that the model expects.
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
        """Return whether all layers share one source, unwarped, as when the source is the paste."""
        return all(each.source is self.plate and each.affine is None for each in self.inserts)

    def chain_weights(self) -> dict[int, float]:
        """Return {i: weight} for the prediction that is guided by only the lowest i layers.

        The weight is layer i's strength minus the next layer's. Zero weights are left out.
        """
        strengths = [1, self.plate_strength, *(insert.strength for insert in self.inserts), 0]
        weights = (strengths[depth] - strengths[depth + 1] for depth in range(len(strengths) - 1))
        return {depth: weight for depth, weight in enumerate(weights) if weight}


def lay_over(
    base: Tensor, inserts: Sequence[Insert], grids: list[Tensor], mask: MaskKind
) -> Tensor:
    """Composite each element's grid over `base` through its matte. Modify and return `base`."""
    for insert, grid in zip(inserts, grids, strict=True):
        cover = getattr(insert.masks, mask)[None]
        cover = functional.interpolate(cover, base.shape[2:], mode="nearest").to(base.dtype)
        # Where both grids are equal, `lerp_` adds no rounding error, unlike a weighted sum.
        base.lerp_(insert.placed(grid, base), cover)
    return base


def blend(base: Tensor, inserts: Sequence[Insert], grids: list[Tensor], mask: MaskKind) -> Tensor:
    return lay_over(base.clone(), inserts, grids, mask)
