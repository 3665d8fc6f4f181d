"""Finds where the plate is already in shadow, so that an element's shadow is not added on top."""

import math

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.methods.fit import priors
from mvoc.engine.pixels.boxes import Box, PixelPatch
from mvoc.engine.pixels.filters import BLACK, ramp, soft
from mvoc.engine.pixels.geometry import shift, stretch, warped
from mvoc.engine.pixels.layers import blurred, frame_of, resized, size_of, thinned

_CELLS = 96
_SEARCHED_SIDE, _WIDEST_STEP = 200, 4


def already_shaded(plate: Pixels, cover: PixelPatch, density: Pixels) -> Pixels:
    """Return a mask, in `cover`'s box, of where the plate already has a shadow of this density."""
    shade, reach = np.log2(np.maximum(1 - density, 0.02)), max(cover.box.size)
    if -shade.mean() < priors.FAINTEST_SHADE:
        return np.zeros_like(cover.pixels)
    finder, part, blur = _ShadeFinder(plate, cover, shade), plate[cover.box.slices], 1 + reach / 120
    shaded = np.zeros((*part.shape[:2], 1), np.float32)
    if (box := finder.worth_searching(part, blur)) is None:
        return shaded
    shaded[box.slices][..., 0] = finder.shade_in(part[box.slices], blur)
    # The ground's pattern leaves holes in the mask, which would show as scraps of shadow.
    around = share_of(shaded, cover.pixels, priors.SHADE_HOLES * reach)
    return np.asarray(np.maximum(shaded, ramp(around, *priors.MOSTLY_SHADE)))


class _ShadeFinder:
    """Finds ground that is darker, by the stops `shade`, than the lit ground near `cover`."""

    def __init__(self, plate: Pixels, cover: PixelPatch, shade: Pixels) -> None:
        self._shade, self._tint = shade, shade - shade.mean()
        # A wide shadow has no lit ground nearby, so look farther if the shadow has a clear tint.
        weights = 1, float(ramp(np.sqrt(self._tint @ self._tint), *priors.CLEAR_TINT))
        pairs, reach = zip(priors.LIT_REACHES, weights, strict=True), max(cover.box.size)
        self._lits = [(_lit(plate, cover, reach * x), weight) for x, weight in pairs if weight]

    def worth_searching(self, part: Pixels, hue_blur: float) -> Box | None:
        """Return the box of a large picture in which a smaller copy shows some shade."""
        whole, step = frame_of(part), min(max(size_of(part)) // _SEARCHED_SIDE, _WIDEST_STEP)
        if step <= 1:
            return whole
        hits = Box.around(self.shade_in(thinned(part, step), hue_blur / step) > 0)
        return hits and Box(*(x * step for x in hits)).grown(math.ceil(4 * hue_blur)).within(whole)

    def shade_in(self, part: Pixels, hue_blur: float) -> Pixels:
        shade, tint, levels = self._shade, self._tint, cv2.medianBlur(_stops(part), 3)
        along_shade, along_tint = (cv2.transform(levels, axis[None]) for axis in (shade, tint))
        # Use the hue, averaged over a few pixels, to distinguish a shadow from a dark floor tile.
        hues = soft(np.asarray(along_tint, np.float32), hue_blur)
        found = np.zeros(part.shape[:2], np.float32)
        for lit, weight in self._lits:
            depth = (along_shade - lit @ shade) / (shade @ shade)
            hue = (hues - lit @ tint + 0.01 * depth) / (tint @ tint + 0.01)
            own = ramp(depth, *priors.SHADE_DEPTH) * ramp(hue, *priors.SHADE_TINT)
            np.maximum(found, own * weight, out=found)
        return found


def share_of(shaded: Pixels, cover: Pixels, blur: float) -> Pixels:
    """Return the share of the shadow around each pixel that lies in the plate's shade."""
    total, count = (soft(x, blur) + 0.01 * x.mean() for x in (cover * shaded, cover))
    return np.asarray(total / (count + 1e-9), np.float32)


def _stops(pixels: Pixels) -> Pixels:
    return np.asarray(np.log2(np.maximum(pixels, 0) + BLACK))


def _lit(plate: Pixels, cover: PixelPatch, reach: float) -> Pixels:
    """Return the colour, in stops, of the brighter ground within about `reach` of the shadow."""
    around = cover.box.grown(round(2 * reach)).within(Box(0, 0, *size_of(plate))) or cover.box
    zoom = min(_CELLS / max(around.size), 1)
    size = max(round(around.size[0] * zoom), 1), max(round(around.size[1] * zoom), 1)
    to_cells = stretch(*np.divide(size, around.size)) @ shift(*cover.box.relative_to(around)[:2])
    near = warped(cover.pixels, to_cells, size)
    # Look mostly sideways, since walls and sky may lie above the shadow.
    near = blurred(near, reach * zoom, reach * zoom / 3).ravel() + 1e-9
    # A few samples in each cell are enough.
    samples = thinned(plate[around.slices], max(int(1 / (4 * zoom)), 1))
    colours = _stops(resized(samples, size)).reshape(-1, 3)
    brightness = colours.mean(axis=1)
    lit = np.quantile(brightness, 0.75, weights=near, method="inverted_cdf")
    weights = near * np.exp(-(((brightness - lit) / 0.2) ** 2))
    return np.asarray(np.average(colours, axis=0, weights=weights), np.float32)
