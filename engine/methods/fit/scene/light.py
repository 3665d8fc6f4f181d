"""A light as it stands over one element, and how a look's scene is seen from another place."""

import math
from typing import NamedTuple

import numpy as np

from mvoc.bridge.shot.look import Ground, Look, Shadow
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.scene.view import CameraMove, Viewpoint
from mvoc.engine.pixels.boxes import Size
from mvoc.engine.pixels.layers import Matrix


class Beam(NamedTuple):
    """A light in scene coordinates. `axis` is a unit vector from the foot towards it."""

    axis: Matrix
    # This is 1 over the light's distance, and so 0 for the sun.
    nearness: float
    # This unit vector lies along the shadow on the ground, as x and z.
    heading: tuple[float, float]

    @classmethod
    def of(cls, shadow: Shadow, view: Viewpoint) -> "Beam":
        cos, sin = (
            math.cos(math.radians(shadow.direction)),
            math.sin(math.radians(shadow.direction)),
        )
        axis = np.array([-cos * shadow.length, 1, -sin * shadow.length]) / math.hypot(
            1, shadow.length
        )
        return cls(axis, shadow.nearness / view.eye, (cos, sin))

    @property
    def projection(self) -> Matrix:
        """Return the map from (x, y, z, 1) to the homogeneous picture that the light sees."""
        (cos, sin), (x, y, z) = self.heading, self.axis.tolist()
        across, along = (-sin, 0, cos), (y * cos, -z * sin - x * cos, y * sin)
        return np.column_stack([[across, along, -self.nearness * self.axis], [0, 0, 1]])

    def strength(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """Return the light that surfaces get, as a share of what the ground at the foot gets."""
        towards = self.axis.astype(np.float32) - np.float32(self.nearness) * points
        facing = np.maximum(np.sum(towards * normals, axis=-1), 0) / np.float32(self.axis[1])
        return np.asarray(facing / np.sum(towards * towards, axis=-1) ** 1.5)


def density_under(density: np.ndarray | float, strength: np.ndarray | float) -> np.ndarray:
    """Return a shadow's density where its light has another strength, and the sky's is the same."""
    return np.asarray(density * strength / (1 - density + density * strength + 1e-6))


class LocalLook(NamedTuple):
    look: Look
    # The element gets this share of the lamp's light that it got where the look was made.
    lamp_gain: float = 1


def seen_from(look: Look, foot: tuple[float, float], frame: Size, move: CameraMove) -> LocalLook:
    """Restate a look's scene for an element that stands elsewhere, after the camera has moved."""
    old, (width, height) = Viewpoint.of(look.ground, frame), frame
    tilt = (foot[1] - old.horizon - move.tilt * width) / old.focal
    place = {"column": foot[0] / width, "row": foot[1] / height}
    least, most = look.ground.tilt / priors.TILT_RANGE, look.ground.tilt * priors.TILT_RANGE
    place["tilt"] = min(max(tilt, least), most)
    ground = look.ground.replace(**place, **_moved_wall(look.ground, move, height / width))
    new, to_pixels = Viewpoint.of(ground, frame), np.diag([width, width, 1])
    anchor = np.linalg.solve(
        new.from_ground, to_pixels @ move.ground @ (*np.divide(old.foot, width), 1)
    )
    # As the camera pans right, the picture slides left, and the lights turn anticlockwise.
    turn = -math.degrees(move.pan / ground.lens)
    (shadow, gain), (second, _) = (
        _from_foot(each.replace(direction=each.direction + turn), anchor[:2] / anchor[2], new)
        for each in (look.shadow, look.second_shadow)
    )
    return LocalLook(look.replace(ground=ground, shadow=shadow, second_shadow=second), gain)


def _from_foot(shadow: Shadow, anchor: Matrix, view: Viewpoint) -> tuple[Shadow, float]:
    """Restate a light that is given from the point `anchor` of the ground. Also return its gain."""
    if not shadow.nearness:
        return shadow, 1
    beam = Beam.of(shadow, view)
    x, y, z = (beam.axis + beam.nearness * np.array([anchor[0], 0, anchor[1]])).tolist()
    closer = 1 / math.hypot(x, y, z)
    gain = min(max(closer**2, 1 / priors.MOST_LAMP_GAIN), priors.MOST_LAMP_GAIN)
    moved = shadow.replace(
        density=tuple(density_under(np.array(shadow.density), closer**3).tolist()),
        direction=math.degrees(math.atan2(-z, -x)),
        length=min(math.hypot(x, z) / y, 30),
        nearness=min(shadow.nearness * closer, 10),
        spread=min(shadow.spread * closer, 2),
    )
    return moved, gain


def _moved_wall(ground: Ground, move: CameraMove, aspect: float) -> dict[str, float]:
    if not ground.wall_row:
        return {}
    line = ground.wall_slope, -1, ground.wall_row * aspect - ground.wall_slope / 2
    a, b, c = np.linalg.solve(move.ground.T, line).tolist()
    return {"wall_row": -(a / 2 + c) / b / aspect, "wall_slope": -a / b}
