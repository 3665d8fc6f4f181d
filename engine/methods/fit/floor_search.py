"""Finds the shadow, contact and reflection that best explain a key around one element."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from mvoc.bridge.colour import Pixels
from mvoc.bridge.look import Contact, Ground, Look, Reflection, Shadow
from mvoc.engine.geometry import Box, reframed
from mvoc.engine.layers import Matrix, resized
from mvoc.engine.methods.fit.cast import Cloud, Patch, Standing
from mvoc.engine.methods.fit.filters import ramp, soft, visibility_of_error
from mvoc.engine.methods.fit.floor import SOFT_CELLS, Backdrop, Figure, Floor, draw_floor
from mvoc.engine.methods.fit.mirror import mirrored
from mvoc.engine.methods.fit.solve import (
    FAINTEST,
    REFLECTION,
    Guess,
    best_shape,
    coloured,
    left_over,
    supported,
)

# The search runs on a copy in which the element is about this many pixels in size.
_SEARCH_SIZE = 26
# How far it looks, in the element's longest side: across, up and down.
_REACH = 3.5, 1.5, 2
_SOFTEST_MIRROR = 0.11
_TERMS = "sun", "sky", "touch", "hidden", "glare", "mirror"


class Evidence(NamedTuple):
    """The key, the comp without any effect on the plate, and how much of the plate shows."""

    key: Pixels
    before: Pixels
    plate: Pixels
    open: Pixels


# The shadow's reach along x and z, the logs of spread, softness, depth, tilt and lens;
# the offsets; and the stance.
_SUN = Guess(
    usual=(0, 0, -3, -4, 0.1, -1.2, 0.1, 0, 0, 0.85),
    spread=(4, 3, 2.5, 0.7, 0.6, 0.5, 0.6, 0.12, 0.12, 0.5),
    step=(0.06, 0.1, 0.2, 0.25, 0.12, 0.06, 0.3, 0.025, 0.02, 0.1),
)
# The offset, the logs of stretch and softness, the root of the fade, and the underside.
_MIRROR = Guess((0, -0.03, -3.3, 0.4, 0.1), (0.1, 0.25, 1, 1, 0.4), (0.02, 0.03, 0.2, 0.1, 0.05))


class FloorSearch:
    def __init__(self, figure: Figure, evidence: Evidence) -> None:
        body, self._figure = figure.body, figure
        (x, y), (across, up, down) = body.foot, np.multiply(_REACH, max(body.box.size))
        frame = Box(0, 0, *body.frame)
        box = Box.covering(x - across, y - up, x + across, y + down).within(frame) or frame
        zoom = min(_SEARCH_SIZE / body.size, 1)
        size = math.ceil(box.size[0] * zoom), math.ceil(box.size[1] * zoom)
        self._backdrop = Backdrop(evidence.plate, box, size)
        self.canvas = self._backdrop.canvas
        self._sheen = self._backdrop.sheen(self.canvas.box)
        shows = np.square(np.square(evidence.open[box.slices]))
        self._shows = resized(shows, size)
        self._key, self._before = (
            resized(each[box.slices] * shows, size) / np.maximum(self._shows, 1e-6)
            for each in (evidence.key, evidence.before)
        )
        self._small = figure._replace(rgba=resized(figure.rgba, body.grid(_SEARCH_SIZE)))
        self._clouds = Cloud.of(body, _SEARCH_SIZE), Cloud.of(body, SOFT_CELLS * 0.7)
        self._broad = 0.12 * body.size * zoom
        self._row = (y + figure.stance.lift * body.size) / body.frame[1]

    def find(self, others: Floor, trust: Pixels | float, hints: Sequence[Look] = ()) -> Look:
        """`others` fills the canvas. With hints, only their neighbourhoods are searched."""
        self._weigh(others, trust)
        look = hints[0] if hints else self._with_sun(Look(), np.array(_SUN.usual))
        if abs(self._wanted).max() < FAINTEST:
            return Look(ground=look.ground)
        starts = [self._sun_values(hint) for hint in hints] or _sun_guesses()
        # Either can pass for the other, so the floor is tried as matt and as polished.
        matt = self._find_sun(look, starts, [])
        polished = self._find_mirror(matt, self._sky(look))
        polished = self._find_sun(polished, starts, self._mirror_terms(polished))
        polished = self._find_mirror(polished, [self._sun(polished), *self._sky(polished)])
        reflects = self._beats(polished, matt) and self._shows_reflection(polished)
        return self._with_densities(polished if reflects else matt, reflects)

    def floor(self, figures: Iterable[tuple[Figure, Look]]) -> Floor:
        drawn = (
            draw_floor(body, rgba, [(look, 1, stance)], self._backdrop)
            for (body, stance, rgba), look in figures
        )
        return reduce(Floor.under, filter(None, drawn), Floor.bare(self.canvas.box))

    def _weigh(self, others: Floor, trust: Pixels | float) -> None:
        before = self._before * others.shadow + others.light
        self._weight = visibility_of_error((before + self._key) / 2) * np.sqrt(self._shows) * trust
        # A lamp's reflection must not decide the fit.
        self._weight *= 1 - 0.9 * ramp(self._sheen[1].mean(axis=2, keepdims=True), 0, 0.4)
        self._wanted = (self._key - before) * self._weight
        self._darkening = -self._before * self._weight
        self._grey = self._wanted.mean(axis=2).ravel()
        self._darkening_grey = self._darkening.mean(axis=2)
        self._unshaded = 1 - others.sun[..., 1] / max(others.sun[..., 1].max(), 0.05)

    def _spread(self, patch: Patch | None, depth: int = 1) -> Pixels:
        if patch is None:
            return np.zeros((*self.canvas.box.size[::-1], depth), np.float32)
        return reframed(patch.pixels, patch.box, self.canvas.box)

    def _sun(self, look: Look) -> Pixels:
        standing = Standing(self._clouds[0], look.ground, self._figure.stance)
        return np.asarray(
            self._spread(standing.sun(look.shadow, self.canvas))[..., 0] * self._unshaded
        )

    def _sky(self, look: Look) -> list[Pixels]:
        standing = Standing(self._clouds[1], look.ground, self._figure.stance)
        return [self._spread(cast(self.canvas))[..., 0] for cast in (standing.sky, standing.touch)]

    def _mirror(self, look: Look) -> Pixels:
        body, stance, rgba = self._small
        return self._spread(
            mirrored(rgba, body, look.reflection, look.ground, stance, self.canvas), 4
        )

    def _dark_terms(self, *covers: Pixels) -> list[Pixels]:
        return [(cover * self._darkening_grey).ravel() for cover in covers]

    def _mirror_terms(self, look: Look) -> list[Pixels]:
        rgba = self._mirror(look)
        light = np.einsum("hwc,hwc->hw", rgba[..., :3], self._weight).ravel() / 3
        return [
            *self._dark_terms(*(rgba[..., 3] * each[..., 1] for each in self._sheen)),
            light,
        ]

    def _detail(self, term: Pixels) -> Pixels:
        """A broad darkening could be anything; the element's own detail is a reflection."""
        plane, shows = term.reshape(self._shows.shape[:2]), self._shows[..., 0]
        broad = soft(plane, self._broad) / np.maximum(soft(shows, self._broad), 0.05)
        return np.asarray(plane - 0.8 * broad * shows, np.float32).ravel()

    def _shows_reflection(self, look: Look) -> bool:
        *dark, light = map(self._detail, self._mirror_terms(look))
        shadows = [*map(self._detail, self._dark_terms(self._sun(look), *self._sky(look)))]
        wanted, there = self._detail(self._grey), self._mirror(look)[..., 3].ravel() > 0.05
        none, shape, picture = (
            float(np.sum(left_over(terms, wanted)[there] ** 2))
            for terms in (shadows, shadows + dark, [*shadows, *dark, light])
        )
        whole = float(wanted @ wanted)
        # A dark element shows as an outline only, which must do far better than any shadow.
        has_picture = shape - picture > max(0.07 * shape, 0.004 * whole)
        # One that is blurred to a blob is light bounced off the element, too faint to be sure of.
        has_picture &= look.reflection.softness < _SOFTEST_MIRROR
        return has_picture or none - picture > max(0.2 * none, 0.03 * whole)

    def _find_mirror(self, look: Look, covers: list[Pixels]) -> Look:
        shadows = self._dark_terms(*covers)
        fixed, wanted = [*map(self._detail, shadows)], self._detail(self._grey)

        def changed(values: Matrix) -> Look:
            offset, stretched, softness, fade, underside = values.tolist()
            mirror = Reflection(
                offset=np.clip(offset, -0.3, 0.3),
                underside=np.clip(underside, 0, 1),
                stretch=_exp(stretched, 0.3, 2),
                softness=_exp(softness, 0.003, 1.1 * _SOFTEST_MIRROR),
                fade=min(fade**2, 6),
            )
            return look.model_copy(update={"reflection": mirror})

        def misfit(values: Matrix) -> Pixels:
            return left_over(
                [*fixed, *map(self._detail, self._mirror_terms(changed(values)))], wanted
            )

        tries = product(np.linspace(-0.2, 0.2, 5), (-0.7, -0.2, 0), [-3.2], (0.4, 1.4), (0.05, 0.4))
        starts = [np.array(each) for each in tries]
        return changed(best_shape(misfit, _MIRROR, starts, kept=1, rounds=6))

    def _find_sun(self, look: Look, starts: list[Matrix], mirror: list[Pixels]) -> Look:
        fixed = mirror + self._dark_terms(*self._sky(look))

        def rough(values: Matrix) -> Pixels:
            return left_over(
                fixed + self._dark_terms(self._sun(self._with_sun(look, values))), self._grey
            )

        def exact(values: Matrix) -> Pixels:
            return self._miss(self._with_sun(look, values), mirror)

        best = best_shape(rough, _SUN, starts, kept=2, rounds=7)
        return self._with_sun(look, best_shape(exact, _SUN, [best], kept=1, rounds=5))

    def _miss(self, look: Look, mirror: list[Pixels]) -> Pixels:
        return left_over(mirror + self._dark_terms(self._sun(look), *self._sky(look)), self._grey)

    def _beats(self, polished: Look, matt: Look) -> bool:
        with_it, without = self._miss(polished, self._mirror_terms(polished)), self._miss(matt, [])
        there = without[self._mirror(polished)[..., 3].ravel() > 0.05]
        return bool(without @ without - with_it @ with_it > 0.15 * (there @ there))

    def _with_sun(self, look: Look, values: Matrix) -> Look:
        x, z, spread, softness, depth, tilt, lens, *offset, stance = values.tolist()
        shadow = Shadow(
            direction=math.degrees(math.atan2(z, x)),
            length=min(math.hypot(x, z), 12),
            spread=_exp(spread, 0.002, 0.8),
            softness=_exp(softness, 0.002, 0.3),
        )
        ground = Ground(
            tilt=_exp(tilt, 0.05, 3),
            row=self._row,
            lens=_exp(lens, 0.7, 200),
            depth=_exp(depth, 0.02, 4),
            stance=np.clip(stance, 0, 1),
            offset_x=np.clip(offset[0], -3, 3),
            offset_y=np.clip(offset[1], -3, 3),
        )
        return look.model_copy(update={"shadow": shadow, "ground": ground})

    def _sun_values(self, look: Look) -> Matrix:
        sun, ground, angle = look.shadow, look.ground, math.radians(look.shadow.direction)
        logs = np.log([sun.spread, sun.softness, ground.depth, ground.tilt, ground.lens])
        reach = sun.length * math.cos(angle), sun.length * math.sin(angle)
        return np.array([*reach, *logs, ground.offset_x, ground.offset_y, ground.stance])

    def _with_densities(self, look: Look, reflects: bool) -> Look:
        rgba = self._mirror(look)
        covers = [each[..., None] for each in (self._sun(look), *self._sky(look))]
        covers += [rgba[..., 3:] * each for each in self._sheen]
        pictures = [cover * self._darkening for cover in covers]
        terms = dict(zip(_TERMS, [*pictures, rgba[..., :3] * self._weight], strict=True))
        terms = {name: term for name, term in terms.items() if reflects or name not in REFLECTION}
        amounts = coloured(supported(terms, self._wanted), self._wanted)
        sun, sky, touch, hidden, glare, mirror = (amounts.get(name, (0, 0, 0)) for name in _TERMS)
        reflection = {"strength": mirror, "darkening": hidden, "glare": glare[1]}
        return Look(
            ground=look.ground,
            shadow=look.shadow.model_copy(update={"density": sun}),
            contact=Contact(density=touch, ambient=sky),
            reflection=look.reflection.model_copy(update=reflection),
        )


def _exp(log: float, least: float, most: float) -> float:
    return math.exp(min(max(log, math.log(least)), math.log(most)))


def _sun_guesses() -> list[Matrix]:
    """A sun from all round at several heights, hard and soft; and plain drop shadows."""
    guesses = []
    for turn in np.linspace(0, math.tau, 20, endpoint=False):
        x, z = math.cos(turn), math.sin(turn)
        for length, spread in ((0.4, -1.5), (0.6, -3), (1.1, -3), (1.3, -1.8), (2, -3), (3.3, -3)):
            guesses.append([length * x, length * z, spread, -3.3, *_SUN.usual[4:]])
        guesses.append([0, 1, -5, -2.5, -2, 0, 3, 0.3 * x, 0.3 * z, 0])
    return [np.array(each) for each in guesses]
