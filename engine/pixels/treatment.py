"""Chokes, spreads, softens and defocuses a placed element. Lengths are (across, down) in pixels."""

import math

import cv2
import numpy as np

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.treatment import Treatment
from mvoc.engine.pixels.boxes import Box, reframed
from mvoc.engine.pixels.fill import extended
from mvoc.engine.pixels.layers import Matrix, blurred, frame_of, resized

_SAMPLES = 8


def treated(rgba: Pixels, box: Box, treatment: Treatment, pixel: Matrix) -> tuple[Pixels, Box]:
    """Return the element and its new box. `pixel` is the size of one of the treatment's pixels."""
    choke, soften, defocus = treatment.choke, treatment.soften, treatment.defocus
    if not (choke or soften or defocus) or not min(box.size):
        return rgba, box
    frame, reach = frame_of(rgba), max(-choke, 0) + 2 * soften + defocus
    box = box.grown(math.ceil(reach * pixel.max()) + 2).within(frame) or frame
    part = rgba[box.slices]
    if choke or soften:
        alpha = _choked(np.ascontiguousarray(part[..., 3:]), choke, pixel)
        part = _with_alpha(part, blurred(alpha, *(soften / 2 * pixel)) if soften else alpha)
    return reframed(defocused(part, defocus * pixel), box, frame), box


def defocused(pixels: Pixels, radii: Matrix) -> Pixels:
    """Blur with a lens's disc. The border is repeated, so that the frame's edge stays solid."""
    if radii.max() <= 0.5:
        return pixels
    disc = _disc(radii)
    result = cv2.filter2D(pixels, -1, disc / disc.sum(), borderType=cv2.BORDER_REPLICATE)
    # A wide disc is applied by a Fourier transform, whose rounding would fill the empty pixels.
    is_empty = np.asarray(~pixels.any(axis=2), np.uint8)
    result[cv2.distanceTransform(is_empty, cv2.DIST_L2, 5) > radii.max() + 1] = 0
    return np.asarray(np.maximum(result, min(pixels.min(), 0)), np.float32)


def _disc(radii: Matrix) -> Pixels:
    """Return the share of each pixel that an ellipse covers."""
    width, height = (2 * math.ceil(radius - 0.5) + 1 for radius in radii)
    x, y = (
        ((np.arange(side * _SAMPLES) + 0.5) / _SAMPLES - side / 2) / max(radius, 0.1)
        for side, radius in zip((width, height), radii, strict=True)
    )
    return resized((x**2 + y[:, None] ** 2 <= 1).astype(np.float32), (width, height))


def _choked(alpha: Pixels, pixels: float, pixel: Matrix) -> Pixels:
    """Erode or dilate by a disc. A fraction of a pixel blends the two whole sizes around it."""
    operation, radius = cv2.erode if pixels > 0 else cv2.dilate, abs(pixels) * pixel[1]

    def by(whole: int) -> Pixels:
        disc = _disc(whole * pixel / pixel[1] + 0.5) > 0.5
        return np.asarray(operation(alpha, disc.view(np.uint8)), np.float32).reshape(alpha.shape)

    less, share = by(math.floor(radius)), np.float32(radius % 1)
    return less + (by(math.ceil(radius)) - less) * share if share else less


def _with_alpha(rgba: Pixels, alpha: Pixels) -> Pixels:
    """Give premultiplied pixels another alpha. Where it grows, the edge's colour is extended."""
    old = rgba[..., 3:]
    rgb = rgba[..., :3] * np.divide(alpha, old, out=np.ones_like(old), where=old > alpha)
    if (growth := np.maximum(alpha - old, 0)).any():
        rgb += extended(rgba * old) * growth
    return np.dstack([rgb, alpha])
