"""Refines rough looks into one scene: a camera, a light and any wall, for all elements and keys."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Look
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.estimate import shapes, solve
from mvoc.engine.methods.fit.estimate.densities import has_reflection
from mvoc.engine.methods.fit.estimate.evidence import NO_SUN, Surround, in_grey
from mvoc.engine.methods.fit.estimate.plate_lamp import lamp_in
from mvoc.engine.methods.fit.estimate.shapes import Priors, Unknowns
from mvoc.engine.methods.fit.estimate.solve import Search, left_over
from mvoc.engine.methods.fit.scene.light import Beam, seen_from
from mvoc.engine.methods.fit.scene.view import CameraMove, Viewpoint
from mvoc.engine.pixels.layers import Matrix
from mvoc.engine.pixels.memo import Memo

# This function returns how the camera moves from one frame to another.
MoveOf = Callable[[int, int], CameraMove]


class Sighting:
    """One element on one key, with its rough look. `camera` is what the track says there."""

    def __init__(self, frame: int, name: str, view: Surround, look: Look, camera: Priors) -> None:
        self.frame, self.name, self.view, self.look, self.camera = frame, name, view, look, camera
        mirror = view.mirror_terms(look) if has_reflection(look) else []
        self._wanted, self._darkening, *self._fixed = in_grey(view.wanted, view.darkening, *mirror)
        self._outlier = priors.OUTLIER * float(np.quantile(abs(self._wanted), 0.99)) + 1e-4
        # This is the error if no shadow is drawn.
        self.without = solve.energy(self._softened(left_over(self._fixed, self._wanted)))

    @property
    def foot(self) -> tuple[float, float]:
        return Viewpoint.of(self.look.ground, self.view.figure.body.frame).foot

    def miss(self, look: Look, sky: list[Pixels]) -> Pixels:
        """Return the error that a look's shadow leaves. Large errors count in proportion."""
        covers = self.view.sun(look, look.shadow), *sky
        error = left_over([*self._fixed, *(x * self._darkening for x in covers)], self._wanted)
        return self._softened(error)

    def _softened(self, error: Pixels) -> Pixels:
        size = np.sqrt(1 + (error / np.float32(self._outlier)) ** 2)
        return np.asarray(error * np.sqrt(2 / (1 + size)), np.float32)

    def error(self, look: Look) -> float:
        return solve.energy(self.miss(look, self.view.sky(look)))


class _Solution(NamedTuple):
    looks: list[Look]
    error: float


def solve_scene(sightings: list[Sighting], move: MoveOf) -> list[Look]:
    """Return each sighting's look. One keeps a light of its own only if the scene's misses it."""
    own = [_Scene([each], move).refined([each.look]).looks[0] for each in sightings]
    best = _Scene(sightings, move).lit_by_one(own)
    # An element that shows little on its key must not get a light of its own from that little.
    least = float(np.mean([each.without for each in sightings]))

    def chosen(each: Sighting, alone: Look, shared: Look) -> Look:
        errors = each.error(alone), each.error(shared), max(each.without, least)
        return alone if solve.beats(*errors, priors.OWN_LIGHT_MARGIN) else shared

    return list(map(chosen, sightings, own, best.looks))


