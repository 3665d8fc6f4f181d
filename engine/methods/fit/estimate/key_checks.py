"""What a key holds besides light: a grade of the whole plate, an older pose, stray differences."""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.fit.body import Body
from mvoc.engine.methods.fit.camera import Camera, Glimpse
from mvoc.engine.methods.fit.filters import BLACK, GAMMA, soft
from mvoc.engine.pixels.boxes import Box, reframed
from mvoc.engine.pixels.layers import Layers, resized, size_of, visibility

# Poses are compared where the element is about this many pixels in size.
_POSE_SIZE = 96
# On a display: colours that are plainly different, and a difference that can just be seen.
_DISTINCT, _VISIBLE = 0.1, 0.012
# In frame widths. An image model may move a picture a little.
_MOST_SLIDE = 0.005
# The shares of an element that may be missing from a key, without and with a double beside it.
_MOST_MISSING, _MOST_MOVED = 0.3, 0.04


def overall_gain(layers: Layers, key: Pixels) -> Pixels:
    """The key's grade of the whole frame, which belongs to no element. 1 if there is none."""
    samples = np.flatnonzero(layers.ground() == 1)[::7]
    before, after = (np.maximum(x.reshape(-1, 3)[samples], 0) + BLACK for x in (layers.plate, key))
    return np.asarray(np.median(after / before, axis=0) if len(before) else np.ones(3), np.float32)


def has_other_pose(layers: Layers, key: Pixels, name: str, body: Body) -> bool:
    """Light changes an element's colours, but does not move its outline or its detail."""
    box = body.box.grown(round(body.size / 2)).within(Box(0, 0, *body.frame)) or body.box
    zoom = min(_POSE_SIZE / body.size, 1)
    size = max(round(box.size[0] * zoom), 1), max(round(box.size[1] * zoom), 1)
    near = layers.cropped(box)
    shows = near.elements[name][..., 3:] * visibility(near.elements)[1][name]
    own, ground = (resized(each, size)[..., 0] for each in (shows, near.ground()))
    plate, paste, painted = (
        _on_display(resized(each, size)) for each in (near.plate, near.paste(), key[box.slices])
    )
    solid, clear = own > 0.9 * own.max(), ground > 0.99
    if own.max() < 0.5 or solid.sum() < 30:
        return False
    return _is_missing(plate, paste, painted, solid, clear) or _has_slipped(
        paste, painted, own, round(body.size * zoom / 2)
    )


def has_other_view(layers: Layers, key: Pixels) -> bool:
    """Whether the camera stood elsewhere, as it did on another frame."""
    camera, ground = Camera(), layers.ground()
    for picture in (layers.plate, key):
        camera.follow(Glimpse.of(picture, ground))
    return bool(
        np.hypot(*camera.slides[-1]) * size_of(key)[0] > max(_MOST_SLIDE * size_of(key)[0], 2)
    )


def stray_share(painted: Pixels, ours: Pixels, near: np.ndarray) -> float:
    """The share of the frame that the key changes outside `near`, where we change nothing."""
    step = max(len(near) // 540, 1)
    sample = slice(None, None, step), slice(None, None, step)
    difference = abs(soft(_on_display(painted[sample]) - _on_display(ours[sample]), 1)).max(axis=2)
    return float(np.mean((difference > _VISIBLE) & ~near[sample]))


def _on_display(linear: Pixels) -> Pixels:
    return np.asarray(linear.clip(0, 1) ** np.float32(1 / GAMMA))


def _is_missing(
    plate: Pixels, paste: Pixels, key: Pixels, solid: np.ndarray, clear: np.ndarray
) -> bool:
    """The key shows the bare plate, grain for grain, where the element now stands out from it."""
    stands_out, change = (abs(each - plate).max(axis=2) for each in (paste, key))
    bare = cv2.boxFilter((change < _VISIBLE).astype(np.float32), -1, (3, 3)) > 0.5
    gone = solid & bare & (change < _VISIBLE) & (stands_out > _DISTINCT)
    dry = slice(_waterline(gone, solid & (stands_out > _DISTINCT)))
    missing = np.sum(gone[dry]) / solid.sum()
    # A shadow keeps the ground's hue, and does not brighten it.
    ratio = (key + 0.05) / (plate + 0.05)
    solid_thing = (change > _DISTINCT) & (
        (ratio.max(axis=2) > 1.15) | (np.ptp(ratio, axis=2) > 0.3)
    )
    double = np.sum((clear & solid_thing)[dry]) / solid.sum()
    return bool(missing > _MOST_MISSING or min(missing, 2 * double) > _MOST_MOVED)


def _waterline(gone: np.ndarray, solid: np.ndarray) -> int:
    """The row below which an element is all painted out, as in water; at most half of it is."""
    widths = solid.sum(axis=1)
    shows = (gone.sum(axis=1) < 0.6 * widths) | (np.cumsum(widths) < widths.sum() / 2)
    return int(np.flatnonzero(shows).max(initial=0)) + 1


def _has_slipped(paste: Pixels, key: Pixels, own: Pixels, reach: int) -> bool:
    """The element's edges match much better somewhere else. This needs no clean plate."""
    ours, theirs = (_edges(each) for each in (paste, key))
    near = cv2.dilate((own > 0.1).astype(np.uint8), np.ones((3, 3)))
    box = Box.around(near)
    assert box
    around = reframed(theirs, Box(0, 0, *size_of(own)), box.grown(reach))
    matches = cv2.matchTemplate(
        around, ours[box.slices], cv2.TM_CCOEFF_NORMED, mask=near[box.slices]
    )
    matches = np.nan_to_num(matches, nan=0, posinf=0, neginf=0)
    here = matches[reach - 1 : reach + 2, reach - 1 : reach + 2].max()
    return bool(matches.max() > max(0.6, here + 0.15))


def _edges(picture: Pixels) -> Pixels:
    down, right = (cv2.Sobel(soft(picture, 0.7), cv2.CV_32F, dx, 1 - dx) for dx in (0, 1))
    return np.asarray(np.sqrt(np.hypot(down, right).max(axis=2) + 1e-3), np.float32)
