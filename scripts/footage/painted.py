"""A procedural shot for judging the carry: five kinds of paint, a pan, and a figure that turns.

The figure is four ellipsoids. It walks in front of a wall, nears the camera, and turns 70° in 100
frames. The truth has a rim light and a badge on the figure, a shadow of an invented shape, a sign
on the wall, and a stain painted out of the floor. Positions are in frame heights. Light is linear.
"""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from scripts.footage.shapes import Pixels, write_exr

KINDS = ("rim light", "badge", "shadow", "sign", "paint-out")
FIRST_FRAME = 1001
# The set is a picture that covers this many frame heights. The camera pans across it.
_SET = 2.9, 1.4
_FLOOR_LINE, _LENS = 0.74, 2.2
# Each ellipsoid has a centre, measured from the foot in figure heights with y up, and three radii.
_SOLIDS = (
    ((0, 0.38, 0), (0.24, 0.38, 0.19)),
    ((0, 0.86, 0.02), (0.13, 0.14, 0.13)),
    ((-0.27, 0.45, 0), (0.07, 0.22, 0.07)),
    ((0.27, 0.45, 0), (0.07, 0.22, 0.07)),
)
_SHADOW = ((0.2, 0), (0.1, 0.07), (0, 0.19), (-0.2, 0.1), (-0.5, 0.24), (-0.5, 0.11), (-0.95, 0.1),
           (-0.55, 0.02), (-0.7, -0.08), (-0.2, -0.04))  # fmt: skip


class PaintedFrame(NamedTuple):
    plate: Pixels
    element: Pixels
    truth: Pixels
    # Each kind of paint has a mask of where it shows, and of the pixels near there.
    regions: dict[str, np.ndarray]


