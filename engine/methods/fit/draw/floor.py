"""Draws shadows and reflections, and combines them into the `shadow` and `light` passes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Look
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.draw.backdrop import Backdrop
from mvoc.engine.methods.fit.draw.brush import Brush, Stroke
from mvoc.engine.methods.fit.scene.view import Stance
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.boxes import Box, reframed
from mvoc.engine.pixels.filters import ramp
from mvoc.engine.pixels.layers import three_channels
from mvoc.engine.pixels.memo import Memo

_CHANNELS = {"sun": 3, "sky": 3, "hidden": 3, "mirror": 1, "light": 3}


class Figure(NamedTuple):
    """An element on one frame. `rgba` holds its relit pixels, cropped to the body's box."""

    body: Body
    stance: Stance
    rgba: Pixels


@dataclass(frozen=True)
class Floor:
    """Effects on the plate within `box`. `sun` and `sky` are the shares of light that are lost."""

    box: Box
    sun: Pixels
    sky: Pixels
    # A reflection has the alpha `mirror`, blocks the share `hidden` of the floor, and adds `light`.
    hidden: Pixels
    mirror: Pixels
    light: Pixels

    @classmethod
    def bare(cls, box: Box) -> "Floor":
        return cls(box, *(np.zeros((*box.size[::-1], n), np.float32) for n in _CHANNELS.values()))

    @property
    def shadow(self) -> Pixels:
        clear, *others = (_clear(x) for x in (self.sun, self.sky, self.hidden))
        for each in others:
            clear *= each
        return clear

    def within(self, box: Box) -> "Floor":
        planes = (getattr(self, part) for part in _CHANNELS)
        if box.within(self.box) == box:
            return Floor(box, *(each[box.relative_to(self.box).slices] for each in planes))
        return Floor(box, *(reframed(each, self.box, box) for each in planes))

    def under(self, other: "Floor") -> "Floor":
        """Put `other` over this floor. Where sun shadows cross, the darker shadow is kept."""
        box = self.box.joined(other.box)
        low, top = self.within(box), other.within(box)
        behind = 1 - top.mirror
        through = three_channels(behind)
        return Floor(
            box,
            sun=np.maximum(low.sun, top.sun),
            sky=low.sky + top.sky - low.sky * top.sky,
            hidden=top.hidden + low.hidden * through,
            mirror=top.mirror + low.mirror * behind,
            light=top.light + low.light * through,
        )


def _clear(lost: Pixels) -> Pixels:
    clear = 1 - lost
    return np.asarray(np.clip(clear, 0, 1, out=clear))


def together(floors: list[Floor]) -> Iterator[Floor]:
    """Yield each floor, then their merged overlap, which the caller must write over the others."""
    yield from floors
    meetings = [box for a, b in combinations(floors, 2) if (box := a.box.within(b.box))]
    if meetings:
        box = reduce(Box.joined, meetings)
        yield reduce(Floor.under, (floor.within(box) for floor in floors))


def floor_of(figure: Figure, look: Look, backdrop: Backdrop) -> Floor | None:
    """Draw one look's shadows and reflection, if it has any."""
    brush = Brush(figure.body, figure.stance, look, backdrop, Memo())
    return laid_down(brush.strokes(figure.rgba, None))


def laid_down(drawn: Iterable[Stroke]) -> Floor | None:
    strokes = [(part, patch, amount) for part, patch, amount in drawn if patch and np.any(amount)]
    if not strokes:
        return None
    floor = Floor.bare(reduce(Box.joined, (patch.box for _, patch, _ in strokes)))
    for part, patch, amount in strokes:
        plane = getattr(floor, part)[patch.box.relative_to(floor.box).slices]
        plane += _scaled(patch.pixels, np.broadcast_to(amount, plane.shape[2]))
    if boxes := [patch.box for part, patch, _ in strokes if part == "sky"]:
        sky = floor.sky[reduce(Box.joined, boxes).relative_to(floor.box).slices]
        sky *= ramp(sky, *priors.FAINT_SKY)
    return floor


def _scaled(pixels: Pixels, amounts: np.ndarray) -> Pixels:
    """Multiply by a gain per channel. OpenCV is several times faster at this than numpy."""
    amounts = amounts.astype(np.float32)
    if pixels.shape[2] == 1:
        scaled = cv2.merge([pixels * each for each in amounts])
    else:
        scaled = cv2.transform(pixels, np.diag(amounts))
    return np.asarray(scaled, np.float32).reshape(*pixels.shape[:2], -1)
