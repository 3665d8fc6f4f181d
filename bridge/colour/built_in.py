"""OpenColorIO's built-in ACES studio config, extended with the spaces that files describe."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
import PyOpenColorIO as ocio

from mvoc.bridge.colour import described
from mvoc.bridge.colour.described import HDR_CURVES, LINEAR, DescribedSpace

# Names in the built-in config.
SRGB = "sRGB Encoded Rec.709 (sRGB)"
LINEAR_REC709 = "Linear Rec.709 (sRGB)"
LOG = "ACEScct"
ACES, ACESCG = "ACES2065-1", "ACEScg"


@lru_cache(maxsize=32)
def open_built_in(extra: frozenset[DescribedSpace] = frozenset()) -> Any:
    """Return the config with these spaces added. The whole process shares it, so never edit it."""
    config = ocio.Config.CreateFromFile("ocio://studio-config-latest")
    for space in extra:
        config.addColorSpace(ocio_space(space))
    return config


@cache
def built_in_text() -> str:
    return str(open_built_in().serialize())


def ocio_space(space: DescribedSpace) -> Any:
    matrix = np.eye(4)
    matrix[:3, :3] = described.to_rec709(space.gamut)
    steps = [
        *([] if space.curve == LINEAR else [_to_linear(space.curve)]),
        ocio.MatrixTransform(matrix.ravel().tolist()),
        ocio.ColorSpaceTransform(LINEAR_REC709, ACES),
    ]
    video = "hdr-video" if space.curve in HDR_CURVES else "sdr-video"
    encoding = "scene-linear" if space.curve == LINEAR else video
    return ocio.ColorSpace(
        name=space.title, encoding=encoding, toReference=ocio.GroupTransform(steps)
    )


def _to_linear(curve: str) -> Any:
    if curve in HDR_CURVES:
        return ocio.ColorSpaceTransform(f"Rec.2100-{curve} - Display", "Linear Rec.2020")
    gamma, offset = described.gamma_and_offset(curve)
    if offset:
        return ocio.ExponentWithLinearTransform([gamma] * 3 + [1], [offset] * 3 + [0])
    return ocio.ExponentTransform([gamma] * 3 + [1], ocio.NEGATIVE_PASS_THRU)
