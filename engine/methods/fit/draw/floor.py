"""Draws shadows and reflections, and combines them into the `shadow` and `light` passes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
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
from mvoc.engine.pixels.boxes import Box, PixelPatch, reframed
from mvoc.engine.pixels.filters import ramp
from mvoc.engine.pixels.layers import three_channels
from mvoc.engine.pixels.memo import Memo


class Figure(NamedTuple):
    """An element on one frame. `rgba` holds its relit pixels, cropped to the body's box."""

    body: Body
    stance: Stance
    rgba: Pixels


class Floor(NamedTuple):
    """One element's effects on the plate. Each lies in a box of its own, or is absent."""

    # These are the shares of the sun's and the sky's light that are lost.
    sun: PixelPatch | None = None
    sky: PixelPatch | None = None
    # A reflection has the alpha `mirror`, blocks the share `hidden` of the floor, and adds `light`.
    hidden: PixelPatch | None = None
    mirror: PixelPatch | None = None
    light: PixelPatch | None = None

    @property
    def box(self) -> Box:
        return _around([patch for patch in self if patch])


def shadow_and_light(floors: Sequence[Floor], box: Box) -> tuple[Pixels, Pixels]:
    """Combine floors, back to front, into the two passes for a box that holds them all."""
    shadow = sunlight(floors, box)
    light, mirrors = np.zeros_like(shadow), [floor for floor in floors if floor.mirror]
    for sky in filter(None, (floor.sky for floor in floors)):
        _part(shadow, box, sky.box)[:] *= _clear(sky.pixels)
    if mirrors:
        area = _around([floor.mirror for floor in mirrors if floor.mirror])
        hidden = np.zeros((*area.size[::-1], 3), np.float32)
        _reflect(mirrors, PixelPatch(area, hidden), PixelPatch(box, light))
        _part(shadow, box, area)[:] *= _clear(hidden)
    return shadow, light


def sunlight(floors: Sequence[Floor], box: Box) -> Pixels:
    """Return the share of the light that sun shadows leave. Where two cross, the darker is kept."""
    left = np.ones((*box.size[::-1], 3), np.float32)
    for sun in filter(None, (floor.sun for floor in floors)):
        np.minimum(part := _part(left, box, sun.box), _clear(sun.pixels), out=part)
    return left


def _reflect(floors: list[Floor], hidden: PixelPatch, light: PixelPatch) -> None:
    """Draw each reflection into `hidden` and `light`, over those before it."""
    for index, floor in enumerate(floors):
        for (box, total), own in ((hidden, floor.hidden), (light, floor.light)):
            if index and floor.mirror:
                _part(total, box, floor.mirror.box)[:] *= three_channels(1 - floor.mirror.pixels)
            if own:
                _part(total, box, own.box)[:] += own.pixels


def _clear(lost: Pixels) -> Pixels:
    clear = 1 - lost
    return np.asarray(np.clip(clear, 0, 1, out=clear))


def _part(pixels: Pixels, whole: Box, box: Box) -> Pixels:
    return pixels[box.relative_to(whole).slices]


def _around(patches: list[PixelPatch]) -> Box:
    return reduce(Box.joined, (patch.box for patch in patches))


def floor_of(figure: Figure, look: Look, backdrop: Backdrop) -> Floor | None:
    """Draw one look's shadows and reflection, if it has any."""
    brush = Brush(figure.body, figure.stance, look, backdrop, Memo())
    return laid_down(brush.strokes(figure.rgba, None))


def laid_down(drawn: Iterable[Stroke]) -> Floor | None:
    strokes = defaultdict[str, list[PixelPatch]](list)
    for part, patch, amount in drawn:
        if patch and np.any(amount):
            amounts = np.broadcast_to(amount, 1 if part == "mirror" else 3)
            strokes[part].append(PixelPatch(patch.box, _scaled(patch.pixels, amounts)))
    floor = Floor(**{part: _summed(patches) for part, patches in strokes.items()})
    if floor.sky:
        floor.sky.pixels[:] *= ramp(floor.sky.pixels, *priors.FAINT_SKY)
    return floor if strokes else None


def _summed(patches: list[PixelPatch]) -> PixelPatch:
    """Add patches up. The first one's pixels may be changed."""
    (first, *others), box = patches, _around(patches)
    total = reframed(first.pixels, first.box, box)
    for each in others:
        _part(total, box, each.box)[:] += each.pixels
    return PixelPatch(box, total)


def _scaled(pixels: Pixels, amounts: np.ndarray) -> Pixels:
    """Multiply by a gain per channel. OpenCV is several times faster at this than numpy."""
    amounts = amounts.astype(np.float32)
    if pixels.shape[2] == 1:
        scaled = cv2.merge([pixels * each for each in amounts])
    else:
        scaled = cv2.transform(pixels, np.diag(amounts))
    return np.asarray(scaled, np.float32).reshape(*pixels.shape[:2], -1)
