"""An editor's transform, crop and opacity on a clip, in the editor's own units.

A timeline stores no resolution, so the plate's is used. The *picture* is the footage after it is
scaled to that resolution. Crop, flip, zoom, rotation and move are then applied in that order.
"""

from typing import Literal

from pydantic import Field

from mvoc.bridge.base.value import Value
from mvoc.bridge.shot.placement import sample

ScaleMode = Literal["fit", "fill", "stretch", "centre"]
# Pan, tilt, the anchor and the crops are shares of the picture; y is up, and the anchor is counted
# from the centre. Rotation is in degrees anticlockwise.
Quantity = Literal[
    "zoom_x", "zoom_y", "pan", "tilt", "rotate", "anchor_x", "anchor_y", "flip_x", "flip_y",
    "crop_left", "crop_right", "crop_top", "crop_bottom", "opacity",
]  # fmt: skip
CROPS: tuple[Quantity, ...] = ("crop_left", "crop_right", "crop_top", "crop_bottom")


class ClipTransform(Value):
    # How the footage is scaled to the plate's size. It is None for a nested timeline or a fade.
    fit: ScaleMode | None = None
    # Values by shot frame. A quantity that stays at its default is left out.
    curves: dict[Quantity, dict[int, float]] = Field(default_factory=dict)

    def at(self, quantity: Quantity, frame: float) -> float:
        return sample(self.curves.get(quantity, {}), frame, default_value(quantity))


def default_value(quantity: Quantity) -> float:
    return 1 if quantity in ("zoom_x", "zoom_y", "opacity") else 0
