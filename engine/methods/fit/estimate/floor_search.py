"""Finds the shadow, contact and reflection that best explain a key around one element."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Contact, Look
from mvoc.engine.methods.fit.draw.cast import Cloud, StandingCloud
from mvoc.engine.methods.fit.draw.floor import SOFT_CELLS, Backdrop, Figure, Floor, draw_floor
from mvoc.engine.methods.fit.draw.mirror import mirrored
from mvoc.engine.methods.fit.estimate import shapes, solve
from mvoc.engine.methods.fit.estimate.solve import best_shape, left_over
from mvoc.engine.pixels.boxes import Box, PixelPatch, reframed
from mvoc.engine.pixels.filters import ramp, soft, visibility_of_error
from mvoc.engine.pixels.layers import Matrix, resized

# The search runs on a copy in which the element is about this many pixels in size.
_SEARCH_SIZE = 26
# The search reaches this far across, up and down, in units of the element's longest side.
_REACH = 3.5, 1.5, 2
_WEAKEST_REFLECTION = 0.06


class Evidence(NamedTuple):
    """`before` is the comp without shadows or reflections. `open` is how much plate shows."""

    key: Pixels
    before: Pixels
    plate: Pixels
    open: Pixels


class FloorSearch:
    """One element's search. A *term* is one effect's change to display values at full strength."""

    def __init__(self, figure: Figure, evidence: Evidence) -> None:
        body = figure.body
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
        self._figure = figure._replace(rgba=resized(figure.rgba, body.grid(_SEARCH_SIZE)))
        self._clouds = Cloud.of(body, _SEARCH_SIZE), Cloud.of(body, SOFT_CELLS * 0.7)
        foot, (rows, columns, _) = self.canvas.view @ (x, y, 1), np.ogrid[: size[1], : size[0], :1]
        # The distance from the foot is in element sizes.
        self._from_foot = np.hypot(columns - foot[0], rows - foot[1]) / (body.size * zoom)
        self._broad = 0.12 * body.size * zoom
        self._shown_nearby = np.maximum(soft(self._shows, self._broad), 0.05)
        self._blank = shapes.blank_look(row=(y + figure.stance.lift * body.size) / body.frame[1])

    def floor(self, figures: Iterable[tuple[Figure, Look]]) -> Floor:
        drawn = (
            draw_floor(body, rgba, [(look, 1, stance)], self._backdrop)
            for (body, stance, rgba), look in figures
        )
        return reduce(Floor.under, filter(None, drawn), Floor.bare(self.canvas.box))

    def find(self, others: Floor, trust: Pixels | float, hints: Sequence[Look] = ()) -> Look:
        """Return the look that best explains the key, given `others`, the other elements' effects.

        `trust` weights each pixel. The search starts from the shadows in `hints`, if there are any.
        """
        self._weigh(others, trust)
        if abs(self._wanted).max() < solve.FAINTEST:
            return self._blank
        starts = [shapes.sun_values(hint) for hint in hints] or shapes.sun_guesses()
        # A shadow can resemble a reflection, so fit each in turn while the other's shape is fixed.
        glossy = self._find_mirror(self._blank, self._shadow_terms(self._blank)[1:])
        glossy = self._find_sun(glossy, starts, self._mirror_terms(glossy))
        glossy = self._find_mirror(glossy, self._shadow_terms(glossy))
        matt = self._find_sun(self._blank, starts, [])
        if self._shows_reflection(glossy, matt):
            found = self._with_densities(glossy, self._mirror_terms(glossy))
            mirror = found.reflection
            if max(*mirror.strength, *mirror.darkening, mirror.sheen) > _WEAKEST_REFLECTION:
                return found
        return self._with_densities(matt, [])

    def _weigh(self, others: Floor, trust: Pixels | float) -> None:
        before = self._before * others.shadow + others.light
        self._weight = visibility_of_error((before + self._key) / 2) * np.sqrt(self._shows) * trust
        # Give highlights little weight, so that a lamp's reflection does not decide the fit.
        self._weight *= 1 - 0.9 * ramp(self._sheen[1].mean(axis=2, keepdims=True), 0, 0.4)
        self._wanted = (self._key - before) * self._weight
        self._darkening = -self._before * self._weight
        self._unshaded = 1 - others.sun[..., 1:2] / max(others.sun[..., 1].max(), 0.05)

    def _on_canvas(self, patch: PixelPatch | None, depth: int = 1) -> Pixels:
        if patch is None:
            return np.zeros((*self.canvas.box.size[::-1], depth), np.float32)
        return reframed(patch.pixels, patch.box, self.canvas.box)

    def _sun(self, look: Look) -> Pixels:
        standing = StandingCloud(self._clouds[0], look.ground, self._figure.stance)
        return np.asarray(self._on_canvas(standing.sun(look.shadow, self.canvas)) * self._unshaded)

    def _sky(self, look: Look) -> list[Pixels]:
        standing = StandingCloud(self._clouds[1], look.ground, self._figure.stance)
        return [self._on_canvas(cast(self.canvas)) for cast in (standing.sky, standing.touch)]

    def _mirror(self, look: Look) -> Pixels:
        body, stance, rgba = self._figure
        patch = mirrored(rgba, body, look.reflection, look.ground, stance, self.canvas)
        return self._on_canvas(patch, 4)

    def _shadow_terms(self, look: Look) -> list[Pixels]:
        return [cover * self._darkening for cover in (self._sun(look), *self._sky(look))]

    def _mirror_terms(self, look: Look) -> list[Pixels]:
        rgb, alpha = np.split(self._mirror(look), [3], axis=2)
        return [*(alpha * each * self._darkening for each in (1, *self._sheen)), rgb * self._weight]

    def _detail(self, term: Pixels) -> Pixels:
        """Remove most low frequencies, since only fine detail identifies a reflection."""
        broad = soft(term.astype(np.float32), self._broad) / self._shown_nearby
        return np.asarray(term - 0.8 * broad * self._shows, np.float32)

    def _find_sun(self, look: Look, starts: list[Matrix], mirror: list[Pixels]) -> Look:
        """Fit the sun's shadow in grey, for speed, and at first with a fixed contact shadow."""
        wanted, darkening, *fixed = (
            each.mean(axis=2, keepdims=True) for each in (self._wanted, self._darkening, *mirror)
        )
        usual_sky = self._sky(look)

        def miss(values: Matrix, sky: list[Pixels] | None = None) -> Pixels:
            each = shapes.with_sun(look, values)
            covers = self._sun(each), *(sky or self._sky(each))
            return left_over([*fixed, *(cover * darkening for cover in covers)], wanted)

        without = left_over(fixed, wanted) if fixed else wanted.ravel()
        rough = best_shape(lambda v: miss(v, usual_sky), shapes.SUN, starts, without, 2, rounds=7)
        return shapes.with_sun(look, best_shape(miss, shapes.SUN, [rough], without, 1, rounds=5))

    def _find_mirror(self, look: Look, shadows: list[Pixels]) -> Look:
        wanted, *fixed = map(self._detail, [self._wanted, *shadows])

        def miss(values: Matrix) -> Pixels:
            terms = self._mirror_terms(shapes.with_mirror(look, values))
            return left_over([*fixed, *map(self._detail, terms)], wanted)

        starts, without = shapes.mirror_guesses(), left_over(fixed, wanted)
        best = best_shape(miss, shapes.MIRROR, starts, without, 2, rounds=6)
        return shapes.with_mirror(look, best)

    def _shows_reflection(self, look: Look, matt: Look) -> bool:
        """Return whether `look` fits clearly better than `matt`, the best shadow-only look."""
        shadows, alone = ([*map(self._detail, self._shadow_terms(each))] for each in (look, matt))
        *dark, light = map(self._detail, self._mirror_terms(look))
        wanted, there = self._detail(self._wanted), self._mirror(look)[..., 3].ravel() > 0.05
        none, outline, picture = (
            float(np.sum(left_over(terms, wanted).reshape(-1, 3)[there] ** 2))
            for terms in (alone, shadows + dark, [*shadows, *dark, light])
        )
        # Compare with the error that the fit removes, not with all of the error, since an
        # AI-generated key differs from the comp everywhere.
        whole = float(np.sum(wanted**2) - np.sum(left_over([*shadows, *dark, light], wanted) ** 2))
        # A very blurry reflection may be only bounced light, so its colours are not evidence.
        is_sharp = look.reflection.softness < shapes.SOFTEST_MIRROR
        has_picture = is_sharp and min(none, outline) - picture > max(0.15 * outline, 0.01 * whole)
        # A dark element reflects only as an outline, which must fit far better than any shadow.
        return has_picture or none - picture > max(0.2 * none, 0.03 * whole)

    def _starts_at_foot(self, terms: dict[str, Pixels]) -> bool:
        """Return whether the key shows the shadow near the foot, as it would for a real shadow."""
        distance, energy = self._from_foot, terms["sun"] ** 2
        is_near = distance * energy.sum() < 0.6 * np.sum(distance * energy)
        if np.sum(energy * is_near) <= 0.01 * energy.sum():
            return True
        others = [term for name, term in terms.items() if name in solve.REFLECTION]
        parts = [terms["sun"] * is_near, terms["sun"] * ~is_near, *others]
        near, far = solve.amounts_of(parts, self._wanted)[:2]
        # A painted shadow may be uneven. Be stricter beside a reflection, which can mimic a shadow.
        return bool(near > (0.55 if others else 0.4) * far)

    def _with_densities(self, look: Look, mirror: list[Pixels]) -> Look:
        names = solve.SHADOWS + solve.REFLECTION
        terms = dict(zip(names, self._shadow_terms(look) + mirror, strict=False))
        if not self._starts_at_foot(terms):
            del terms["sun"]
        amounts = solve.coloured(
            solve.supported(terms, self._wanted), self._wanted, self._darkening
        )
        sun, sky, touch, hidden, sheen, glare, light = (
            amounts.get(name, (0, 0, 0)) for name in names
        )
        reflection = {"strength": light, "darkening": hidden, "sheen": sheen[1], "glare": glare[1]}
        return Look(
            ground=look.ground,
            shadow=look.shadow.replace(density=sun),
            contact=Contact(density=touch, ambient=sky),
            reflection=look.reflection.replace(**reflection),
        )
