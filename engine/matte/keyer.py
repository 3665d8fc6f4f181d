"""Keys a picture against its screen: a soft matte, and the subject's colour without spill.

A pixel is a·F + (1 − a)·B, where B is the clean plate and F is the nearest solid part of the
subject. A colour's *excess* is the screen's channel less about the mean of the other two. That is
linear, so the alpha a is (excess of B − excess of the pixel) ÷ (excess of B − that of F).

B and F are found on a coarse grid, and lengths here are in its cells.
"""

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.matte.screen import CleanPlate, Screen, grown, on_grid
from mvoc.engine.pixels.boxes import Box, PixelPatch
from mvoc.engine.pixels.fill import extended
from mvoc.engine.pixels.filters import ramp, soft
from mvoc.engine.pixels.geometry import mapped, stretch
from mvoc.engine.pixels.grain import spread
from mvoc.engine.pixels.layers import frame_of, resized, size_of, three_channels

# Hair and blur reach this far from the cells whose hue is not the screen's.
_REACH = 16
# Spill grows with brightness, so the other channels count this much more. Highlights stay solid.
_SPILL_GAIN = 1.15
# A cell looks solid if the screen's channel leads the others by under this share of B's lead.
_SOLID = 0.27
# Blur looks solid too, to this many times the width of the band outside it that does not.
_BLUR_DEPTH = 2.2
# Blur fades, so a cell is not blur if the excess around it changes by under this share of B's.
_EVEN = 0.04
# Beyond the blur, F is sampled between the first depths, and the matte is 1 between the second,
# whatever the spill. A part with no such depth gives F with this weight.
_SAMPLED, _CORE, _ELSEWHERE = (1, 3), (1, 2.5), 0.003
# Spill leaves F with at most this share of B's excess.
_MOST_SPILL = 0.7
# A fold or a shadow darkens the screen and keeps its hue. So a pixel must leave that hue by this
# share of what F would add, unless F is as dark as these shares of B's excess.
_HUE_NEEDED, _DARK = 0.32, (0.15, 0.05)
# Alpha is 0 below this many deviations of the screen's noise, or below the second value.
_NOISE, _FAINTEST = 4, 0.02
# Alpha is 1 within the first value of it. A patch of matte must somewhere reach the second.
_NEARLY_SOLID, _SEED = 0.025, 0.25
# The screen's channel is cut to at least the first share of the way from the lower other channel to
# the higher. Where F needs more, as yellow does, it keeps the second share of F's.
_DESPILL, _KEPT = 0.35, 0.9


def keyed(picture: Pixels, screen: Screen) -> PixelPatch | None:
    """Return the subject's premultiplied RGBA in its box, or None if there is only screen."""
    small = on_grid(picture)
    plate = CleanPlate.of(small, screen)
    near = grown(plate.is_subject, _REACH)
    if (cells := Box.around(near)) is None:
        return None
    zoom = np.divide(size_of(picture), size_of(small))
    box = mapped(cells, stretch(*zoom)).within(frame_of(picture)) or frame_of(picture)
    keyer = _Keyer(small, plate, screen.channel, cells, box)
    alpha = keyer.matte(part := np.ascontiguousarray(picture[box.slices]), near)
    return PixelPatch(box, keyer.despilled(part, alpha))


