"""Follows an object from frame to frame. To track backwards, reverse the frames.

A frame with a prompt is seen at the model's own size, and a large one is cropped to the artist's
box. Other frames are cropped to the object, and seen at a smaller size.
"""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.matte.correction import corrected, with_doubtful_parts
from mvoc.engine.matte.crop import crop_around, is_cut, resampled, subject_of, widened
from mvoc.engine.matte.points import Points, box_around, has_box, in_crop
from mvoc.engine.matte.sam import LOGITS, Sam, SamSession, TrackerState, logits_of
from mvoc.engine.pixels.boxes import Box, PixelPatch
from mvoc.engine.pixels.layers import frame_of

# A state also holds, under this name, the box that its logits cover.
_BOX = "box"
# SAM's mask has this many cells on a side, at the model's own size.
_CELLS = 256


class TrackedMask(NamedTuple):
    logits: PixelPatch
    was_cached: bool


class MaskTracker:
    """Tracks in one direction from the first frame with a prompt (a click or a box).

    Each frame is cached under a digest of all the frames and prompts up to it. So a cancelled run
    resumes, and a correction recomputes only the frames from there on.
    """

    def __init__(self, sam: Sam, cache: DiskCache) -> None:
        self._whole, self._cropped = SamSession(sam.network), SamSession(sam.small)
        self._history, self._cache = hashlib.sha256(sam.identity.encode()), cache
        # This is the object's box on the last frame that showed it.
        self._subject: Box | None = None

    def advance(self, shown: Pixels, points: Points) -> TrackedMask:
        """Track into the next frame, given its display values and the artist's points on it."""
        self._history.update(f"{shown.shape} {points}".encode())
        self._history.update(np.ascontiguousarray(shown).data)
        key = self._history.hexdigest()
        state = cached = self._cache.get(key)
        if state is None:
            state = self._prompted(shown, points) if points else self._followed(shown)
            self._cache.put(key, state)
        self._cropped.remember(state, prompted=bool(points))
        self._subject = subject_of(_mask(state)) or self._subject
        return TrackedMask(_mask(state), cached is not None)

    def _followed(self, shown: Pixels) -> TrackerState:
        return _uncut(
            lambda crop: self._cropped.from_memory(shown[crop.slices]), self._subject, shown
        )

    def _prompted(self, shown: Pixels, points: Points) -> TrackerState:
        frame = frame_of(shown)

        def segment(some: Points, crop: Box = frame) -> TrackerState:
            own = in_crop(some, crop, frame)
            state = self._whole.from_points(shown[crop.slices], own)
            return state | {LOGITS: with_doubtful_parts(logits_of(state), own)[None, None]}

        if self._cropped.step and not has_box(points):
            tracked = resampled(_mask(self._followed(shown)), frame, _CELLS)
            mask = PixelPatch(frame, corrected(tracked, points, lambda x: logits_of(segment(x))))
        else:
            # A crop shows more detail only if the model would have to shrink the whole frame.
            is_large = max(frame.size) > self._whole.side
            around = box_around(points, frame) if has_box(points) and is_large else None
            mask = _mask(_uncut(partial(segment, points), around, shown))
        crop = crop_around(subject_of(mask), frame)
        state = self._cropped.from_mask(shown[crop.slices], resampled(mask, crop, _CELLS))
        return state | {LOGITS: mask.pixels[None, None], _BOX: np.array(mask.box)}


def _uncut(find: Callable[[Box], TrackerState], near: Box | None, shown: Pixels) -> TrackerState:
    """Look for the object around `near`, and widen the crop until it holds the whole object."""
    crop = crop_around(near, frame := frame_of(shown))
    while True:
        state = find(crop) | {_BOX: np.array(crop)}
        subject = subject_of(_mask(state))
        if crop == frame or (subject and not is_cut(subject, crop, frame)):
            return state
        crop = widened(crop, frame)


def _mask(state: TrackerState) -> PixelPatch:
    return PixelPatch(Box(*state[_BOX].tolist()), logits_of(state))
