"""Inflates an element's matte into a rounded body that can be lit and can cast shadows."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.linalg import spsolve

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import Box, Size, reframed
from mvoc.engine.pixels.layers import Layers, frame_of, resized

# A matte that covers fewer pixels than this has no body.
_SMALLEST_AREA = 4
_FAINT = 0.01
# A separate blob in the matte is ignored as dirt if it is below this share of the largest blob.
_SMALLEST_PART = 0.02
# The foot is the body's lowest point, ignoring this share of its area, which may be stray pixels.
_BELOW_FOOT = 0.004
# Thickness is solved on a smaller copy of the matte, whose √area is at most this many pixels.
_SOLVED_SIZE = 56
_MOST_SAMPLES = 10_000


@dataclass(frozen=True)
class Body:
    """An element's shape on one frame. Positions and lengths are in the frame's pixels."""

    # `matte` is cropped to `box`. It is solid inside even if the element is translucent.
    matte: Pixels
    box: Box
    frame: Size
    # `size` is the square root of the matte's area.
    size: float
    foot: tuple[float, float]
    opacity: float
    # `tight` is `box` without its margin.
    tight: Box

    def __getstate__(self) -> dict[str, object]:
        """Give another process only the measurements, as the matte may be as large as a frame."""
        own = {name: value for name, value in vars(self).items() if name != "matte"}
        return own | {"_lower_outline": self._lower_outline}

    @classmethod
    def of(cls, alpha: Pixels, within: Box) -> "Body | None":
        found, frame = Box.around(alpha[within.slices] > _FAINT), frame_of(alpha)
        if found is None:
            return None
        everything = found.moved(*within[:2])
        shape, opacity = _shape(alpha[everything.slices].clip(0, 1))
        area, tight = float(shape.sum(dtype=np.float64)), Box.around(shape > 0)
        if tight is None or area < _SMALLEST_AREA:
            return None
        # The margin stops at the frame's border, so the border does not count as the body's edge.
        tight = tight.moved(*everything[:2])
        box = tight.grown(2 + math.ceil(0.3 * math.sqrt(area)))
        box = box.within(frame) or frame
        matte = reframed(shape, everything, box)
        columns, rows = (
            cv2.reduce(matte, x, cv2.REDUCE_SUM, dtype=cv2.CV_64F).ravel() for x in (0, 1)
        )
        x = np.average(np.arange(len(columns)) + 0.5, weights=columns)
        y = np.interp((1 - _BELOW_FOOT) * rows.sum(), np.cumsum(rows), np.arange(len(rows)) + 1)
        return cls(
            matte, box, frame.size, math.sqrt(area), (box.left + x, box.top + y), opacity, tight
        )

    def grid(self, cells: float) -> Size:
        """Return the box's width and height, scaled down so that `size` is at most `cells`."""
        zoom = min(cells / self.size, 1)
        return math.ceil(self.box.size[0] * zoom), math.ceil(self.box.size[1] * zoom)

    @cached_property
    def thickness(self) -> Pixels:
        """Return a low-resolution map of half the body's depth, measured in the frame's pixels."""
        matte = resized(self.matte, self.grid(_SOLVED_SIZE))
        return _inflated(matte) * np.float32(self.box.size[0] / matte.shape[1])

    def waterline(self, x: np.ndarray) -> np.ndarray:
        """Return the row of the body's smoothed lower outline at the columns `x`."""
        return np.asarray(np.interp(x, *self._lower_outline))

    @cached_property
    def _lower_outline(self) -> tuple[np.ndarray, np.ndarray]:
        matte = resized(self.matte, self.grid(_SOLVED_SIZE))
        cell, lowest = self.box.size[0] / matte.shape[1], lowest_rows(matte)
        reach = max(0.05 * self.size / cell, 0.5)
        weight = gaussian_filter1d(matte.max(axis=0), reach) + 1e-6
        rows = gaussian_filter1d(lowest, reach) / weight * self.box.size[1] / len(matte)
        return self.box.left + (np.arange(len(rows)) + 0.5) * cell, self.box.top + rows

    def stance(self) -> float:
        """Return the slope of the line that the body stands on, such as through a car's wheels."""
        matte = resized(self.matte, self.grid(_SOLVED_SIZE))
        lowest = lowest_rows(matte)
        weight = matte.sum(axis=0)
        x = np.arange(len(lowest)) - np.average(np.arange(len(lowest)), weights=weight)
        # Rest a line of each slope against the underside. Favour the slopes whose line passes
        # closest under the body's centroid.
        slopes = np.linspace(-1, 1, 81)[:, None]
        room = np.where(weight > 0.5, lowest - slopes * x, -np.inf).max(axis=1, initial=0)
        likely = np.exp((room.min() - room) / (0.01 * math.sqrt(weight.sum())))
        return float(np.average(slopes[:, 0], weights=likely))


def body_of(layers: Layers, name: str) -> Body | None:
    return layers.memo.get(
        ("body", name), None, lambda: Body.of(layers.silhouette(name), layers.box(name))
    )


def _shape(alpha: Pixels) -> tuple[Pixels, float]:
    """Return the matte without dirt and with a solid core, and the core's original opacity."""
    kept = alpha > _FAINT
    count, parts = cv2.connectedComponents(kept.view(np.uint8))
    if count > 2:
        areas = np.bincount(parts.ravel(), alpha.ravel())
        areas[0] = 0
        kept = (areas >= _SMALLEST_PART * areas.max())[parts]
    values = alpha[kept]
    opacity = float(np.quantile(values[:: len(values) // _MOST_SAMPLES + 1], 0.9))
    return np.minimum(alpha * kept / np.float32(0.93 * opacity), 1), opacity


def lowest_rows(matte: Pixels) -> Pixels:
    """Return the lowest row that the matte reaches in each column, or 0 in an empty column."""
    return np.asarray(np.maximum.accumulate(matte[::-1], axis=0).sum(axis=0))


def _inflated(matte: Pixels) -> Pixels:
    """Return the half-depth √(2h), where ∇²h = −1 inside the matte. This makes limbs round."""
    inside = matte > 0.01
    index = np.full(matte.shape, -1)
    index[inside] = np.arange(inside.sum())
    neighbours = np.full(matte.shape, 4.0)
    neighbours[[0, -1]] -= 1
    neighbours[:, [0, -1]] -= 1
    # Partial alpha lowers the height gradually, so the shape does not jump as the matte moves.
    diagonal = neighbours[inside] + 4 * (1 - matte[inside]) / matte[inside] + 1 / matte.size
    pairs = np.hstack(
        [[index[:, 1:].ravel(), index[:, :-1].ravel()], [index[1:].ravel(), index[:-1].ravel()]]
    )
    one, other = pairs[:, pairs.min(axis=0) >= 0]
    links = sparse.coo_matrix((np.ones(len(one)), (one, other)), shape=(len(diagonal),) * 2)
    height = np.zeros(matte.shape, np.float32)
    if len(diagonal):
        system = (sparse.diags(diagonal) - links - links.T).tocsc()
        height[inside] = spsolve(system, np.ones(len(diagonal)))
    return np.asarray(np.sqrt(2 * np.maximum(height, 0)))