class _Scene:
    """The scene's values are stated from the first sighting's foot. A body's have its name."""

    def __init__(self, sightings: list[Sighting], move: MoveOf) -> None:
        self._all, self._first = sightings, sightings[0]
        self._onwards = {x.frame: move(self._first.frame, x.frame) for x in sightings}
        self._back = {x.frame: move(x.frame, self._first.frame) for x in sightings}
        self._frame, self._aspect = self._first.view.figure.body.frame, self._first.view.aspect

    def lit_by_one(self, own: list[Look]) -> _Solution:
        """Return the scene under a sun, or under a lamp. `own` has each sighting's own sun."""
        is_alone, without = len(own) == 1, sum(each.without for each in self._all)
        far = _Solution(own, self._first.error(own[0])) if is_alone else self.refined(own)
        pool, lamps = lamp_in(self._first.view.evidence, own[0]), [*self._lamps(own)]
        if pool:
            # The plate shows a lamp, so that stands unless the shadows clearly speak for a sun.
            near = self._in_pool(own, pool, lamps)
            # A sun stands in for a lamp only roughly, so look at the plate again.
            if pool := lamp_in(self._first.view.evidence, near.looks[0]):
                near = self._in_pool(near.looks, pool, [])
            return far if solve.beats(far.error, near.error, without, priors.LAMP_MARGIN) else near
        near = self.refined(own, lamps, priors.LAMP) if lamps else far
        return near if solve.beats(near.error, far.error, without, priors.LAMP_MARGIN) else far

    def refined(
        self, looks: list[Look], lights: Sequence[Unknowns] = (), lamp: Priors | None = None
    ) -> _Solution:
        """Start from each look's scene, or from `lights`. `lamp` has the priors of a near light."""
        scenes = [self._as_first(each, x) for each, x in zip(self._all, looks, strict=True)]
        has_sun = [any(look.shadow.density) for look in looks]
        scenes = [x for x, is_lit in zip(scenes, has_sun, strict=True) if is_lit] or scenes
        bodies, known = Unknowns(), self._first.camera | (lamp or {})
        known |= priors.LIGHT if any(has_sun) else {}
        for each, look in reversed([*zip(self._all, looks, strict=True)]):
            own = shapes.values_of(look, self._aspect)
            bodies |= {f"{each.name}/{name}": own[name] for name in priors.BODY}
            known |= {f"{each.name}/{name}": x for name, x in shapes.body_priors(look).items()}
        if walls := [{name: x[name] for name in priors.WALL} for x in scenes if "wall" in x]:
            bodies, known = bodies | walls[0], known | priors.WALL
        starts = [scenes[0] | light for light in lights] if lights else scenes
        starts = [bodies | start for start in starts]
        # Beside a sun, the contact shadow hardly matters to the scene, and so is drawn once.
        skies = [
            each.view.sky(x) if any(has_sun) else None
            for each, x in zip(self._all, looks, strict=True)
        ]

        # Most steps of the search change one body, so the other sightings need no new drawing.
        memo = Memo()

        def own_miss(each: Sighting, look: Look, sky: list[Pixels] | None) -> Pixels:
            return memo.get(each, look, lambda: each.miss(look, sky or each.view.sky(look)))

        def miss(values: Unknowns) -> Pixels:
            return np.concatenate([*map(own_miss, self._all, self._looks(values), skies)])

        is_painted = all(shapes.is_painted(each, known) for each in starts)
        effort = priors.FINE._replace(tail=priors.PAINTED.tail) if is_painted else priors.FINE
        found = Search(known, sum(each.without for each in self._all), effort).best(miss, starts)
        return _Solution(self._looks(found), solve.energy(miss(found)))

    def _in_pool(self, looks: list[Look], pool: Unknowns, lamps: list[Unknowns]) -> _Solution:
        """Refine the plate's lamp, or one of `lamps`. Its nearness stays close to the plate's."""
        usual = pool["nearness"]
        nearness = priors.LAMP["nearness"]._replace(usual=usual, spread=priors.POOL_DOUBT * usual)
        return self.refined(looks, [pool, *lamps], {"nearness": nearness})

    def _lamps(self, looks: list[Look]) -> Iterator[Unknowns]:
        """Yield a lamp wherever the rays from two feet towards their own lights come closest."""
        view = Viewpoint.of(looks[0].ground, self._frame)
        rays = [
            self._ray(each, x, view)
            for each, x in zip(self._all, looks, strict=True)
            if any(x.shadow.density)
        ]
        for (start, way), (other_start, other_way) in combinations(rays, 2):
            steps = np.linalg.lstsq(
                np.column_stack([way, -other_way]), other_start - start, rcond=None
            )[0]
            x, y, z = ((start + steps[0] * way + other_start + steps[1] * other_way) / 2).tolist()
            if steps.min() > 0 and y > 0:
                yield {"x": -x / y, "z": -z / y, "nearness": view.eye / math.hypot(x, y, z)}

    def _ray(self, each: Sighting, look: Look, view: Viewpoint) -> tuple[Matrix, Matrix]:
        """Return a sighting's foot and the way to its light, in the first one's scene."""
        back, width = self._back[each.frame], self._frame[0]
        pixel = back.ground @ (*np.divide(each.foot, width), 1) * (width, width, 1)
        x, z, scale = np.linalg.solve(view.from_ground, pixel)
        turned = seen_from(look, self._first.foot, self._frame, back).look.shadow
        return np.array([x / scale, 0, z / scale]), Beam.of(turned, view).axis

    def _as_first(self, each: Sighting, look: Look) -> Unknowns:
        back = self._back[each.frame]
        return shapes.values_of(
            seen_from(look, self._first.foot, self._frame, back).look, self._aspect
        )

    def _looks(self, values: Unknowns) -> list[Look]:
        light = self._first.look.replace(shadow=shapes.LIT)
        scene, looks = (
            shapes.with_scene(light, shapes.usual(priors.LIGHT) | values, self._aspect),
            [],
        )
        for each in self._all:
            move = self._onwards[each.frame]
            seen = (
                scene
                if each is self._first
                else seen_from(scene, each.foot, self._frame, move).look
            )
            shadow = (
                seen.shadow.replace(density=each.look.shadow.density) if "x" in values else NO_SUN
            )
            look = each.look.replace(
                ground=seen.ground.replace(feet=each.look.ground.feet), shadow=shadow
            )
            looks.append(
                shapes.with_body(look, {x: values[f"{each.name}/{x}"] for x in priors.BODY})
            )
        return looks
