"""What one key shows around one element, and the terms that effects would add there.

A *term* is one effect's change to display values, at full strength.
"""

import math
from typing import NamedTuple

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Look, Shadow
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.draw.backdrop import Backdrop
from mvoc.engine.methods.fit.draw.cast import Caster
from mvoc.engine.methods.fit.draw.floor import Figure, Floor, floor_of, shadow_and_light, sunlight
from mvoc.engine.methods.fit.draw.mirror import mirrored
from mvoc.engine.methods.fit.scene.balls import Balls
from mvoc.engine.pixels.boxes import Box, PixelPatch, reframed
from mvoc.engine.pixels.filters import ramp, soft, visibility_of_error
from mvoc.engine.pixels.layers import resized, rgb_of, three_channels

# This is the shadow of a look whose key shows no sun. It is invisible until an artist gives it a
# density. Merging is off, because a grey shadow cannot be told from dark patches of ground.
NO_SUN = Shadow(merge=0)
# A term's detail lacks this share of its blurred copy.
_BROAD_SHARE = 0.8


class Evidence(NamedTuple):
    """`before` is the comp without shadows or reflections. `open` is how much plate shows."""

    key: Pixels
    before: Pixels
    plate: Pixels
    open: Pixels
    relief: Pixels | None


class Surround:
    """A box of the evidence around one element, scaled so that its size is at most `cells`."""

    def __init__(self, figure: Figure, evidence: Evidence, box: Box, cells: float) -> None:
        body, self._whole, self.evidence = figure.body, figure, evidence
        zoom = min(cells / body.size, 1)
        size = math.ceil(box.size[0] * zoom), math.ceil(box.size[1] * zoom)
        self._backdrop = Backdrop(evidence.plate, box, size, evidence.relief)
        self.box, self.canvas, self.unit = box, self._backdrop.canvas, body.size * zoom
        self.aspect = body.frame[1] / body.frame[0]
        self._plate = self._backdrop.plate
        self._sheen = self._backdrop.sheen(self.canvas.box)
        shows = np.square(np.square(evidence.open[box.slices]))
        self.shows = resized(shows, size)
        self.key, self._bare = (
            np.asarray(resized(x[box.slices] * shows, size) / self.shows.clip(1e-6), np.float32)
            for x in (evidence.key, evidence.before)
        )
        self.figure = figure._replace(rgba=resized(figure.rgba, body.grid(cells)))
        self._balls = Balls.of(body, self.unit), Balls.of(body, priors.SOFT_CELLS * 0.7)
        self._broad = 0.12 * self.unit
        self._broad_share = three_channels(
            _BROAD_SHARE * self.shows / np.maximum(soft(self.shows, self._broad), 0.05)
        )
        self.from_foot = self._distance_from(body.foot) / self.unit
        self.among([], [])

    def __getstate__(self) -> dict[str, object]:
        """Leave the full-size pictures out of a search's copy, which only draws terms."""
        large = "evidence", "_backdrop", "_whole", "_company"
        return {name: value for name, value in vars(self).items() if name not in large}

    @classmethod
    def wide(cls, figure: Figure, evidence: Evidence) -> "Surround":
        """Return a coarse view of everywhere that the element's shadows could reach."""
        body, frame = figure.body, Box(0, 0, *figure.body.frame)
        (x, y), (across, up, down) = body.foot, np.multiply(priors.SEARCH_REACH, max(body.box.size))
        box = Box.covering(x - across, y - up, x + across, y + down).within(frame) or frame
        return cls(figure, evidence, box, priors.SEARCH_SIZE)

    def closer(self, box: Box, cells: float, pixels: int) -> "Surround":
        """Return a view of `box` with the same other elements, and at most so many pixels."""
        affordable = self._whole.body.size * math.sqrt(pixels / math.prod(box.size))
        cells = max(min(cells, affordable), priors.SEARCH_SIZE)
        return Surround(self._whole, self.evidence, box, cells).among(*self._company)

    def among(self, others: list[Figure], known: list[tuple[Figure, Look]]) -> "Surround":
        """Take account of the other elements. The looks of some of them may be `known`."""
        self._company = others, known
        drawn = (floor_of(figure, look, self._backdrop) for figure, look in known)
        floors = [*filter(None, drawn)]
        self.before = self._with_floors(self._bare, floors)
        self.weight = visibility_of_error((self.before + self.key) / 2) * np.sqrt(self.shows)
        is_nearest = np.ones_like(self.from_foot, bool)
        for other in others:
            is_nearest &= self.from_foot <= self._distance_from(other.body.foot) / self.unit
        self.weight *= np.where(is_nearest, 1, priors.OTHERS_TRUST).astype(np.float32)
        # Give highlights little weight, so that a lamp's reflection does not decide the fit.
        self.weight *= 1 - 0.9 * ramp(self._sheen[1].mean(axis=2, keepdims=True), 0, 0.4)
        self.wanted = (self.key - self.before) * self.weight
        self.darkening = -self._bare * self.weight
        lost = 1 - sunlight(floors, self.canvas.box)[..., 1:2]
        self._unshaded = 1 - lost / max(lost.max(), 0.05)
        return self

    def sun(self, look: Look, shadow: Shadow) -> Pixels:
        return np.asarray(self._cover(look, shadow) * self._unshaded)

    def hides_shadow(self, look: Look) -> bool:
        """Return whether the key shows too little of the ground on which a shadow would lie."""
        cover = self._cover(look, look.shadow)
        return bool(np.sum(cover * self.shows * self._unshaded) < priors.HIDDEN * cover.sum())

    def sky(self, look: Look) -> list[Pixels]:
        caster = Caster(self._balls[1], look.ground, self.figure.stance, self.canvas)
        return [self._on_canvas(cast()) for cast in (caster.sky, caster.touch)]

    def mirror(self, look: Look) -> Pixels:
        body, stance, rgba = self.figure
        patch = mirrored(rgba, body, look, stance, self.canvas, self._plate)
        return self._on_canvas(patch, 4)

    def shadow_terms(self, look: Look) -> list[Pixels]:
        return [cover * self.darkening for cover in (self.sun(look, look.shadow), *self.sky(look))]

    def mirror_terms(self, look: Look) -> list[Pixels]:
        rgba = self.mirror(look)
        hidden = three_channels(rgba[..., 3]) * self.darkening
        return [hidden, *(hidden * each for each in self._sheen), rgb_of(rgba) * self.weight]

    def drawn(self, look: Look) -> Pixels:
        floor = floor_of(self.figure, look, self._backdrop)
        return self._with_floors(self.before, [floor] if floor else [])

    def detail(self, term: Pixels) -> Pixels:
        """Remove most low frequencies, since only fine detail identifies a reflection."""
        term = np.asarray(term, np.float32)
        return term - soft(term, self._broad) * self._broad_share

    def _with_floors(self, picture: Pixels, floors: list[Floor]) -> Pixels:
        shadow, light = shadow_and_light(floors, self.canvas.box)
        return picture * shadow + light

    def _cover(self, look: Look, shadow: Shadow) -> Pixels:
        if shadow == NO_SUN:
            return self._on_canvas(None)
        caster = Caster(self._balls[0], look.ground, self.figure.stance, self.canvas)
        return self._on_canvas(caster.sun(shadow))

    def _distance_from(self, point: tuple[float, float]) -> Pixels:
        x, y, _ = self.canvas.view @ (*point, 1)
        rows, columns, _ = np.ogrid[: self.canvas.box.bottom, : self.canvas.box.right, :1]
        return np.asarray(np.hypot(columns - x, rows - y), np.float32)

    def _on_canvas(self, patch: PixelPatch | None, depth: int = 1) -> Pixels:
        if patch is None:
            return np.zeros((*self.canvas.box.size[::-1], depth), np.float32)
        return reframed(patch.pixels, patch.box, self.canvas.box)


def in_grey(*terms: Pixels) -> list[Pixels]:
    return [term.mean(axis=2, keepdims=True) for term in terms]
