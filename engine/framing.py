"""Turns an editor's framing into a map from a clip's pixels to the frame's, and into coverage."""

import math
from collections.abc import Sequence

import numpy as np

from mvoc.bridge.colour import Pixels
from mvoc.bridge.framing import CROPS, Framing
from mvoc.bridge.headers import Header
from mvoc.engine.boxes import Box
from mvoc.engine.geometry import shift, stretch
from mvoc.engine.layers import Matrix


def framed(
    framings: Sequence[Framing], frame: float, own: Header, plate: Header, unfitted: Matrix
) -> Matrix:
    """`unfitted` lays the footage in the frame where no editor does."""
    # Editors work from the frame's centre, y up, with anamorphic pixels unsqueezed.
    from_frame = _centred(plate)
    matrix = from_frame @ unfitted
    for framing in framings:
        picture = _display_size(plate)
        if framing.fit:
            scale = _fit_scale(framing, own, plate)
            matrix, picture = stretch(*scale) @ _centred(own), _display_size(own) * scale
        matrix = _transform(framing, frame, picture) @ matrix
    return np.asarray(np.linalg.inv(from_frame) @ matrix)


def faded(rgba: Pixels, box: Box, framings: Sequence[Framing], frame: int, own: Header) -> Pixels:
    """With crops and opacity applied. `rgba` fills this box of its footage."""
    for framing in framings:
        if any(crop in framing.curves for crop in CROPS):
            left, right, top, bottom = (framing.at(crop, frame) for crop in CROPS)
            across = _cover(box.left, box.right, left * own.width, (1 - right) * own.width)
            down = _cover(box.top, box.bottom, top * own.height, (1 - bottom) * own.height)
            rgba = rgba * np.outer(down, across)[..., None]
        if "opacity" in framing.curves:
            rgba = rgba * np.float32(np.clip(framing.at("opacity", frame), 0, 1))
    return rgba


def _cover(start: int, stop: int, low: float, high: float) -> Pixels:
    edges = np.arange(start, stop + 1).clip(low, max(low, high))
    return np.diff(edges).astype(np.float32)


def _display_size(header: Header) -> Matrix:
    return np.array([header.width * header.pixel_aspect, header.height])


def _centred(header: Header) -> Matrix:
    return stretch(header.pixel_aspect, -1) @ shift(-header.width / 2, -header.height / 2)


def _fit_scale(framing: Framing, own: Header, plate: Header) -> Matrix:
    ratios = _display_size(plate) / _display_size(own)
    scales = {"fit": ratios.min(), "fill": ratios.max(), "stretch": ratios, "centre": 1}
    return np.full(2, scales[str(framing.fit)], np.float64)


def _transform(framing: Framing, frame: float, picture: Matrix) -> Matrix:
    flip = stretch(1 - 2 * framing.at("flip_x", frame), 1 - 2 * framing.at("flip_y", frame))
    zoom = stretch(framing.at("zoom_x", frame), framing.at("zoom_y", frame))
    angle = math.radians(framing.at("rotate", frame))
    cos, sin = math.cos(angle), math.sin(angle)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    anchor = picture * (framing.at("anchor_x", frame), framing.at("anchor_y", frame))
    move = picture * (framing.at("pan", frame), framing.at("tilt", frame))
    return np.asarray(shift(*(anchor + move)) @ turn @ zoom @ shift(*-anchor) @ flip)
