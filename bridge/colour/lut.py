"""Bakes a display transform into a LUT, as a viewer on a GPU does."""

from collections.abc import Callable
from typing import Any

import numpy as np
import PyOpenColorIO as ocio

_POINTS = 49
# Its points lie evenly in the logarithm of light plus this, from no light to as many stops above.
_TOE, _STOPS = 2**-8, 16
# Without these lower bits, a float is as fine as a half.
_DROPPED = 13
_BRIGHTEST = np.float32(65504).view(np.int32)


def baked(encode: Callable[[Any], Any]) -> Any:
    """An OpenColorIO processor. Light below 0 counts as 0."""
    axis = _TOE * (np.exp2(np.linspace(0, _STOPS, _POINTS)) - 1)
    grid = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1).astype(np.float32)
    shaper = ocio.LogAffineTransform(
        logSideSlope=[1 / _STOPS] * 3, linSideSlope=[1 / _TOE] * 3, linSideOffset=[1] * 3
    )
    table = ocio.Lut3DTransform(_POINTS, interpolation=ocio.INTERP_TETRAHEDRAL)
    table.setData(encode(grid).ravel())
    return ocio.Config.CreateRaw().getProcessor(ocio.GroupTransform([shaper, table]))


def is_slow(processor: Any) -> bool:
    """As ACES's tone mapping is. Curves, matrices and LUTs are quick as they are."""
    steps = processor.createGroupTransform()
    return any(isinstance(step, ocio.FixedFunctionTransform) for step in steps)


def tabled(curve: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """For a curve that treats each channel alike. It is looked up by a float's upper bits."""
    levels = ((2 * np.arange(_BRIGHTEST >> _DROPPED, dtype=np.int32) + 1) << (_DROPPED - 1)).view(
        np.float32
    )
    table = curve(np.repeat(levels[:, None], 3, axis=1))[:, 0].copy()
    return lambda light: table.take(light.view(np.int32) >> _DROPPED, mode="clip")
