"""Turns the tracker's coarse mask into a soft matte, against the full-size picture.

In a band round the outline this is Levin, Lischinski and Weiss's closed-form matting: within any
small window, coverage is taken to be a linear function of colour.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.sparse.linalg import spsolve

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.layers import frame_of, size_of

# How far the tracker's outline may be out, in cells of its grid.
_DOUBT = 0.6
# Differences in colour below the root of this share of the brightness are not an edge.
_FLATNESS = 1e-5
# Keeps the noise in the blacks from counting as contrast.
_DARKEST = 0.02
# The pull towards the tracker's outline, which decides where the colours cannot.
_LOYALTY = 0.02
# Coverage this near to clear or solid is grain.
_CLIP = 0.04
_WINDOW = np.ones((3, 3), np.uint8)


def soft_matte(picture: Pixels, logits: Pixels, reach: int | None = None) -> Pixels:
    """From linear light. Only pixels within `reach` of the tracker's outline can be soft."""
    size = size_of(picture)
    inside = cv2.resize(logits, size, interpolation=cv2.INTER_CUBIC) > 0
    matte = inside.astype(np.float32)
    reach = reach or max(round(_DOUBT * max(size) / len(logits)), 1)
    if (box := Box.around(inside)) and not inside.all():
        crop = (box.grown(reach + 2).within(frame_of(picture)) or box).slices
        matte[crop] = _solved(picture[crop].clip(0), inside[crop], reach)
    return matte


def _solved(picture: Pixels, inside: np.ndarray, reach: int) -> Pixels:
    depth, height = (
        cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 5) for side in (inside, ~inside)
    )
    solid = _certain(depth, reach)
    band = ~solid & ~_certain(height, reach)
    outline = (0.5 + np.where(inside, depth - 0.5, 0.5 - height) / reach).clip(0, 1)
    unknown = np.flatnonzero(band)
    rows = _laplacian(picture, band)[unknown]
    # The pull adds up across the band, and must not harden an edge that was given room to be soft.
    loyalty = _LOYALTY / reach**2
    system = rows[:, unknown] + loyalty * sparse.eye_array(len(unknown))
    matte = solid.astype(np.float32)
    matte[band] = spsolve(system.tocsc(), loyalty * outline[band] - rows @ matte.ravel())
    return ((matte - _CLIP) / (1 - 2 * _CLIP)).clip(0, 1)


def _certain(distance: np.ndarray, reach: int) -> np.ndarray:
    """Far from the outline; or the spine of a thin limb or gap, which would else dissolve."""
    spine = (distance >= cv2.dilate(distance, _WINDOW)) & (distance > 1.5)
    return np.asarray((distance > reach + 0.5) | spine)


def _laplacian(picture: Pixels, band: np.ndarray) -> sparse.csr_array:
    """Of the windows that touch the band, with a row and a column for each pixel."""
    # Repeating the border gives the pixels along it whole windows.
    numbers = np.pad(np.arange(band.size, dtype=np.int32).reshape(band.shape), 1, "edge")
    touching = cv2.dilate(band.astype(np.uint8), _WINDOW) > 0
    members = sliding_window_view(numbers, _WINDOW.shape)[touching].reshape(-1, _WINDOW.size)
    colours = picture.reshape(-1, 3)[members].astype(np.float64)
    mean = colours.mean(axis=1, keepdims=True)
    # Relative to the window's brightness, so that exposure does not matter.
    contrast = (colours - mean) / (mean.mean(axis=2, keepdims=True) + _DARKEST)
    covariance = contrast.mT @ contrast / _WINDOW.size + _FLATNESS * np.eye(3)
    affinity = (1 + contrast @ np.linalg.solve(covariance, contrast.mT)) / _WINDOW.size
    entries = np.eye(_WINDOW.size) - affinity
    rows, columns = np.broadcast_arrays(members[:, :, None], members[:, None, :])
    return sparse.csr_array(
        (entries.ravel(), (rows.ravel(), columns.ravel())), shape=(band.size, band.size)
    )
