"""Casts a body's shadows onto the ground and its relief."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Ground, Shadow
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.draw.shadow_map import Discs, shadow_map
from mvoc.engine.methods.fit.draw.sky import hidden_sky
from mvoc.engine.methods.fit.scene.balls import Balls, card_depth
from mvoc.engine.methods.fit.scene.light import Beam, density_under
from mvoc.engine.methods.fit.scene.relief import Receiver
from mvoc.engine.methods.fit.scene.view import Stance, Viewpoint
from mvoc.engine.pixels.boxes import Box, PixelPatch, Size
from mvoc.engine.pixels.filters import ramp, soft
from mvoc.engine.pixels.geometry import mapped, shift, stretch
from mvoc.engine.pixels.layers import Matrix, resized

# Shadow below _TAIL is cut off, so that the plate beyond the shadow stays exactly as it is.
_TAIL = 0.004
_NEAREST = 0.15
_TOUCH = Shadow(length=0, softness=priors.TOUCH_SOFTNESS, spread=priors.TOUCH_SPREAD)
# The light's strength over the receiver is worked out on a grid that is this many times coarser.
_STRENGTH_CELLS = 2


class Canvas(NamedTuple):
    """A drawing area: `view` maps the frame's pixels to the canvas's, and `box` is its extent."""

    view: Matrix
    box: Box
    # This is the relief of the whole frame, if the shot has a depth pass.
    relief: Pixels | None = None

    def in_frame(self, box: Box) -> Box:
        return mapped(box, np.asarray(np.linalg.inv(self.view), np.float64))

    def positions(self, box: Box, size: Size) -> tuple[Pixels, Pixels]:
        """Return the frame's column and row at each cell of a grid of `size` over a box."""
        matrix = np.linalg.inv(self.view) @ shift(*box[:2]) @ stretch(*np.divide(box.size, size))
        x, y = (matrix[n, n] * (np.arange(size[n]) + 0.5) + matrix[n, 2] for n in (0, 1))
        columns, rows = np.meshgrid(x.astype(np.float32), y.astype(np.float32))
        return columns, rows


