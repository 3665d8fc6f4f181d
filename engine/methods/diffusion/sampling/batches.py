"""Runs model passes in batches, and lets a pass use the attention features of earlier passes."""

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

# A feature hook edits one model layer's features in place, as (channel, frame, height, width).
FeatureHook = Callable[[InjectionSite, Tensor], None]


class Pass:
    """One model pass on the latent `x`. It keeps its features until later passes have read them."""

    prediction: Tensor

    def __init__(self, x: Tensor, condition: Condition, edit: FeatureHook | None = None) -> None:
        self.x, self.condition, self._edit = x, condition, edit
        self._users = 0
        self._kept: dict[InjectionSite, list[Tensor]] = {}

    def lender(self) -> Callable[[InjectionSite], Tensor]:
        """Register one later pass, and return its function for fetching this pass's features."""
        self._users += 1
        return lambda site: self._kept[site].pop()

    def reader(self) -> FeatureHook:
        """Register one later pass, and return a hook that copies this pass's features into it."""
        lend = self.lender()

        def take(site: InjectionSite, features: Tensor) -> None:
            features.copy_(lend(site))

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
    # Pad to a full batch, since rounding depends on batch size. The sampler subtracts one pass's
    # result from another's, and their rounding errors cancel only if they are the same.
    rows = passes + passes[-1:] * (batch - len(passes))

    def on_features(site: InjectionSite, features: Tensor) -> None:
        for each, chunk in zip(passes, features.chunk(batch), strict=False):
            each.reach(site, chunk, backbone.hardware.park)

    with edited(sites, on_features):
        latents = torch.stack([each.x for each in rows])
        predictions = backbone.predict(latents, level, [each.condition for each in rows])
    for each, prediction in zip(passes, predictions, strict=False):
        each.prediction = prediction
