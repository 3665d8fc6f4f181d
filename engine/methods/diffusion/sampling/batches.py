"""Runs passes through the model, several at once, and hands features from one to the next."""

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

# Changes a site's grid in place.
FeatureHook = Callable[[InjectionSite, Tensor], None]


class Pass:
    """One latent's way through the model. Its features are kept until their last use."""

    prediction: Tensor

    def __init__(self, x: Tensor, condition: Condition, edit: FeatureHook | None = None) -> None:
        self.x, self.condition, self._edit = x, condition, edit
        self._users = 0
        self._kept: dict[InjectionSite, list[Tensor]] = {}

    def lender(self) -> Callable[[InjectionSite], Tensor]:
        """For one later pass: this one's grid at each site."""
        self._users += 1
        return lambda site: self._kept[site].pop()

    def reader(self) -> FeatureHook:
        """For one later pass, which takes this one's grids in place of its own."""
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
    """A pass may use the features of any before it, in its own batch too."""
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
    # A batch of another size would round differently, and the rounding of passes has to cancel.
    rows = passes + passes[-1:] * (batch - len(passes))

    def reach(site: InjectionSite, features: Tensor) -> None:
        for each, own in zip(passes, features.chunk(batch), strict=False):
            each.reach(site, own, backbone.hardware.park)

    with edited(sites, reach):
        latents = torch.stack([each.x for each in rows])
        predictions = backbone.predict(latents, level, [each.condition for each in rows])
    for each, prediction in zip(passes, predictions, strict=False):
        each.prediction = prediction