class Caster:
    """A body that stands in the scene. `ground` must be stated from the body's own foot."""

    def __init__(self, balls: Balls, ground: Ground, stance: Stance, canvas: Canvas) -> None:
        body = self._body = balls.body
        self._ground, self._stance, self._canvas = ground, stance, canvas
        self._view = view = Viewpoint.of(ground, body.frame)
        self._discs, self._cell = balls, balls.cell
        self._balls = balls.standing(view, ground, stance)
        self._nudge = shift(ground.offset_x * body.size, ground.offset_y * body.size)
        self._depth = ground.depth / stance.bulk**ground.feet
        self._receiver = Receiver(view, ground, body.frame, canvas.relief)
        # The balls are stretched along the line of sight, which leaves their outlines as they are.
        sight = np.array([view.foot[0] - view.centre, self._balls[1].mean() - view.eye, view.focal])
        self._stretch = np.eye(3) + (self._depth - 1) * np.outer(sight, sight) / (sight @ sight)

    def sun(self, shadow: Shadow) -> PixelPatch | None:
        """Return the shadow's cover, scaled by the light's strength against that at the foot."""
        beam = Beam.of(shadow, self._view)
        leg = self._discs.hidden_leg(self._balls, self._view, self._ground, self._stance)
        cover = self._cast(shadow, beam, np.hstack([self._balls, leg]), climbs=True)
        if cover is None or (self._is_flat(cover.box) and not beam.nearness):
            return cover
        return PixelPatch(cover.box, cover.pixels * self._depth_of_shadow(shadow, beam, cover.box))

    def sky(self) -> PixelPatch | None:
        hidden, to_ground = hidden_sky(self._balls, self._discs.shares, self._depth)
        matrix = self._canvas.view @ self._nudge @ self._view.from_ground @ to_ground
        box = _landing_box(hidden, matrix, self._canvas.box)
        return box and _finished(
            _on_ground(hidden * np.float32(self._body.opacity), matrix, box, 1), box
        )

    def touch(self) -> PixelPatch | None:
        """Return the shadow of a slice of the body that lies just above the ground."""
        (x, y, z, radius), height = self._balls, priors.TOUCHING * self._body.size
        cut = np.sqrt(np.maximum(radius**2 - np.maximum(y - height, 0) ** 2, 0))
        slices = np.array([x, np.minimum(y, height / 2), z, cut])[:, cut > 0]
        return self._cast(_TOUCH, Beam.of(_TOUCH, self._view), slices, climbs=False)

    def landings(self, shadow: Shadow, columns: Pixels, rows: Pixels) -> Pixels:
        """Return the canvas's columns and rows on which the shadows of the body's pixels fall."""
        z = card_depth(columns, self._view, self._ground, self._stance)
        projection = Beam.of(shadow, self._view).projection
        points = cv2.merge([*self._view.upright(columns, rows, z)])
        landed = cv2.transform(points, self._from_light(projection) @ projection)
        return np.asarray(landed[..., :2] / np.maximum(landed[..., 2:], _NEAREST), np.float32)

    def _from_light(self, projection: Matrix) -> Matrix:
        """Return the homography from the light's picture, over flat ground, to the canvas."""
        to_ground = np.linalg.inv(projection[:, [0, 2, 3]])
        return np.asarray(self._canvas.view @ self._nudge @ self._view.from_ground @ to_ground)

    def _seen_by(self, light: Shadow, beam: Beam, balls: Pixels) -> tuple[Pixels, Matrix]:
        """Return the light's picture of the balls, and the map from its pixels to that picture."""
        seen = beam.projection[:, :3].astype(np.float32) @ balls[:3]
        # A ball that is close to a lamp would cast an endless shadow.
        depth, least_blur = np.maximum(1 + seen[2], 0.3), light.softness * self._body.size
        blurs = (least_blur + light.spread * balls[1] / np.float32(beam.axis[1])) / depth
        axes, widening = beam.projection[:2, :3] @ self._stretch, light.spread * light.length
        discs = Discs(seen[:2] / depth, balls[3] / depth, axes @ axes.T, blurs, widening)
        cover, to_light = shadow_map(discs, least_blur, self._cell)
        return cover * np.float32(self._body.opacity), to_light

    def _cast(self, light: Shadow, beam: Beam, balls: Pixels, climbs: bool) -> PixelPatch | None:
        if not balls.size:
            return None
        cover, to_light = self._seen_by(light, beam, balls)
        from_map = self._from_light(beam.projection) @ to_light
        # The ground is foreshortened, so sample extra rows and average them, to avoid aliasing.
        squash = self._canvas.view[1, 1] * min(self._view.tilt, 1)
        rows = min(math.ceil(1 / (math.hypot(*to_light[0, :2]) * squash)), 4)
        box = _landing_box(cover, from_map, self._canvas.box)
        if climbs and (swept := self._swept(box)) and not self._is_flat(swept):
            to_map = shift(-0.5, -0.5) @ np.linalg.inv(to_light) @ beam.projection
            return _finished(self._on_relief(cover, to_map, swept, min(rows, 2)), swept)
        return box and _finished(_on_ground(cover, from_map, box, rows), box)

    def _swept(self, landing: Box | None) -> Box | None:
        """Return where a shadow may meet a surface, on its way from the body to the ground."""
        own = mapped(self._body.box, self._canvas.view)
        both = landing.joined(own) if landing else own
        return both.grown(round(0.1 * own.size[1])).within(self._canvas.box)

    def _is_flat(self, box: Box) -> bool:
        return self._receiver.is_flat_within(self._canvas.in_frame(box))

    def _on_relief(self, cover: Pixels, to_map: Matrix, box: Box, rows_a_pixel: int) -> Pixels:
        columns, rows = self._canvas.positions(box, (box.size[0], box.size[1] * rows_a_pixel))
        places = cv2.merge([columns, rows, self._receiver.relief(columns, rows)])
        unnudged = np.eye(4)
        unnudged[:2, 3] = -self._nudge[:2, 2]
        x, y, depth = cv2.split(cv2.transform(places, to_map @ self._view.to_scene @ unnudged))
        depth = np.maximum(depth, np.float32(1e-3))
        x, y = (np.asarray(each / depth, np.float32) for each in (x, y))
        return np.asarray(cv2.remap(cover, x, y, cv2.INTER_LINEAR), np.float32)

    def _depth_of_shadow(self, shadow: Shadow, beam: Beam, box: Box) -> Pixels:
        """Return a shadow's density over a box, as a share of its density at the foot."""
        zoom = min(1 / (_STRENGTH_CELLS * self._cell * self._canvas.view[0, 0]), 1)
        size = math.ceil(box.size[0] * zoom), math.ceil(box.size[1] * zoom)
        points, normals = self._receiver.surface(*self._canvas.positions(box, size))
        sky = 1 - priors.SKY_LOST_BY_WALLS * (1 - normals[..., 1].clip(0, 1))
        density = min(max(sum(shadow.density) / 3, 0.3), priors.MOST_DENSITY)
        share = density_under(density, beam.strength(points, normals) / sky) / density
        # A surface that stands between the body and the light takes no shadow from it.
        (cos, sin), size_of_body = beam.heading, self._body.size
        front = float(np.min(self._balls[0] * cos + self._balls[2] * sin))
        behind = ramp(
            points[..., 0] * cos + points[..., 2] * sin - front,
            -0.6 * size_of_body,
            -0.3 * size_of_body,
        )
        return resized(np.asarray(share * behind, np.float32), box.size)[..., None]


def _landing_box(cover: Pixels, matrix: Matrix, within: Box) -> Box | None:
    is_covered = (cover > _TAIL).view(np.uint8)
    outlines, _ = cv2.findContours(is_covered, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    columns, rows = np.vstack([np.zeros((0, 1, 2)), *outlines])[:, 0].T
    points = matrix @ np.array([columns + 0.5, rows + 0.5, np.ones(len(rows))])
    seen = points[:, points[2] > _NEAREST]
    if not seen.size:
        return None
    points, slack = seen[:2] / seen[2], 2 * abs(matrix[:2, :2]).sum(axis=1) + 2
    return Box.covering(*(points.min(axis=1) - slack), *(points.max(axis=1) + slack)).within(within)


def _on_ground(cover: Pixels, matrix: Matrix, box: Box, rows_a_pixel: int) -> Pixels:
    to_box = stretch(1, rows_a_pixel) @ shift(-box.left, -box.top) @ matrix
    by_index = shift(-0.5, -0.5) @ to_box @ shift(0.5, 0.5)
    size = box.size[0], box.size[1] * rows_a_pixel
    return np.asarray(cv2.warpPerspective(cover, by_index, size), np.float32)


def _finished(tall: Pixels, box: Box) -> PixelPatch:
    # Blur slightly, since no real lens gives an edge that is sharper than one pixel.
    laid = soft(resized(tall, box.size), priors.LENS_BLUR)
    return PixelPatch(box, ((laid - _TAIL) / np.float32(1 - _TAIL)).clip(0, 1)[..., None])
