"""Applies the transforms, crops and opacity that an editing application puts on a clip."""

import math
from collections.abc import Sequence

import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.media.header import Header
from mvoc.bridge.shot.transform import CROPS, ClipTransform
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.geometry import shift, stretch
from mvoc.engine.pixels.layers import Matrix


def framed(
    transforms: Sequence[ClipTransform], frame: float, clip: Header, plate: Header, unfitted: Matrix
) -> Matrix:
    """Return the matrix that maps the clip's pixels to the frame's. The transforms apply after the
    placement `unfitted`, but one that scales the clip to the frame (`fit`) starts afresh."""
    # Editing applications work from the frame's centre, y up, with anamorphic pixels unsqueezed.
    from_frame = _centred(plate)
    matrix = from_frame @ unfitted
    for transform in transforms:
        picture = _display_size(plate)
        if transform.fit:
            scale = _fit_scale(transform, clip, plate)
            matrix, picture = stretch(*scale) @ _centred(clip), _display_size(clip) * scale
        matrix = _matrix(transform, frame, picture) @ matrix
    return np.asarray(np.linalg.inv(from_frame) @ matrix)


def faded(
    rgba: Pixels, box: Box, transforms: Sequence[ClipTransform], frame: int, clip: Header
) -> Pixels:
    """Apply the transforms' crops and opacity. `rgba` is the part of the clip inside `box`."""
    for transform in transforms:
        if any(crop in transform.curves for crop in CROPS):
            left, right, top, bottom = (transform.at(crop, frame) for crop in CROPS)
            across = _coverage(box.left, box.right, left * clip.width, (1 - right) * clip.width)
            down = _coverage(box.top, box.bottom, top * clip.height, (1 - bottom) * clip.height)
            rgba = rgba * np.outer(down, across)[..., None]
        if "opacity" in transform.curves:
            rgba = rgba * np.float32(np.clip(transform.at("opacity", frame), 0, 1))
    return rgba


def _coverage(start: int, stop: int, low: float, high: float) -> Pixels:
    edges = np.arange(start, stop + 1).clip(low, max(low, high))
    return np.diff(edges).astype(np.float32)


def _display_size(header: Header) -> Matrix:
    return np.array([header.width * header.pixel_aspect, header.height])


def _centred(header: Header) -> Matrix:
    return stretch(header.pixel_aspect, -1) @ shift(-header.width / 2, -header.height / 2)


def _fit_scale(transform: ClipTransform, clip: Header, plate: Header) -> Matrix:
    ratios = _display_size(plate) / _display_size(clip)
    scales = {"fit": ratios.min(), "fill": ratios.max(), "stretch": ratios, "centre": 1}
    return np.full(2, scales[str(transform.fit)], np.float64)


def _matrix(transform: ClipTransform, frame: float, picture: Matrix) -> Matrix:
    flip = stretch(1 - 2 * transform.at("flip_x", frame), 1 - 2 * transform.at("flip_y", frame))
    zoom = stretch(transform.at("zoom_x", frame), transform.at("zoom_y", frame))
    angle = math.radians(transform.at("rotate", frame))
    cos, sin = math.cos(angle), math.sin(angle)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    anchor = picture * (transform.at("anchor_x", frame), transform.at("anchor_y", frame))
    move = picture * (transform.at("pan", frame), transform.at("tilt", frame))
    return np.asarray(shift(*(anchor + move)) @ turn @ zoom @ shift(*-anchor) @ flip)
