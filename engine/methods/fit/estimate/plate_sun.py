"""Guesses the sun from the shadows that the plate's own objects cast on its ground.

Shade is darker and bluer than lit ground, and an object has another hue. From the foot of each
object, a ray in each direction measures how far shade runs that way.
"""

import math

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Shadow
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.scene.view import Viewpoint
from mvoc.engine.pixels.filters import BLACK, soft
from mvoc.engine.pixels.layers import Matrix, resized

_WARMTH_AND_GREEN = np.array([[1, 0, -1], [-0.5, 1, -0.5]], np.float32)
_DIRECTIONS = np.arange(0, 360, 3)
_LEAST_GROUND_PIXELS = 100


def plate_sun(plate: Pixels, ground: Pixels, view: Viewpoint) -> Shadow | None:
    """Return the light that the plate's shadows agree on, if they do. `ground` is a matte."""
    zoom = priors.SUN_WIDTH / plate.shape[1]
    size = priors.SUN_WIDTH, max(round(plate.shape[0] * zoom), 1)
    stops = np.log2(np.maximum(soft(resized(plate, size), 0.7), 0) + np.float32(BLACK))
    nearness = ((np.arange(size[1]) + 0.5)[:, None] / zoom - view.horizon) / view.eye
    shows = (resized(ground, size)[..., 0] > 0.99) & (nearness > priors.FARTHEST_GROUND)
    if (is_near := shows & (nearness > priors.NEAR_GROUND)).sum() < _LEAST_GROUND_PIXELS:
        return None
    stops -= _lit_colour(stops[is_near])
    is_shade, is_object = _classified(stops)
    feet = np.argwhere(_feet(is_object) & shows)[:, ::-1] + 0.5
    if not len(feet):
        return None
    marks = np.where(is_shade & shows, 1, np.where(is_object, -0.2, -1)).astype(np.float32)
    votes = _votes(marks, feet, np.diag([zoom, zoom, 1]) @ view.from_ground)
    best = _DIRECTIONS[np.argmax(votes)]
    rival = votes[abs((_DIRECTIONS - best + 180) % 360 - 180) > priors.OTHER_SUN].max()
    if votes.max() < priors.SUN_AGREEMENT * rival + priors.LEAST_SUN_VOTES:
        return None
    density = (1 - np.exp2(np.median(stops[marks == 1], axis=0))).clip(0, priors.MOST_DENSITY)
    shape = {"length": priors.GUESSED_LENGTH, "spread": priors.GUESSED_SPREAD}
    return Shadow(density=density.round(4).tolist(), direction=best, on_element=1, **shape)


def _lit_colour(stops: Pixels) -> Pixels:
    level = stops.mean(axis=1)
    low, high = np.quantile(level, priors.LIT_GROUND)
    return np.asarray(np.median(stops[(level >= low) & (level <= high)], axis=0))


def _classified(stops: Pixels) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the patches of shade that lie on lit ground, and of the objects."""
    depth, (warmth, green) = -stops.mean(axis=2), cv2.split(cv2.transform(stops, _WARMTH_AND_GREEN))
    is_object = (warmth > 2 * priors.OTHER_HUE) | (abs(green) > priors.OTHER_HUE)
    is_dark = depth > priors.GUESSED_SHADE
    is_shade = is_dark & (warmth < 0) & ~is_object
    count, patches = cv2.connectedComponents(is_shade.view(np.uint8))
    around = cv2.dilate(patches.astype(np.float32), np.ones((5, 5))).astype(int) * ~is_shade
    lit, border = (
        np.bincount(around[x], minlength=count) for x in (~is_dark & ~is_object, ~is_shade)
    )
    # Wide shade may be a dark wall or the night, and points nowhere.
    is_small = np.bincount(patches.ravel()) < priors.MOST_SHADE * is_shade.size
    return is_shade & (is_small & (lit > priors.LIT_BORDER * border))[patches], is_object


def _feet(is_object: np.ndarray) -> np.ndarray:
    """Return the pixels just below the columns of objects that are at least a few pixels tall."""
    tall = cv2.morphologyEx(is_object.view(np.uint8), cv2.MORPH_OPEN, np.ones((7, 1))) > 0
    return np.asarray(np.pad(tall[:-1], ((1, 0), (0, 0))) & ~tall)


def _votes(marks: Pixels, feet: np.ndarray, from_ground: Matrix) -> Matrix:
    """Return, for each direction on the ground, how far the `marks` of shade run from the feet."""
    steps, votes = np.arange(1, priors.SHADE_RUN)[:, None], []
    feet = feet[:: len(feet) // 2000 + 1]
    for angle in np.radians(_DIRECTIONS):
        # A line on the ground is a line in the picture, towards its direction's vanishing point.
        x, y, w = from_ground @ (math.cos(angle), math.sin(angle), 0)
        ways = (x, y) - w * feet
        across, down = (ways / np.linalg.norm(ways, axis=1, keepdims=True)).T
        places = np.dstack([feet[:, 0] + steps * across, feet[:, 1] + steps * down]) - 0.5
        seen = cv2.remap(marks, places.astype(np.float32), None, cv2.INTER_LINEAR)
        runs = np.cumsum(seen, axis=0).max(axis=0).clip(0) / len(steps)
        # Poles and reflections are dark and upright too, so only a run across the picture counts.
        votes.append(np.sum((runs * across) ** 2))
    return np.array(votes)
