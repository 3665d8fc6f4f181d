"""Runs the model in batches, and passes recorded features from one run to later runs."""

from collections.abc import Callable, Sequence
from itertools import groupby

import torch
from torch import Tensor

from mvoc.engine.methods.diffusion.backbones.backbone import (
    Backbone,
    Condition,
    InjectionSite,
    NoiseLevel,
)
from mvoc.engine.methods.diffusion.backbones.taps import edited

# A feature hook changes a site's grid in place.
FeatureHook = Callable[[InjectionSite, Tensor], None]


class Pass:
    """One run of the model on one latent. Its features are kept until their last use."""

    prediction: Tensor

    def __init__(self, x: Tensor, condition: Condition, edit: FeatureHook | None = None) -> None:
        self.x, self.condition, self._edit = x, condition, edit
        self._users = 0
        self._kept: dict[InjectionSite, list[Tensor]] = {}

    def lender(self) -> Callable[[InjectionSite], Tensor]:
        """Return a function that gives one later pass this pass's grid at each site."""
        self._users += 1
        return lambda site: self._kept[site].pop()

    def reader(self) -> FeatureHook:
        """Return a hook that overwrites one later pass's grids with this pass's grids."""
        lend = self.lender()

        def take(site: InjectionSite, own: Tensor) -> None:
            own.copy_(lend(site))

        return take

    def reach(
        self, site: InjectionSite, features: Tensor, park: Callable[[Tensor], Tensor]
    ) -> None:
        grid = site.as_grid(features, self.x)
        if self._edit:
            self._edit(site, grid)
        if self._users:
            self._kept[site] = [park(grid)] * self._users


def run_passes(
    backbone: Backbone,
    passes: Sequence[Pass],
    level: NoiseLevel,
    sites: Sequence[InjectionSite],
    batch: int,
) -> None:
    """Set each pass's prediction. A pass may read any earlier pass, even in the same batch."""
    for _, alike in groupby(passes, key=lambda each: each.x.shape):
        waiting = list(alike)
        for start in range(0, len(waiting), batch):
            _run(backbone, waiting[start : start + batch], level, sites, batch)


def _run(
    backbone: Backbone,
    passes: list[Pass],
    level: NoiseLevel,
    sites: Sequence[InjectionSite],
    batch: int,
) -> None:
    # Pad the batch: another size would round differently, and rounding must cancel between passes.
    rows = passes + passes[-1:] * (batch - len(passes))

    def reach(site: InjectionSite, features: Tensor) -> None:
        for each, own in zip(passes, features.chunk(batch), strict=False):
            each.reach(site, own, backbone.hardware.park)

    with edited(sites, reach):
        latents = torch.stack([each.x for each in rows])
        predictions = backbone.predict(latents, level, [each.condition for each in rows])
    for each, prediction in zip(passes, predictions, strict=False):
        each.prediction = prediction
