"""Refines the tracker's coarse mask into a soft matte, using the full-size picture.

A band along the mask's outline is solved by Levin, Lischinski and Weiss's closed-form matting,
which assumes that within any small window, coverage is a linear function of colour.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.sparse.linalg import spsolve

from mvoc.bridge.colour.spaces import Pixels
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.layers import frame_of, size_of

# The tracker's outline may be wrong by this many pixels of its low-resolution mask.
_OUTLINE_ERROR = 0.6
# A colour difference, as a share of the brightness, is an edge only above the square root of this.
_FLATNESS = 1e-5
# This is added to the brightness, so that noise in the blacks does not count as contrast.
_DARKEST = 0.02
# This weight pulls the matte towards the tracker's outline, where colours are ambiguous.
_OUTLINE_WEIGHT = 0.02
# Coverage within this distance of 0 or 1 is treated as grain, and clipped.
_CLIP = 0.04
_WINDOW = np.ones((3, 3), np.uint8)


def soft_matte(picture: Pixels, logits: Pixels, reach: int | None = None) -> Pixels:
    """Return a linear picture's matte, soft only within `reach` pixels of the tracker's outline."""
    size = size_of(picture)
    inside = cv2.resize(logits, size, interpolation=cv2.INTER_CUBIC) > 0
    matte = inside.astype(np.float32)
    reach = reach or max(round(_OUTLINE_ERROR * max(size) / len(logits)), 1)
    if (box := Box.around(inside)) and not inside.all():
        crop = (box.grown(reach + 2).within(frame_of(picture)) or box).slices
        matte[crop] = _solved(picture[crop].clip(0), inside[crop], reach)
    return matte


def _solved(picture: Pixels, inside: np.ndarray, reach: int) -> Pixels:
    depth = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 5)
    height = cv2.distanceTransform((~inside).astype(np.uint8), cv2.DIST_L2, 5)
    solid = _certain(depth, reach)
    band = ~solid & ~_certain(height, reach)
    outline = (0.5 + np.where(inside, depth - 0.5, 0.5 - height) / reach).clip(0, 1)
    unknown = np.flatnonzero(band)
    rows = _laplacian(picture, band)[unknown]
    # The weight acts on every pixel of the band, so lower it in a wide band to keep the edge soft.
    weight = _OUTLINE_WEIGHT / reach**2
    system = rows[:, unknown] + weight * sparse.eye_array(len(unknown))
    matte = solid.astype(np.float32)
    matte[band] = spsolve(system.tocsc(), weight * outline[band] - rows @ matte.ravel())
    return ((matte - _CLIP) / (1 - 2 * _CLIP)).clip(0, 1)


def _certain(distance: np.ndarray, reach: int) -> np.ndarray:
    """Return the pixels not to solve: those far from the outline, or central in a thin shape."""
    spine = (distance >= cv2.dilate(distance, _WINDOW)) & (distance > 1.5)
    return np.asarray((distance > reach + 0.5) | spine)


def _laplacian(picture: Pixels, band: np.ndarray) -> sparse.csr_array:
    """Return the matting Laplacian of the windows that touch the band, indexed by pixel."""
    # Repeating the border gives the pixels along it whole windows.
    numbers = np.pad(np.arange(band.size, dtype=np.int32).reshape(band.shape), 1, "edge")
    touching = cv2.dilate(band.astype(np.uint8), _WINDOW) > 0
    members = sliding_window_view(numbers, _WINDOW.shape)[touching].reshape(-1, _WINDOW.size)
    colours = picture.reshape(-1, 3)[members].astype(np.float64)
    mean = colours.mean(axis=1, keepdims=True)
    # Divide by the window's brightness, so that exposure does not matter.
    contrast = (colours - mean) / (mean.mean(axis=2, keepdims=True) + _DARKEST)
    covariance = contrast.mT @ contrast / _WINDOW.size + _FLATNESS * np.eye(3)
    affinity = (1 + contrast @ np.linalg.solve(covariance, contrast.mT)) / _WINDOW.size
    entries = np.eye(_WINDOW.size) - affinity
    rows, columns = np.broadcast_arrays(members[:, :, None], members[:, None, :])
    positions = rows.ravel(), columns.ravel()
    return sparse.csr_array((entries.ravel(), positions), shape=(band.size, band.size))
