"""Finds a green or blue screen, and estimates it behind the subject as a clean plate."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.fill import extended_from
from mvoc.engine.pixels.filters import soft
from mvoc.engine.pixels.layers import resized, size_of

GREEN, BLUE = 1, 2
# The screen is modelled on a grid with at most this many cells on its longer side.
CELLS = 320
# A screen's own channel exceeds the others by this share, on at least this share of the picture.
_LEAST_PURITY, _LEAST_COVER = 0.3, 0.12
_OFFERED_PURITY, _OFFERED_COVER = 0.5, 0.3
# A cell may be screen within the first share of the screen's saturation from its usual hue. It is
# bare screen within the second share of the hue around it.
_ANY_SCREEN, _BARE = 0.2, 0.05
# Cells within this many of the subject may hold its hair or blur, and say nothing of the screen.
_MARGIN = 2
# The screen is no darker than this share of its usual level, even in a shadow.
_DARKEST = 0.03


class Screen(NamedTuple):
    """A cloth's channel and its usual colour, and the share of the picture that it covers."""

    channel: int
    colour: Pixels
    cover: float

    @property
    def name(self) -> str:
        return "green" if self.channel == GREEN else "blue"

    @property
    def is_obvious(self) -> bool:
        """Whether it is more vivid and larger than a lawn or a sky, so that a key is offered."""
        others = np.delete(self.colour, self.channel).max()
        return bool(
            self.cover > _OFFERED_COVER
            and others < (1 - _OFFERED_PURITY) * self.colour[self.channel]
        )

    @classmethod
    def find(cls, picture: Pixels) -> "Screen | None":
        colours = on_grid(picture).reshape(-1, 3).clip(1e-5)
        found = max((cls._of(colours, x) for x in (GREEN, BLUE)), key=lambda each: each.cover)
        return found if found.cover >= _LEAST_COVER else None

    @classmethod
    def _of(cls, colours: Pixels, channel: int) -> "Screen":
        others = np.delete(colours, channel, axis=1).max(axis=1)
        pure = colours[others < (1 - _LEAST_PURITY) * colours[:, channel]]
        if not len(pure):
            return cls(channel, colours[0], 0)
        screen = cls(channel, np.median(pure, axis=0), 0)
        is_same = screen.distance(pure[None], screen.colour) < _ANY_SCREEN
        return screen._replace(cover=float(is_same.sum() / len(colours)))

    def distance(self, picture: Pixels, other: Pixels) -> Pixels:
        """Return how far apart two pictures' hues are, as a share of the screen's saturation."""
        saturation = np.linalg.norm(_hue(self.colour) - 1 / 3)
        return np.asarray(np.linalg.norm(_hue(picture) - _hue(other), axis=-1) / saturation)


class CleanPlate(NamedTuple):
    """The screen on the grid, and masks of the cells that are bare screen and that are subject."""

    colour: Pixels
    is_bare: np.ndarray
    is_subject: np.ndarray

    @classmethod
    def of(cls, small: Pixels, screen: Screen) -> "CleanPlate":
        level = small[..., screen.channel] / screen.colour[screen.channel]
        is_subject = (screen.distance(small, screen.colour) > _ANY_SCREEN) | (level < _DARKEST)
        is_far = ~grown(is_subject, _MARGIN)
        if not is_far.any():
            return cls(np.full_like(small, screen.colour), is_far, is_subject)
        is_remote = ~grown(is_subject, 4 * _MARGIN)
        around = soft(extended_from(small, is_remote if is_remote.any() else is_far), 3)
        off_hue = screen.distance(soft(small, 0.7), around)
        limit = max(_BARE, 3 * float(np.median(off_hue[is_far])))
        is_bare = is_far & ~grown(off_hue > limit, 1)
        return cls(extended_from(small, is_bare if is_bare.any() else is_far), is_bare, is_subject)


def on_grid(picture: Pixels) -> Pixels:
    step = math.ceil(max(size_of(picture)) / CELLS)
    return resized(picture, (max(picture.shape[1] // step, 1), max(picture.shape[0] // step, 1)))


def grown(mask: np.ndarray, cells: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * cells + 1,) * 2)
    return np.asarray(cv2.dilate(mask.view(np.uint8), disc).view(bool))


def _hue(colours: Pixels) -> Pixels:
    positive = np.maximum(colours, np.float32(1e-6))
    return np.asarray(positive / (positive @ np.ones(3, np.float32))[..., None])
