"""Paints looks onto one frame's layers."""

from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Light, Look
from mvoc.engine.methods.fit.draw.backdrop import Backdrop
from mvoc.engine.methods.fit.draw.blend import blended
from mvoc.engine.methods.fit.draw.brush import Brush
from mvoc.engine.methods.fit.draw.floor import Floor, laid_down, shadow_and_light
from mvoc.engine.methods.fit.draw.relight import light_shapes, relit, with_gain
from mvoc.engine.methods.fit.scene.light import seen_from
from mvoc.engine.methods.fit.scene.view import CameraMove, Stance, foot_of
from mvoc.engine.pixels.body import Body, body_of
from mvoc.engine.pixels.boxes import Box, blank, reframed
from mvoc.engine.pixels.layers import Layers
from mvoc.engine.pixels.memo import Memo
from mvoc.engine.pixels.passes import FLOOR, ElementWeights, Passes


class KeyedLook(NamedTuple):
    """One key's look for an element, its weight on a frame, and the camera's move since the key."""

    look: Look
    weight: float
    move: CameraMove


class Mix(NamedTuple):
    """The looks to blend for an element on one frame."""

    stance: Stance
    looks: list[KeyedLook]

    @property
    def defocus(self) -> float:
        return sum(look.blend.defocus * weight for look, weight, _ in self.looks)


def paint(layers: Layers, mixes: dict[str, Mix], relief: Pixels | None) -> Passes:
    elements, floors = dict(layers.elements), dict[str, Floor]()
    backdrop = layers.memo.get("backdrop", None, partial(Backdrop.of, layers.plate, relief))
    for name, mix in mixes.items():
        if (body := body_of(layers, name)) is None:
            elements[name] = _graded(layers, name, mix)
            continue
        elements[name], floor = _with_floor(layers, name, body, mix, backdrop)
        floors |= {name: floor} if floor else {}
    if not floors:
        return replace(Passes.pasted(layers), elements=elements)

    def element_weights(name: str) -> ElementWeights:
        if (own := floors.get(name)) is None:
            return ElementWeights(0, 0)
        shadow, light = shadow_and_light([own], own.box)
        return ElementWeights(
            *(reframed(x, own.box, backdrop.box) for x in (1 - shadow, abs(light)))
        )

    box = reduce(Box.joined, (floor.box for floor in floors.values()))
    shadow, light = shadow_and_light([*floors.values()], backdrop.box)
    return Passes(shadow, light, elements, layers.boxes | {FLOOR: box}, element_weights)


def _with_floor(
    layers: Layers, name: str, body: Body, mix: Mix, backdrop: Backdrop
) -> tuple[Pixels, Floor | None]:
    brushes, gains, colours = [], [], []
    for index, (look, weight, move) in enumerate(mix.looks):
        local = seen_from(look, foot_of(body, look.ground, mix.stance), body.frame, move)
        memo = layers.memo.get(("brush", name, index), None, Memo)
        brushes.append(Brush(body, mix.stance, local.look, backdrop, memo))
        gains.append(brushes[-1].plate_light(local.lamp_gain))
        scene = local.look.shadow, local.look.ground, local.lamp_gain
        lighting = None if gains[-1] is None else scene
        colours.append((look.grade, look.light, look.blend, weight, lighting))
    rgba = layers.memo.get(
        ("painted", name), colours, partial(_relit, layers, name, body, mix, gains)
    )
    floor = laid_down(
        (part, patch, np.multiply(amount, keyed.weight))
        for brush, keyed in zip(brushes, mix.looks, strict=True)
        for part, patch, amount in brush.strokes(rgba[body.box.slices], colours)
    )
    return rgba, floor


def _graded(layers: Layers, name: str, mix: Mix) -> Pixels:
    rgba, box = layers.elements[name], layers.box(name)
    result = blank(rgba.shape)
    if min(box.size):
        graded = (relit(rgba[box.slices], None, x.grade, Light()) * w for x, w, _ in mix.looks)
        result[box.slices] = reduce(np.add, graded)
        result[box.slices][..., 3] = rgba[box.slices][..., 3]
    return result


def _relit(layers: Layers, name: str, body: Body, mix: Mix, gains: list[Pixels | None]) -> Pixels:
    # Grade the whole element first, since glows and specks outside the body get no other effect.
    result = _graded(layers, name, mix)
    is_lit = any(x.light != Light() or x.blend.wrap or x.blend.grain for x, *_ in mix.looks)
    if is_lit or any(gain is not None for gain in gains):
        own, plate = layers.elements[name][body.box.slices], layers.plate[body.box.slices]
        shapes = layers.memo.get(("shapes", name), None, partial(light_shapes, own, body))
        lit = (
            blended(
                with_gain(relit(own, shapes, x.grade, x.light), gain),
                plate,
                body,
                x.blend,
                (layers.frame, name),
            )
            * weight
            for (x, weight, _), gain in zip(mix.looks, gains, strict=True)
        )
        result[body.box.slices] = reduce(np.add, lit)
        result[body.box.slices][..., 3] = own[..., 3]
    return result
