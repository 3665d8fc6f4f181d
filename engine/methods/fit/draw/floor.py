"""Draws shadows and reflections, and combines them into the `shadow` and `light` passes."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Look
from mvoc.engine.methods.fit.draw.cast import Canvas, Cloud, StandingCloud, cells_for
from mvoc.engine.methods.fit.draw.mirror import floor_tones, mirrored, sheen
from mvoc.engine.methods.fit.draw.plate_shadows import already_shaded
from mvoc.engine.methods.fit.track import Stance
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.boxes import Box, PixelPatch, Size, reframed
from mvoc.engine.pixels.geometry import shift, stretch
from mvoc.engine.pixels.layers import resized, size_of, three_channels
from mvoc.engine.pixels.memo import Memo

# An element's point cloud is up to this many points across, for sun shadows and for soft shadows.
SHARP_CELLS, SOFT_CELLS = 110, 20
_CHANNELS = {"sun": 3, "sky": 3, "hidden": 3, "mirror": 1, "light": 3}

# A mix lists the looks to blend for an element on one frame, each with its weight and stance.
Mix = list[tuple[Look, float, Stance]]
# A stroke is the name of a `Floor` field, a patch to add to that field, and the patch's gain.
Stroke = tuple[str, PixelPatch | None, float | tuple[float, ...]]


class Figure(NamedTuple):
    """An element on one frame. `rgba` holds its relit pixels, cropped to the body's box."""

    body: Body
    stance: Stance
    rgba: Pixels


@dataclass(frozen=True)
class Backdrop:
    """A crop of the plate, resized for drawing on: `whole` is cut to `box` and scaled to `size`."""

    whole: Pixels
    box: Box
    size: Size

    @classmethod
    def of(cls, plate: Pixels) -> "Backdrop":
        return cls(plate, Box(0, 0, *size_of(plate)), size_of(plate))

    @cached_property
    def canvas(self) -> Canvas:
        view = stretch(*np.divide(self.size, self.box.size)) @ shift(-self.box.left, -self.box.top)
        return Canvas(view, Box(0, 0, *self.size))

    @cached_property
    def plate(self) -> Pixels:
        return resized(self.whole[self.box.slices], self.size)

    @cached_property
    def _tones(self) -> tuple[Pixels, Pixels]:
        return floor_tones(self.whole)

    def sheen(self, box: Box) -> tuple[Pixels, Pixels]:
        """Return the floor's even sheen and its highlights, within a box of the canvas."""

        def seen(small: Pixels) -> Pixels:
            to_frame = stretch(*np.divide(size_of(self.whole), size_of(small)))
            to_box = shift(-box.left - 0.5, -box.top - 0.5) @ self.canvas.view @ to_frame
            matrix = (to_box @ shift(0.5, 0.5))[:2]
            return np.asarray(
                cv2.warpAffine(small, matrix, box.size, borderMode=cv2.BORDER_REPLICATE)
            )

        return sheen(self.plate[box.slices], *map(seen, self._tones))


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
        clear = np.ones_like(self.sun)
        for each in (self.sun, self.sky, self.hidden):
            clear *= (1 - each).clip(0, 1)
        return clear

    def within(self, box: Box) -> "Floor":
        return Floor(box, *(reframed(getattr(self, part), self.box, box) for part in _CHANNELS))

    def under(self, other: "Floor") -> "Floor":
        """Put `other` over this floor. Where sun shadows cross, the darker shadow is kept."""
        box = self.box.joined(other.box)
        both = self.within(box) if box != self.box else deepcopy(self)
        sun, sky, hidden, mirror, light = (
            getattr(both, part)[other.box.relative_to(box).slices] for part in _CHANNELS
        )
        np.maximum(sun, other.sun, out=sun)
        sky[:] = sky + other.sky - sky * other.sky
        behind = three_channels(1 - other.mirror)
        hidden[:], light[:] = other.hidden + hidden * behind, other.light + light * behind
        mirror[:] = other.mirror + mirror * behind[..., :1]
        return both


def together(floors: list[Floor]) -> Iterator[Floor]:
    """Yield each floor, then their merged overlap, which the caller must write over the others."""
    yield from floors
    meetings = [box for a, b in combinations(floors, 2) if (box := a.box.within(b.box))]
    if meetings:
        box = reduce(Box.joined, meetings)
        yield reduce(Floor.under, (floor.within(box) for floor in floors))


