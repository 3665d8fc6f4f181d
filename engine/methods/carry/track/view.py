"""A small picture of an element or a holdout on one frame, for tracking."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.lookup import centres, onto_picture, sampled, scaled_size
from mvoc.engine.methods.carry.parts import Stand
from mvoc.engine.methods.carry.ratios import grey
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.boxes import Box, reframed
from mvoc.engine.pixels.layers import Matrix, frame_of, resized, size_of

# A surface is scaled so that its size, √area, lies between these numbers of pixels.
_SIZES = 64, 96
_LONGEST_SIDE = 512
# A view has this margin round the surface, in units of the surface's size.
_MARGIN = 0.3
# A view is exposed to this mean level, so that dark and bright surfaces track alike, and flicker
# does not count as a mismatch. It is never brightened by more than _MOST_GAIN, which shows grain.
_LEVEL, _MOST_GAIN = 0.2, 8


@dataclass(frozen=True)
class SurfaceView:
    # The picture covers `box`. It is premultiplied RGBA, and holds the square root of linear light.
    picture: Pixels
    box: Box
    centre: tuple[float, float]
    stand: Stand
    # These say whether the frame's border has spoilt the stand's x, y and size.
    is_cut: tuple[bool, bool, bool]

    @classmethod
    def of(cls, rgba: Pixels, body: Body) -> "SurfaceView":
        box = body.tight.grown(2 + math.ceil(_MARGIN * body.size))
        zoom = min(np.clip(body.size, *_SIZES) / body.size, _LONGEST_SIDE / max(box.size))
        small = resized(reframed(rgba, frame_of(rgba), box), scaled_size(box.size, zoom))
        rgb, alpha = np.maximum(small[..., :3], 0), small[..., 3:]
        gain = min(_LEVEL * float(alpha.sum()) / (float(rgb.sum()) / 3 + 1e-9), _MOST_GAIN)
        picture = np.dstack([np.sqrt(np.minimum(rgb * np.float32(gain), alpha) * alpha), alpha])
        row = np.average(np.arange(len(body.matte)) + 0.5, weights=body.matte.sum(axis=1))
        left, top, right, bottom = np.equal(body.tight, frame_of(rgba)).tolist()
        is_cut = left or right, bottom, left or top or right or bottom
        return cls(picture, box, (body.foot[0], body.box.top + float(row)), Stand.of(body), is_cut)

    @property
    def alpha(self) -> Pixels:
        return self.picture[..., 3]

    @property
    def size(self) -> float:
        """The surface's size in the picture's pixels."""
        return self.stand.size * size_of(self.picture)[0] / self.box.size[0]

    @property
    def from_plate(self) -> Matrix:
        return onto_picture(self.picture, self.box)

    @property
    def to_plate(self) -> Matrix:
        return np.asarray(np.linalg.inv(self.from_plate), np.float64)

    @cached_property
    def positions(self) -> Pixels:
        """The place on the plate of each of the picture's pixels."""
        return centres(size_of(self.picture), self.to_plate)

    def at(self, positions: Pixels) -> Pixels:
        return sampled(self.picture, positions, self.from_plate, extend=False)

    def equals(self, other: "SurfaceView") -> bool:
        return self.box == other.box and np.array_equal(self.picture, other.picture)


def to_match(picture: Pixels) -> Pixels:
    """Return a grey copy of a view's picture in which both the outline and the texture show."""
    return grey(picture, (0.25, 0.25, 0.25, 0.25))
