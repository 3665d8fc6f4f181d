"""Draws an element's reflection: flipped about the line that it stands on, blurred and faded."""

import math

import cv2
import numpy as np
from scipy.ndimage import median_filter

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.look import Look, Reflection
from mvoc.engine.methods.fit import priors
from mvoc.engine.methods.fit.draw.cast import Canvas
from mvoc.engine.methods.fit.scene.view import Stance, Viewpoint
from mvoc.engine.pixels.body import Body
from mvoc.engine.pixels.boxes import Box, PixelPatch, reframed
from mvoc.engine.pixels.filters import BLACK, ramp, soft
from mvoc.engine.pixels.geometry import mapped, shift, stretch
from mvoc.engine.pixels.layers import Matrix, resized, size_of

_TAIL = 0.002
_TONE_WIDTH = 48
_CELLS_A_BLUR = 1.5


def mirrored(
    rgba: Pixels, body: Body, look: Look, stance: Stance, canvas: Canvas, plate: Pixels
) -> PixelPatch | None:
    """Return the reflection as premultiplied RGBA, or None if it is out of view.

    `rgba` shows the body's box, and `plate` the canvas, at any resolution. A blurry reflection is
    drawn small and enlarged.
    """
    unit = body.size * canvas.view[0, 0]
    if (step := int(_least_blur(look.reflection, unit) / _CELLS_A_BLUR)) < 2:
        return _drawn(rgba, body, look, stance, canvas, plate)
    grid = Box.covering(0, 0, *np.divide(canvas.box.size, step))
    shrink = stretch(*np.divide(grid.size, canvas.box.size))
    coarse = Canvas(shrink @ canvas.view, grid)
    small = _drawn(resized(rgba, body.grid(unit / step)), body, look, stance, coarse, plate)
    return small and _enlarged(small, coarse, canvas)


def _enlarged(small: PixelPatch, coarse: Canvas, canvas: Canvas) -> PixelPatch:
    # Add a black border for the patch to fade into, except at the canvas's edge.
    edged = small.box.grown(1).within(coarse.box) or coarse.box
    grow = canvas.view @ np.linalg.inv(coarse.view)
    box = mapped(edged, grow).within(canvas.box) or canvas.box
    matrix = (
        shift(-box.left - 0.5, -box.top - 0.5) @ grow @ shift(edged.left + 0.5, edged.top + 0.5)
    )
    pixels = reframed(small.pixels, small.box, edged)
    large = cv2.warpAffine(pixels, matrix[:2], box.size, borderMode=cv2.BORDER_REPLICATE)
    return PixelPatch(box, np.asarray(large, np.float32))


def _least_blur(look: Reflection, unit: float) -> float:
    return 2 * look.softness * unit / (1 + priors.SMEAR)


def _drawn(
    rgba: Pixels, body: Body, look: Look, stance: Stance, canvas: Canvas, plate: Pixels
) -> PixelPatch | None:
    mirror, unit = look.reflection, body.size * canvas.view[0, 0]
    view, lift = Viewpoint.of(look.ground, body.frame), stance.lift * look.ground.jumps * body.size
    shown = _box(body, mirror, view, lift, canvas)
    if shown is None:
        return None
    x, y = canvas.positions(shown, shown.size)
    if mirror.ripple:
        y = y + _ripples(plate, canvas, shown, unit) * np.float32(mirror.ripple * body.size)
    below = y - _mirror_line(x[0], body, mirror, stance.slope, lift) - mirror.offset * body.size
    # A camera that looks down is farther from the reflection than from the body, so it is smaller.
    larger = view.over_reflection(below * mirror.perspective)
    x = view.centre + (x - view.centre) * larger
    line = _mirror_line(x, body, mirror, stance.slope, lift)
    sharp = _sampled(rgba, body.box, x, line - below * larger / mirror.stretch, mirror.stretch)
    sharp[..., 3] = _swept_up(sharp[..., 3], mirror.underside * unit)
    distance = np.maximum(below / body.size, 0).astype(np.float32)
    far, sigma = ramp(distance, 0, 1), _least_blur(mirror, unit)
    faded = np.exp(-mirror.fade * distance)
    # Repeat the weights for all four channels, since numpy's broadcasting is several times slower.
    near_share, far_share = (cv2.merge([each * faded] * 4) for each in (1 - far, far))
    picture = soft(sharp, sigma) * near_share + soft(sharp, sigma * priors.SMEAR) * far_share
    if (seen := Box.around(picture[..., 3] > _TAIL)) is None:
        return None
    picture = picture[seen.slices]
    return PixelPatch(seen.moved(*shown[:2]), picture * ramp(picture[..., 3:], _TAIL, 2 * _TAIL))