def draw_floor(
    body: Body, rgba: Pixels, mix: Mix, backdrop: Backdrop, memo: Memo | None = None
) -> Floor | None:
    """Draw an element's shadows and reflection, if any. Use a new `memo` if only `rgba` changes."""
    strokes = [
        (part, patch, np.multiply(amount, weight))
        for index, (look, weight, stance) in enumerate(mix)
        for part, patch, amount in _Brush(
            Figure(body, stance, rgba),
            look,
            backdrop,
            memo.get(index, None, Memo) if memo else Memo(),
        ).strokes(colours_of(mix))
        if patch and np.any(amount)
    ]
    if not strokes:
        return None
    floor = Floor.bare(reduce(Box.joined, (patch.box for _, patch, _ in strokes)))
    for part, patch, amount in strokes:
        plane = getattr(floor, part)[patch.box.relative_to(floor.box).slices]
        plane += _scaled(patch.pixels, np.broadcast_to(amount, plane.shape[2]))
    return floor


def colours_of(mix: Mix) -> object:
    """Return the values in a mix that affect the element's own pixels, for use as a memo key."""
    return [(look.grade, look.light, look.blend, weight) for look, weight, _ in mix]


def _scaled(pixels: Pixels, amounts: np.ndarray) -> Pixels:
    """Multiply by a gain per channel. OpenCV is several times faster at this than numpy."""
    amounts = amounts.astype(np.float32)
    if pixels.shape[2] == 1:
        scaled = cv2.merge([pixels * each for each in amounts])
    else:
        scaled = cv2.transform(pixels, np.diag(amounts))
    return np.asarray(scaled, np.float32).reshape(*pixels.shape[:2], -1)


class _Brush:
    """Draws one look's strokes, and reuses each patch until the values that shape it change."""

    def __init__(self, figure: Figure, look: Look, backdrop: Backdrop, memo: Memo) -> None:
        self._figure, self._look, self._backdrop, self._memo = figure, look, backdrop, memo
        self._canvas, self._footing = backdrop.canvas, (look.ground, figure.stance)

    def strokes(self, colours: object) -> Iterator[Stroke]:
        look, kept = self._look, self._memo.get
        if any(look.shadow.density):
            sun = kept("sunlit", (look.shadow, self._footing), self._sun)
            yield "sun", sun, look.shadow.density
        if any(look.contact.ambient):
            sky = kept("sky", self._footing, lambda: self._standing(SOFT_CELLS).sky(self._canvas))
            yield "sky", sky, look.contact.ambient
        if any(look.contact.density):
            touch = kept(
                "touch", self._footing, lambda: self._standing(SOFT_CELLS).touch(self._canvas)
            )
            yield "sky", touch, look.contact.density
        mirror = look.reflection
        if any((*mirror.strength, *mirror.darkening, mirror.sheen)):
            shape = mirror.model_dump(exclude={"strength", "darkening", "sheen", "glare"})
            if patches := kept("mirror", (shape, self._footing, colours), self._mirror):
                yield from self._reflection(*patches)

    def _standing(self, cells: float) -> StandingCloud:
        body = self._figure.body
        cloud = self._memo.get(
            ("cloud", cells == SOFT_CELLS), cells, partial(Cloud.of, body, cells)
        )
        return StandingCloud(cloud, *self._footing)

    def _sun(self) -> PixelPatch | None:
        body, shadow = self._figure.body, self._look.shadow
        cells = min(SHARP_CELLS, body.size * self._canvas.view[0, 0], cells_for(shadow))
        shape = shadow.model_dump(exclude={"density", "merge"}), self._footing
        cover = self._memo.get(
            "sun", shape, lambda: self._standing(cells).sun(shadow, self._canvas)
        )
        return cover and _sunlit_part(cover, self._look, self._backdrop.plate)

    def _mirror(self) -> tuple[PixelPatch, PixelPatch] | None:
        (body, stance, rgba), look = self._figure, self._look
        patch = mirrored(rgba, body, look.reflection, look.ground, stance, self._canvas)
        if patch is None:
            return None
        rgb, alpha = map(np.ascontiguousarray, np.split(patch.pixels, [3], axis=2))
        return PixelPatch(patch.box, rgb), PixelPatch(patch.box, alpha)

    def _reflection(self, rgb: PixelPatch, alpha: PixelPatch) -> Iterator[Stroke]:
        mirror, box = self._look.reflection, alpha.box
        yield "light", rgb, mirror.strength
        yield "hidden", alpha, mirror.darkening
        if mirror.sheen or mirror.glare:
            even, glare = self._memo.get("sheen", box, lambda: self._backdrop.sheen(box))
            yield "hidden", PixelPatch(box, alpha.pixels * even), mirror.sheen
            yield "hidden", PixelPatch(box, alpha.pixels * glare), mirror.glare
        yield "mirror", alpha, 1


def _sunlit_part(cover: PixelPatch, look: Look, plate: Pixels) -> PixelPatch:
    if not look.shadow.merge:
        return cover
    shaded = already_shaded(plate, cover, np.array(look.shadow.density, np.float32))
    return PixelPatch(cover.box, cover.pixels * (1 - look.shadow.merge * shaded))
