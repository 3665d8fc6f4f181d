"""An element's reflection: turned over about the line that it stands on, blurred and faded."""

import math

import cv2
import numpy as np
from scipy.ndimage import median_filter

from mvoc.bridge.colour import Pixels
from mvoc.bridge.look import Ground, Reflection
from mvoc.engine.geometry import Box, corners, shift, warped
from mvoc.engine.layers import resized, size_of
from mvoc.engine.methods.fit.body import Body
from mvoc.engine.methods.fit.cast import Canvas, Patch
from mvoc.engine.methods.fit.filters import BLACK, ramp, soft
from mvoc.engine.methods.fit.track import Stance

_TAIL = 0.002
_TONE_WIDTH = 48
# Times the floor's usual tone.
_HIGHLIGHT = 1.5
# A rough floor smears what is one size away this many times more than what touches it.
_SMEAR = 3


def mirrored(
    rgba: Pixels, body: Body, look: Reflection, ground: Ground, stance: Stance, canvas: Canvas
) -> Patch | None:
    """Premultiplied RGBA. `rgba` fills the body's box, at any resolution."""
    lift, zoom = stance.lift * ground.jumps * body.size, canvas.view[0, 0]
    level = shift(body.foot[0], body.foot[1] + lift) @ np.array(
        [[1, 0, 0], [stance.slope, 1, 0], [0, 0, 1]]
    )
    turn = shift(0, look.offset * body.size) @ np.diag([1, -look.stretch, 1])
    to_frame = shift(*body.box[:2]) @ np.diag([*np.divide(body.box.size, rgba.shape[1::-1]), 1])
    matrix = canvas.view @ level @ turn @ np.linalg.inv(level) @ to_frame
    sigma = look.softness * body.size * zoom
    points = corners(Box(0, 0, *rgba.shape[1::-1]), matrix)
    box = Box.covering(*points.min(axis=1), *points.max(axis=1)).grown(round(4 * sigma))
    underside = look.underside * body.size * zoom
    box = box.joined(box.moved(0, -math.ceil(underside)))
    shown = box.within(canvas.box)
    if shown is None:
        return None
    sharp = warped(rgba, shift(-shown.left, -shown.top) @ matrix, shown.size).copy()
    sharp[..., 3] = _swept_up(sharp[..., 3], underside)
    below = np.linalg.inv(canvas.view @ level)[1] / body.size
    x, y = (
        np.arange(shown.left, shown.right) + 0.5,
        np.arange(shown.top, shown.bottom)[:, None] + 0.5,
    )
    distance = (below[0] * x + below[1] * y + below[2] - look.offset).astype(np.float32)[..., None]
    far = ramp(distance, 0, 1)
    picture = soft(sharp, sigma * 2 / (1 + _SMEAR)) * (1 - far)
    picture += soft(sharp, sigma * 2 * _SMEAR / (1 + _SMEAR)) * far
    picture *= np.exp(-look.fade * np.maximum(distance, 0))
    return Patch(shown, picture * ramp(picture[..., 3:], _TAIL, 2 * _TAIL))


def _swept_up(alpha: Pixels, rows: float) -> Pixels:
    """The floor sees an element's dark underside, between its picture and its foot."""
    whole = math.floor(rows)
    shorter, longer = (
        cv2.dilate(alpha, np.ones((count + 1, 1), np.uint8), anchor=(0, 0))
        for count in (whole, whole + 1)
    )
    return np.asarray(shorter + (longer - shorter) * np.float32(rows - whole))


def floor_tones(plate: Pixels) -> tuple[Pixels, Pixels]:
    """On a small grid: the plate without pattern or highlights; and what stands above the floor."""
    width, height = size_of(plate)
    small = resized(plate, (_TONE_WIDTH, max(round(_TONE_WIDTH * height / width), 1)))
    tone = soft(median_filter(np.maximum(small, 0), (5, 15, 1), mode="nearest"), 1.5)
    return tone, tone[: math.ceil(len(tone) / 3)].mean(axis=0, keepdims=True)


def sheen(plate: Pixels, tone: Pixels, above: Pixels) -> tuple[Pixels, Pixels]:
    """What a polished floor reflects, as shares of the plate: an even sheen, and highlights.

    The sheen lies on dark and light tiles alike. A reflection hides some of it, and all highlights.
    """
    level = np.maximum(plate, 0) + BLACK
    glare = np.maximum(1 - _HIGHLIGHT * (tone + BLACK) / level, 0)
    return np.minimum((above + BLACK) / level, 6), glare
