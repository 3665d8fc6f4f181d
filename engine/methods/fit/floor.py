"""What elements do to the plate around them, and how that adds up to `shadow` and `light`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour import Pixels
from mvoc.bridge.look import Look
from mvoc.engine.geometry import Box, reframed, shift, stretch
from mvoc.engine.layers import Size, resized, size_of
from mvoc.engine.methods.fit.body import Body
from mvoc.engine.methods.fit.cast import Canvas, Cloud, Patch, Standing
from mvoc.engine.methods.fit.mirror import floor_tones, mirrored, sheen
from mvoc.engine.methods.fit.plate_shadows import already_shaded
from mvoc.engine.methods.fit.track import Stance

# The body's size in points: enough for a sharp shadow of a limb, and for a soft one.
SHARP_CELLS, SOFT_CELLS = 110, 20
_DEPTHS = {"sun": 3, "sky": 3, "hidden": 3, "mirror": 1, "light": 3}

# An element's looks on one frame, each with its weight and the stance that it is taken in.
Mix = list[tuple[Look, float, Stance]]


class Figure(NamedTuple):
    """An element on one frame. Its relit RGBA fills its body's box."""

    body: Body
    stance: Stance
    rgba: Pixels


@dataclass(frozen=True)
class Backdrop:
    """The plate, seen through a canvas of this size that covers this box of it."""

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
        """Within a box of the canvas."""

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
    """Within a box: shares of the plate that are taken away, and the light that is added."""

    box: Box
    sun: Pixels
    sky: Pixels
    # A reflection hides what the floor reflected before, and the reflections behind it.
    hidden: Pixels
    mirror: Pixels
    light: Pixels

    @classmethod
    def bare(cls, box: Box) -> "Floor":
        return cls(box, *(np.zeros((*box.size[::-1], n), np.float32) for n in _DEPTHS.values()))

    @property
    def shadow(self) -> Pixels:
        sun, sky, hidden = (np.maximum(1 - each, 0) for each in (self.sun, self.sky, self.hidden))
        return np.asarray(sun * sky * hidden)

    def within(self, box: Box) -> "Floor":
        return Floor(box, *(reframed(getattr(self, part), self.box, box) for part in _DEPTHS))

    def under(self, other: "Floor") -> "Floor":
        """Where two shadows cross, the darker wins: they hide the same light."""
        box = self.box.joined(other.box)
        back, front = self.within(box), other.within(box)
        behind = 1 - front.mirror
        return Floor(
            box,
            sun=np.maximum(back.sun, front.sun),
            sky=back.sky + front.sky - back.sky * front.sky,
            hidden=front.hidden + back.hidden * behind,
            mirror=front.mirror + back.mirror * behind,
            light=front.light + back.light * behind,
        )


def draw_floor(body: Body, rgba: Pixels, mix: Mix, backdrop: Backdrop) -> Floor | None:
    """One element's, as a dissolve between its looks."""
    strokes = [
        (part, patch, np.array(amount, np.float32) * weight)
        for look, weight, stance in mix
        for part, patch, amount in _strokes(Figure(body, stance, rgba), look, backdrop)
        if patch
    ]
    if not strokes:
        return None
    floor = Floor.bare(reduce(Box.joined, (patch.box for _, patch, _ in strokes)))
    for part, patch, amount in strokes:
        getattr(floor, part)[patch.box.seen_from(floor.box).slices] += patch.pixels * amount
    return floor


def _strokes(
    figure: Figure, look: Look, backdrop: Backdrop
) -> Iterator[tuple[str, Patch | None, float | tuple[float, ...]]]:
    """Each is a part of a `Floor`, a picture, and how much of that goes into it."""
    (body, stance, rgba), canvas = figure, backdrop.canvas
    if any(look.shadow.density):
        cloud = Cloud.of(body, min(SHARP_CELLS, body.size * canvas.view[0, 0]))
        cover = Standing(cloud, look.ground, stance).sun(look.shadow, canvas)
        yield "sun", cover and _sunlit_part(cover, look, backdrop.plate), look.shadow.density
    if any(look.contact.density + look.contact.ambient):
        standing = Standing(Cloud.of(body, SOFT_CELLS), look.ground, stance)
        if any(look.contact.ambient):
            yield "sky", standing.sky(canvas), look.contact.ambient
        yield "sky", standing.touch(canvas), look.contact.density
    mirror = look.reflection
    shows = any((*mirror.strength, *mirror.darkening, mirror.sheen))
    if shows and (patch := mirrored(rgba, body, mirror, look.ground, stance, canvas)):
        rgb, alpha = np.split(patch.pixels, [3], axis=2)
        even, glare = backdrop.sheen(patch.box)
        yield "light", Patch(patch.box, rgb), mirror.strength
        yield "hidden", Patch(patch.box, alpha), mirror.darkening
        yield "hidden", Patch(patch.box, alpha * even), mirror.sheen
        yield "hidden", Patch(patch.box, alpha * glare), mirror.glare
        yield "mirror", Patch(patch.box, alpha), 1


def _sunlit_part(cover: Patch, look: Look, plate: Pixels) -> Patch:
    if not look.shadow.merge:
        return cover
    shaded = already_shaded(plate, cover, np.array(look.shadow.density, np.float32))
    return Patch(cover.box, cover.pixels * (1 - look.shadow.merge * shaded))
