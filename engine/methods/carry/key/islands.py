"""Decides which of a key's changes to the plate are cast by an element, and which are paint."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.carry.parts import Stand
from mvoc.engine.pixels.filters import soft

# An island is a connected area of change. Its strong part has a gain above _STRONG, and its core
# above _CORE. Cores are judged one by one, as soft shade often joins a stain to a shadow.
_STRONG, _CORE = 0.08, 0.25
# These lengths are in element sizes. A core within _TOUCH of an element touches it. A piece of a
# broken shadow lies within _GAP of the rest, and the shadow of a flying element within _FLIGHT.
_TOUCH, _GAP, _FLIGHT = 0.06, 0.6, 2.5
# An opaque core that reaches further than this from the element is behind it, and not part of it.
_ATTACHED = 0.5
# A core has a shadow's colour, or points at a foot, if it is within this many radians of it.
_ANGLE = 0.15
# A core is a fleck of the method's own effect if it lies in it, and its area is below this share
# of the element's.
_FLECK = 0.1
# A core is a reflection if it starts within _BELOW element sizes of a foot, and the method explains
# the share _EXPLAINED of it.
_BELOW, _EXPLAINED = 0.3, 0.85


class FloorChange(NamedTuple):
    """What the key and the method do to the plate, with the elements there, all at a small size."""

    # `gain` is the key's, and `drawn` is what the method drew as the elements' doing.
    gain: Pixels
    drawn: Pixels
    opacity: Pixels
    # This mask marks where the key differs from the method's picture.
    missed: np.ndarray
    # These masks mark the elements, and the plate that neither they nor the holdout cover.
    solid: np.ndarray
    shows: np.ndarray
    stands: list[Stand]


class _Core(NamedTuple):
    tone: Pixels
    points: np.ndarray
    # These are the distances in pixels from the elements to the core's nearest and furthest points.
    nearest: float
    furthest: float
    opacity: float
    # These are the mean of the method's gain there, and the share of the key's that it explains.
    drawn: float
    explained: float


def plate_paint(change: FloorChange) -> np.ndarray:
    """Return a mask of the changes that belong to the plate. The elements cast the others."""
    smooth = soft(change.gain, 1)
    level = abs(smooth).max(axis=2)
    changed = (change.missed | (level > _STRONG)) & change.shows
    labels = _cores(level, changed)
    if not change.stands or not labels.any():
        return np.asarray(changed)
    is_cast = np.r_[False, _are_cast(_describe(labels, smooth, change), change.stands, level.shape)]
    cast, paint = is_cast[labels] | change.solid, (labels > 0) & ~is_cast[labels]
    # A faint change goes with the nearest core, but paint never reaches far beyond its own core.
    to_paint = distance_to(paint)
    reach = 4 + 0.25 * max(stand.size for stand in change.stands)
    islands = _labels(changed)
    has_cast = np.isin(islands, islands[cv2.dilate(cast.view(np.uint8), np.ones((3, 3))) > 0])
    return np.asarray(changed & (~has_cast | (to_paint < np.minimum(distance_to(cast), reach))))


def distance_to(mask: np.ndarray) -> Pixels:
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)
    return np.asarray(np.minimum(distance, 1e5), np.float32)


def _labels(mask: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.connectedComponents(mask.view(np.uint8))[1])


def _peaks(level: Pixels, labels: np.ndarray) -> Pixels:
    """Return, for each pixel, the highest level in the area that has its label."""
    peaks = np.zeros(labels.max() + 1, np.float32)
    np.maximum.at(peaks, labels.ravel(), level.ravel())
    return np.asarray(peaks[labels])


def _cores(level: Pixels, changed: np.ndarray) -> np.ndarray:
    """Label the cores. In a faint island, the core is the stronger half."""
    strong = changed & (level > np.minimum(_STRONG, _peaks(level, _labels(changed)) / 2))
    return _labels(strong & (level > np.minimum(_CORE, _peaks(level, _labels(strong)) / 2)))


def _describe(labels: np.ndarray, gain: Pixels, change: FloorChange) -> list[_Core]:
    away, cores = distance_to(change.solid), []
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        inside = labels[box] == label
        points = (np.argwhere(inside) + np.array([box[0].start, box[1].start]))[:, ::-1]
        values, distance, opacity, drawn = (
            each[box][inside] for each in (gain, away, change.opacity, change.drawn)
        )
        reach = distance.min(), distance.max()
        by_method = (
            abs(drawn).mean(),
            1 - np.sum((values - drawn) ** 2) / (np.sum(values**2) + 1e-9),
        )
        cores.append(_Core(values.sum(axis=0), points, *reach, opacity.mean(), *by_method))
    return cores


def _are_cast(cores: list[_Core], stands: list[Stand], shape: tuple[int, ...]) -> np.ndarray:
    size = max(stand.size for stand in stands)
    is_cast = np.array([_is_attached(core, stands) for core in cores])
    # Shadows are grey, or have the colour of those that touch the elements.
    touching = [np.minimum(core.tone, 0) for core, x in zip(cores, is_cast, strict=True) if x]
    tones = -np.ones(3), np.sum([np.zeros(3), *touching], axis=0)
    is_shade = np.array([_is_shade(core, tones) for core in cores])
    is_cast |= [len(core.points) < _FLECK * size**2 and core.drawn > 0.01 for core in cores]
    is_cast |= [_points_at_a_foot(core, stands) for core in cores]
    if not (is_cast & is_shade & [len(core.points) > _FLECK * size**2 for core in cores]).any():
        is_cast |= is_shade & [core.nearest < _FLIGHT * size for core in cores]
    while True:
        shadows = np.zeros(shape, bool)
        for index in np.flatnonzero(is_cast):
            shadows[*cores[index].points.T[::-1]] = True
        gap = distance_to(shadows)
        is_near = [gap[*core.points.T[::-1]].min() < _GAP * size for core in cores]
        if not (pieces := is_shade & is_near & ~is_cast).any():
            return is_cast
        is_cast |= pieces


def _is_attached(core: _Core, stands: list[Stand]) -> bool:
    """Return whether a core touches an element, and is not a patch that lies behind it."""
    stand = min(stands, key=lambda x: np.hypot(*(core.points - x[:2]).T).min() / x.size)
    is_above_foot = core.points[:, 1].max() < stand.y - _TOUCH * stand.size
    is_behind = core.opacity > 0.5 and is_above_foot and core.furthest > _ATTACHED * stand.size
    # A reflection starts faintly, so its core lies a little way below the foot.
    is_below = np.hypot(*(core.points - stand[:2]).T).min() < _BELOW * stand.size
    is_reflection = is_below and core.explained > _EXPLAINED
    return bool(is_reflection or (core.nearest < max(_TOUCH * stand.size, 2) and not is_behind))


def _is_shade(core: _Core, tones: tuple[np.ndarray, ...]) -> bool:
    return core.opacity < 0.7 and any(_cosine(core.tone, x) > np.cos(_ANGLE) for x in tones)


def _points_at_a_foot(core: _Core, stands: list[Stand]) -> bool:
    """Return whether a core is a long dark shape in line with a foot, as a low sun's shadow is."""
    spread, axes = np.linalg.eigh(np.cov(core.points.T, bias=True) + np.eye(2))
    lines = (core.points.mean(axis=0) - stand[:2] for stand in stands)
    is_aimed = any(abs(_cosine(line, axes[:, 1])) > np.cos(_ANGLE) for line in lines)
    return bool(is_aimed and spread[1] > 9 * spread[0] and core.tone.sum() < 0)


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-12))