class _Keyer:
    """B and F for one picture. `cells` and `box` are the same area, on the grid and in pixels."""

    def __init__(
        self, small: Pixels, plate: CleanPlate, channel: int, cells: Box, box: Box
    ) -> None:
        self._plate, self._cells, self._size = plate, cells, box.size
        self._channel, self._others = channel, [c for c in range(3) if c != channel]
        self._excess = np.where(np.arange(3) == channel, 1, -_SPILL_GAIN / 2).astype(np.float32)
        self._screen_excess = np.maximum(plate.colour @ self._excess, np.float32(1e-6))
        is_solid = (self._lead(small) < _SOLID * self._lead(plate.colour)) & plate.is_subject
        depth = _depth(is_solid)
        inside = depth - _BLUR_DEPTH * (_depth(plate.is_subject) - depth)
        change = cv2.morphologyEx(small @ self._excess, cv2.MORPH_GRADIENT, np.ones((3, 3)))
        is_even = is_solid & (change < _EVEN * self._screen_excess)
        inside[is_even] = _SAMPLED[1]
        self._core = ramp(inside, *_CORE)
        self._is_solid = ramp(depth, 0, 1)
        weight = ramp(inside, *_SAMPLED) + _ELSEWHERE * ramp(depth, 0, _CORE[1]) ** 2
        weight = np.maximum(weight, grown(is_even, 1))[..., None]
        self._front = extended(np.dstack([small * weight, weight]))

    def matte(self, picture: Pixels, near: np.ndarray) -> Pixels:
        back = self._screen_excess
        span = np.maximum(back - self._front @ self._excess, (1 - _MOST_SPILL) * back)
        alpha = (self._full(back) - cv2.transform(picture, self._excess[None])) / self._full(span)
        alpha = self._without_noise(self._without_folds(alpha, picture), near)
        return np.maximum(alpha, self._full(self._core))

    def despilled(self, picture: Pixels, alpha: Pixels) -> Pixels:
        """Subtract the screen that shows through, and then limit the screen's channel."""
        through = self._full(self._plate.colour) * three_channels(1 - alpha)
        planes = [np.maximum(x, 0) * (alpha > 0) for x in cv2.split(picture - through)]
        low, high = (pick(*(planes[c] for c in self._others)) for pick in (np.minimum, np.maximum))
        limit = low + self._full(self._despill_shares()) * (high - low)
        planes[self._channel] = np.minimum(planes[self._channel], limit)
        return np.asarray(cv2.merge([*planes, alpha]), np.float32)

    def _despill_shares(self) -> Pixels:
        low, high = np.sort(self._front[..., self._others]).transpose(2, 0, 1)
        kept = _KEPT * np.minimum(self._front[..., self._channel], high)
        return np.asarray(np.maximum((kept - low) / (1.05 * high - low + 1e-6), _DESPILL))

    def _without_folds(self, alpha: Pixels, picture: Pixels) -> Pixels:
        back, others = self._plate.colour, (np.arange(3) != self._channel).astype(np.float32)
        tint = back @ others / np.maximum(back[..., self._channel], np.float32(1e-6))
        of_front = self._front @ others - tint * self._front[..., self._channel]
        off_hue = (
            cv2.transform(picture, others[None]) - self._full(tint) * picture[..., self._channel]
        )
        limit = soft(off_hue, 0.7) / self._full(np.maximum(_HUE_NEEDED * of_front, 1e-6))
        is_exempt = np.maximum(ramp(of_front / self._screen_excess, *_DARK), self._is_solid)
        return np.asarray(np.minimum(alpha, np.maximum(limit, self._full(is_exempt) * alpha)))

    def _without_noise(self, alpha: Pixels, near: np.ndarray) -> Pixels:
        """Clear what is as faint as the screen's noise, or is not joined to the subject."""
        smooth = soft(alpha, 1)
        bare = cv2.resize(smooth, self._cells.size, interpolation=cv2.INTER_NEAREST)
        bare = bare[self._plate.is_bare[self._cells.slices]]
        least = max(_NOISE * spread(bare) if bare.size else 0, _FAINTEST)
        fade = ramp(smooth, least, 2 * least) * self._full(near)
        count, patches = cv2.connectedComponents((fade > 0).view(np.uint8))
        is_kept = np.zeros(count, np.float32)
        is_kept[patches[(self._full(self._plate.is_subject) > 0.5) & (smooth > _SEED)]] = 1
        return np.asarray((alpha / (1 - _NEARLY_SOLID)).clip(0, 1) * fade * is_kept[patches])

    def _lead(self, colours: Pixels) -> Pixels:
        highest = np.maximum(*(colours[..., c] for c in self._others))
        return np.asarray(colours[..., self._channel] - _SPILL_GAIN * highest, np.float32)

    def _full(self, on_cells: np.ndarray) -> Pixels:
        return resized(np.ascontiguousarray(on_cells[self._cells.slices], np.float32), self._size)


def _depth(mask: np.ndarray) -> Pixels:
    return np.asarray(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3), np.float32)