class PaintedShot:
    """`grain` is the deviation of the grain, as a share of each pixel's value.

    The rim light is the matte less a shifted copy, as a compositor makes one. With `shaded_rim` it
    is rendered from the normals, and so also lights the edges inside the silhouette.
    """

    def __init__(
        self,
        seed: int,
        size: tuple[int, int] = (640, 360),
        grain: float = 0.02,
        shaded_rim: bool = False,
    ) -> None:
        self._seed, self._size, self._grain, self._shaded_rim = seed, size, grain, shaded_rim
        random = np.random.default_rng(seed)
        self._waves = random.normal(0, 1, (14, 3)) * random.uniform(6, 40, (14, 1))
        self._cloth, self._wall, self._floor = random.uniform(0.15, 0.4, (3, 3)).astype(np.float32)
        self._side = int(random.choice([-1, 1]))

    def frame(self, index: int) -> PaintedFrame:
        time = index / 100
        plate, retouched, sign, stain = (self._filmed(each, time) for each in self._set)
        foot, height = np.array([0.5 + 0.55 * time, 0.7 + 0.1 * time]), 0.42 + 0.1 * time
        element, painted, rim, badge = self._figure(foot, height, np.radians(70 * time - 30))
        outline = (foot + height * np.multiply(_SHADOW, (self._side, 1))) * self._size[1]
        shade = _blurred(_polygon(outline, self._size), self._size[1] / 300)
        noise = np.random.default_rng([self._seed, index]).normal(1, self._grain, (2, *plate.shape))
        shows, (on_plate, on_figure) = 1 - element[..., 3], noise.astype(np.float32)
        floor = retouched * on_plate * (1 - shade[..., None] * np.float32([0.66, 0.62, 0.55]))
        element[..., :3] *= on_figure
        truth = painted * on_figure + floor * shows[..., None]
        near = np.ones((self._size[1] // 45 | 1,) * 2)
        layers = (rim, 1 - shows), (badge, 1 - shows), (shade, shows), (sign, shows), (stain, shows)
        regions = [cv2.dilate(each, near) * cover > 0.1 for each, cover in layers]
        return PaintedFrame(
            plate * on_plate, element, truth, dict(zip(KINDS, regions, strict=True))
        )

    def write(self, folder: Path, frames: int) -> None:
        """Write the folders `plate` and `figure`, and the first frame's truth as `key.exr`."""
        for index in range(frames):
            plate, element, truth, _ = self.frame(index)
            write_exr(folder / f"plate/plate.{FIRST_FRAME + index}.exr", plate)
            write_exr(folder / f"figure/figure.{FIRST_FRAME + index}.exr", element)
            if index == 0:
                write_exr(folder / "key.exr", truth)

    @cached_property
    def _set(self) -> tuple[Pixels, Pixels, Pixels, Pixels]:
        """Return the set as filmed and as retouched, and the mattes of the sign and the stain."""
        unit, random = self._size[1], np.random.default_rng(self._seed)
        size = round(_SET[0] * unit), round(_SET[1] * unit)
        x, y = np.meshgrid(*(np.arange(count, dtype=np.float32) / unit for count in size))
        mottle = sum(
            cv2.resize(random.normal(0, 0.06, (n, 2 * n)), size, interpolation=cv2.INTER_CUBIC)
            for n in (9, 30, 110)
        )
        joints = (y * 14 % 1 < 0.12) | ((x * 6 + np.floor(y * 14) / 2) % 1 < 0.05)
        bricks = self._wall * (1 - 0.4 * _blurred(joints.astype(np.float32), 0.7)[..., None])
        clean = np.where(y[..., None] < _FLOOR_LINE, bricks, self._floor) * (1 + mottle[..., None])
        spikes = np.linspace(0, 2 * np.pi, 14, endpoint=False)
        splash = np.c_[np.cos(spikes), np.sin(spikes) / 2] * random.uniform(0.04, 0.12, (14, 1))
        stain = _polygon(np.add(splash, (1.9, 1.09)) * unit, size)
        sign = _polygon(np.array([(1.5, 0.4), (1.86, 0.4), (1.86, 0.56), (1.5, 0.56)]) * unit, size)
        letters = np.zeros(size[::-1], np.uint8)
        place = round(1.53 * unit), round(0.525 * unit)
        cv2.putText(letters, "EXIT", place, 0, unit / 230, 255, max(unit // 100, 1), cv2.LINE_AA)
        board = _mixed(np.float32([0.02, 0.3, 0.08]), np.float32(0.8), letters / np.float32(255))
        filmed = _mixed(clean, np.float32([0.03, 0.02, 0.015]), stain)
        return filmed, _mixed(clean, board, sign), sign, stain

    def _filmed(self, picture: Pixels, time: float) -> Pixels:
        """Return a picture of the set as the camera sees it. The camera turns 14° in 100 frames."""
        turn, (width, unit) = np.radians(14 * time - 7), self._size
        rotation = cv2.Rodrigues(np.array([0.01 * np.sin(5 * time), turn, 0]))[0]
        lens = np.array([[_LENS * unit, 0, width / 2], [0, _LENS * unit, unit / 2], [0, 0, 1]])
        onto_set = np.array([[_LENS, 0, _SET[0] / 2], [0, _LENS, _SET[1] / 2], [0, 0, 1 / unit]])
        matrix = onto_set @ rotation @ np.linalg.inv(lens)
        return cv2.warpPerspective(picture, matrix, self._size, flags=cv2.WARP_INVERSE_MAP | 1)

    def _figure(self, foot: np.ndarray, height: float, turn: float) -> list[Pixels]:
        """Return the figure's RGBA, its painted RGB, and the mattes of the rim and the badge."""
        unit = self._size[1]
        left, top = np.floor((foot - height * np.array([0.4, 1.02])) * unit).astype(int)
        box = np.s_[
            top : top + round(1.05 * height * unit), left : left + round(0.8 * height * unit)
        ]
        rows, columns = np.zeros(self._size[::-1])[box].shape
        # Cast two rays a side through each pixel.
        x, y = np.meshgrid(*((np.arange(2 * n) + 0.5) / 2 for n in (columns, rows)))
        rays = np.dstack([(x + left) / unit - foot[0], foot[1] - (y + top) / unit, 0 * x]) / height
        hit, points, normals = _trace(rays, cv2.Rodrigues(np.array([0, turn, 0]))[0])
        weave = np.sin(points @ self._waves.T).sum(axis=2) / 14**0.5
        light = 0.55 + 0.6 * np.maximum(normals @ (-0.4 * self._side, 0.5, 0.77), 0)
        colour = self._cloth * (np.exp(0.35 * weave) * light)[..., None]
        rim = np.clip((normals @ (self._side * 0.94, 0.34, 0) - 0.72) / 0.2, 0, 1)
        if not self._shaded_rim:
            width = 2 * 0.035 * height * unit
            moved = np.array([[1, 0, -self._side * 0.94 * width], [0, 1, 0.34 * width]])
            rim = 1 - _blurred(
                cv2.warpAffine(hit.astype(np.float32), moved, hit.shape[::-1]), width / 4
            )
        ring = np.hypot(points[..., 0], points[..., 1] - 0.47)
        badge = (ring < 0.085) & (points[..., 2] > 0)
        enamel = np.where(ring[..., None] < 0.045, (0.7, 0.04, 0.03), (0.75, 0.6, 0.08))
        painted = _mixed(colour * (1, 0.9, 0.8), enamel * light[..., None], badge)
        painted += rim[..., None] * np.float32([0.55, 0.4, 0.2])
        layers = []
        for each in (np.dstack([colour, hit]), painted, rim[..., None], badge[..., None]):
            whole = np.zeros((*self._size[::-1], each.shape[2]), np.float32)
            whole[box] = (each * hit[..., None]).reshape(rows, 2, columns, 2, -1).mean(axis=(1, 3))
            layers.append(whole.squeeze())
        return layers


def _trace(rays: np.ndarray, to_figure: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where the rays hit, the points in the figure's own space, and the normals as seen."""
    starts, along = rays @ to_figure.T, to_figure[:, 2]
    nearest = np.full(rays.shape[:2], -np.inf)
    points, normals = np.zeros((2, *rays.shape))
    for centre, radii in _SOLIDS:
        start, step = (starts - centre) / radii, along / radii
        middle = -(start @ step) / (step @ step)
        room = 1 - np.sum((start + middle[..., None] * step) ** 2, axis=2)
        depth = middle + np.sqrt(np.maximum(room, 0) / (step @ step))
        wins = (room > 0) & (depth > nearest)
        nearest[wins], points[wins] = depth[wins], (starts + depth[..., None] * along)[wins]
        normals[wins] = (points[wins] - centre) / np.square(radii) @ to_figure
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-9
    return nearest > -np.inf, points, normals


def _polygon(corners: np.ndarray, size: tuple[int, int]) -> Pixels:
    codes = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(codes, [np.rint((corners - 0.5) * 16).astype(np.int32)], 255, cv2.LINE_AA, 4)
    return codes / np.float32(255)


def _blurred(matte: Pixels, sigma: float) -> Pixels:
    return cv2.GaussianBlur(matte, (0, 0), sigma)


def _mixed(under: np.ndarray, over: np.ndarray, matte: np.ndarray) -> Pixels:
    return np.asarray(under + (over - under) * matte[..., None], np.float32)


def kept(result: Pixels, frame: PaintedFrame) -> dict[str, float]:
    """Return, for each kind of paint, the share of the paste's squared error that is removed."""
    paste = frame.element[..., :3] + frame.plate * (1 - frame.element[..., 3:])
    result, paste, truth = (x.clip(0, 1) ** (1 / 2.2) for x in (result, paste, frame.truth))
    return {
        kind: 1 - float(np.sum((result - truth)[where] ** 2) / np.sum((paste - truth)[where] ** 2))
        for kind, where in frame.regions.items()
    }
