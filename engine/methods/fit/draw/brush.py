"""Draws the patches of one look for one element, and the plate's light on that element."""

import math
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Look, Shadow
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.draw.backdrop import Backdrop
from mvoc.engine.methods.fit.draw.cast import Canvas, Caster
from mvoc.engine.methods.fit.draw.mirror import mirrored
from mvoc.engine.methods.fit.draw.plate_shadows import already_shaded, share_of
from mvoc.engine.methods.fit.scene.balls import Balls
from mvoc.engine.methods.fit.scene.view import Stance
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.boxes import Box, PixelPatch, reframed
from mvoc.engine.pixels.filters import ramp, soft
from mvoc.engine.pixels.layers import resized, rgb_of
from mvoc.engine.pixels.memo import Memo

# A stroke is the name of a `Floor` field, a patch to add to that field, and the patch's gain.
Stroke = tuple[str, PixelPatch | None, float | tuple[float, ...] | np.ndarray]
# These values of a shadow change neither its shape nor where it meets the plate's own shade.
_AFTER_DRAWING = {"merge", "on_element"}


class Brush:
    """Reuses each patch until the values that shape it change. `look` is stated from the foot."""

    def __init__(
        self, body: Body, stance: Stance, look: Look, backdrop: Backdrop, memo: Memo
    ) -> None:
        self._body, self._look, self._backdrop, self._memo = body, look, backdrop, memo
        self._canvas, self._footing = backdrop.canvas, (look.ground, stance)

    def strokes(self, rgba: Pixels, colours: object) -> Iterator[Stroke]:
        """`rgba` is the relit element in its body's box. `colours` changes whenever that does."""
        look, kept = self._look, self._memo.get
        for number, shadow in enumerate((look.shadow, look.second_shadow)):
            if any(shadow.density) and (cover := self._cover(number, shadow)):
                pixels = cover.pixels * self._beside_first(cover.box) if number else cover.pixels
                lit = 1 - shadow.merge * self._shaded(number, shadow) if shadow.merge else 1
                yield "sun", PixelPatch(cover.box, pixels * lit), shadow.density
        if any(look.contact.ambient):
            sky = kept("sky", self._footing, lambda: self._caster(priors.SOFT_CELLS).sky())
            yield "sky", sky, self._ambient()
        if any(look.contact.density):
            touch = kept("touch", self._footing, lambda: self._caster(priors.SOFT_CELLS).touch())
            yield "sky", touch, look.contact.density
        mirror = look.reflection
        if any((*mirror.strength, *mirror.darkening, mirror.sheen)):
            shape = mirror.model_dump(exclude={"strength", "darkening", "sheen", "glare"})
            if patches := kept(
                "mirror", (shape, self._footing, colours), partial(self._mirror, rgba)
            ):
                yield from self._reflection(*patches)

    def plate_light(self, lamp_gain: float) -> Pixels | None:
        """Return any gain that the plate's shade and lamp put on the body's box."""
        shadow = self._look.shadow
        if not (shadow.on_element and any(shadow.density)):
            return None
        shade = self._memo.get("in shade", (shadow, self._footing), partial(self._in_shade, shadow))
        if shade is None and lamp_gain == 1:
            return None
        # The sun's strength is in units of the sky's, as it was where the look was made.
        density = np.minimum(np.array(shadow.density, np.float32), priors.MOST_DENSITY)
        on_ground = density / (1 - density) / np.float32(lamp_gain)
        direct = on_ground * np.float32(_facing(shadow))
        ambient = 1 + np.float32(priors.GROUND_BOUNCE) * on_ground
        reached = np.float32(lamp_gain) * (
            np.ones((1, 1, 1), np.float32) if shade is None else 1 - shade
        )
        return np.asarray(
            1 + shadow.on_element * direct * (reached - 1) / (ambient + direct), np.float32
        )

    def _ambient(self) -> np.ndarray:
        """Return the darkening under a hidden sky, which is all the light in the shade."""
        shadow, ambient = self._look.shadow, np.array(self._look.contact.ambient)
        amount = shadow.on_element * shadow.merge
        cover = self._cover(0, shadow) if amount and any(shadow.density) else None
        if cover is None:
            return ambient
        share = np.vdot(cover.pixels, self._shaded(0, shadow)) / (cover.pixels.sum() + 1e-9)
        in_shade = np.minimum(ambient / np.maximum(1 - np.array(shadow.density), 0.2), 1)
        return np.asarray(ambient + (in_shade - ambient) * amount * ramp(share, *priors.IN_SHADE))

    def _beside_first(self, box: Box) -> Pixels:
        """Return the share of the second shadow that is drawn, which is less within the first."""
        first, second = max(self._look.shadow.density), max(self._look.second_shadow.density)
        excess = first + second - max(priors.MOST_CROSSED, first, second)
        if excess <= 0 or (cover := self._cover(0, self._look.shadow)) is None:
            return np.ones(1, np.float32)
        crossed = reframed(cover.pixels, cover.box, box).clip(0, 1)
        return np.asarray(1 - crossed * (excess / second), np.float32)

    def _in_shade(self, shadow: Shadow) -> Pixels | None:
        """Return 1 on the parts of the body whose shadow falls into the plate's own shade."""
        if not shadow.merge or (cover := self._cover(0, shadow)) is None:
            return None
        body, shaded = self._body, self._shaded(0, shadow)
        if not shaded.any():
            return None
        blur = 0.06 * body.size * self._canvas.view[0, 0]
        share = ramp(share_of(shaded, cover.pixels, blur), *priors.IN_SHADE)
        if not share.any():
            return None
        pixels = Canvas(np.eye(3), body.box).positions(body.box, body.grid(priors.SOFT_CELLS))
        landings = self._caster(priors.SOFT_CELLS).landings(shadow, *pixels)
        x, y = cv2.split(landings - np.add(cover.box[:2], 0.5, dtype=np.float32))
        found = cv2.remap(share, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        found = soft(np.asarray(found * shadow.merge, np.float32), 1)
        return resized(found, body.box.size)[..., None]

    def _balls(self, cells: float) -> Balls:
        return self._memo.get(
            ("balls", cells == priors.SOFT_CELLS), cells, partial(Balls.of, self._body, cells)
        )

    def _caster(self, cells: float) -> Caster:
        return Caster(self._balls(cells), *self._footing, self._canvas)

    def _cover(self, number: int, shadow: Shadow) -> PixelPatch | None:
        cells = min(priors.SHARP_CELLS, 2 * self._body.size * self._canvas.view[0, 0])
        is_even = self._canvas.relief is None and not (
            shadow.nearness or self._look.ground.wall_row
        )
        shape = shadow.model_dump(exclude={*_AFTER_DRAWING, *["density"] * is_even})
        return self._memo.get(
            ("sun", number), (shape, self._footing), lambda: self._caster(cells).sun(shadow)
        )

    def _shaded(self, number: int, shadow: Shadow) -> Pixels:
        cover, density = self._cover(number, shadow), np.array(shadow.density, np.float32)
        assert cover
        find = partial(already_shaded, self._backdrop.plate, cover, density)
        inputs = shadow.model_dump(exclude=_AFTER_DRAWING), self._footing
        return self._memo.get(("shaded", number), inputs, find)

    def _mirror(self, rgba: Pixels) -> tuple[PixelPatch, PixelPatch] | None:
        patch = mirrored(
            rgba, self._body, self._look, self._footing[1], self._canvas, self._backdrop.plate
        )
        if patch is None:
            return None
        rgb, alpha = rgb_of(patch.pixels), patch.pixels[..., 3:].copy()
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


def _facing(shadow: Shadow) -> float:
    """Return the light on the side of a ball that the camera sees, over that on the ground."""
    slant = math.hypot(1, shadow.length)
    phase = math.acos(shadow.length / slant * math.sin(math.radians(shadow.direction)))
    return 2 / 3 * (math.sin(phase) + (math.pi - phase) * math.cos(phase)) / math.pi * slant