def _mirror_line(x: Pixels, body: Body, look: Reflection, slope: float, lift: float) -> Matrix:
    line = body.foot[1] + slope * (x - body.foot[0])
    if look.hug:
        line -= look.hug * (line - body.waterline(x)).clip(0, priors.MOST_HUG * body.size)
    return np.asarray(line + lift)


def _ripples(plate: Pixels, canvas: Canvas, shown: Box, unit: float) -> Pixels:
    """Return the plate's pattern in stops. On water, it shows how the surface slopes."""
    box = mapped(shown, stretch(*np.divide(size_of(plate), canvas.box.size)))
    part = resized(plate[box.slices], shown.size)
    stops = np.log2(np.maximum(part.mean(axis=2), 0) + BLACK)
    fine, broad = (soft(stops, each * unit) for each in priors.RIPPLE_BLURS)
    return np.asarray((fine - broad).clip(-1, 1), np.float32)


def _box(body: Body, look: Reflection, view: Viewpoint, lift: float, canvas: Canvas) -> Box | None:
    """Return a box for the reflection, with room for a mirror line that slopes or bends."""
    left, top, right, _ = body.box
    line, slack = body.foot[1] + lift + look.offset * body.size, 0.6 * (right - left)
    bottom = line + (body.foot[1] + lift - top) * look.stretch + slack
    highest = line - (look.underside + priors.MOST_HUG) * body.size - slack / 2
    larger = float(view.over_reflection(np.array((bottom - line) * look.perspective)))
    sides = [left, right, *(view.centre + (x - view.centre) / larger for x in (left, right))]
    box = mapped(Box.covering(min(sides), highest, max(sides), bottom), canvas.view)
    return box.grown(round(4 * look.softness * body.size * canvas.view[0, 0])).within(canvas.box)


def _sampled(rgba: Pixels, box: Box, x: np.ndarray, y: np.ndarray, squash: float) -> Pixels:
    width, height = size_of(rgba)
    rgba = resized(rgba, (width, max(round(height * min(squash, 1)), 1)))
    columns = (x - box.left) * width / box.size[0] - 0.5
    rows = (y - box.top) * len(rgba) / box.size[1] - 0.5
    maps = (each.astype(np.float32) for each in (columns, rows))
    return np.asarray(cv2.remap(rgba, next(maps), next(maps), cv2.INTER_LINEAR), np.float32)


def _swept_up(alpha: Pixels, rows: float) -> Pixels:
    """Extend a reflection's alpha up by `rows`, to stand in for the element's dark underside."""
    whole = math.floor(rows)
    shorter, longer = (
        cv2.dilate(alpha, np.ones((count + 1, 1), np.uint8), anchor=(0, 0))
        for count in (whole, whole + 1)
    )
    return np.asarray(shorter + (longer - shorter) * np.float32(rows - whole))


def floor_tones(plate: Pixels) -> tuple[Pixels, Pixels]:
    """Return a small, smoothed copy of the plate, and the column means of that copy's top third."""
    width, height = size_of(plate)
    small = resized(plate, (_TONE_WIDTH, max(round(_TONE_WIDTH * height / width), 1)))
    tone = soft(median_filter(np.maximum(small, 0), (5, 15, 1), mode="nearest"), 1.5)
    return tone, tone[: math.ceil(len(tone) / 3)].mean(axis=0, keepdims=True)


def sheen(plate: Pixels, tone: Pixels, above: Pixels) -> tuple[Pixels, Pixels]:
    """Return what a polished floor reflects, as shares of the plate: an even sheen, and highlights.

    Dark and light tiles have the same sheen. A reflection hides some sheen, and all highlights.
    """
    level = np.maximum(plate, 0) + BLACK
    glare = np.maximum(1 - priors.HIGHLIGHT * (tone + BLACK) / level, 0)
    return np.minimum((above + BLACK) / level, 6), glare
