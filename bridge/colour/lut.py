"""Approximates display transforms with lookup tables, to make previews fast."""

from collections.abc import Callable
from typing import Any

import numpy as np
import PyOpenColorIO as ocio

_POINTS = 49
# The 3D LUT is spaced evenly in log2(light + _TOE), over _STOPS stops starting from black.
_TOE, _STOPS = 2**-8, 16
# Dropping this many low bits leaves a float32 with the precision of a half float.
_LOW_BITS = 13
_HALF_MAX_BITS = np.float32(65504).view(np.int32)


def bake_lut(encode: Callable[[Any], Any]) -> Any:
    """Sample `encode` into a 3D LUT, and return its processor. Negative light counts as 0."""
    axis = _TOE * (np.exp2(np.linspace(0, _STOPS, _POINTS)) - 1)
    grid = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1).astype(np.float32)
    shaper = ocio.LogAffineTransform(
        logSideSlope=[1 / _STOPS] * 3, linSideSlope=[1 / _TOE] * 3, linSideOffset=[1] * 3
    )
    table = ocio.Lut3DTransform(_POINTS, interpolation=ocio.INTERP_TETRAHEDRAL)
    table.setData(encode(grid).ravel())
    return ocio.Config.CreateRaw().getProcessor(ocio.GroupTransform([shaper, table]))


def is_slow(processor: Any) -> bool:
    """Return whether a processor has a fixed function, such as ACES tone mapping, which is slow."""
    steps = processor.createGroupTransform()
    return any(isinstance(step, ocio.FixedFunctionTransform) for step in steps)


def tabulate_curve(curve: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return a fast approximation of `curve`, which must treat R, G and B alike."""
    # The table's index is the high bits of a float32. Each entry samples the middle of its range.
    middles = (2 * np.arange(_HALF_MAX_BITS >> _LOW_BITS, dtype=np.int32) + 1) << (_LOW_BITS - 1)
    table = curve(np.repeat(middles.view(np.float32)[:, None], 3, axis=1))[:, 0].copy()
    return lambda light: table.take(
        np.right_shift(light.view(np.int32), _LOW_BITS, dtype=np.intp), mode="clip"
    )
