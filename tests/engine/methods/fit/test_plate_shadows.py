"""Tests finding the plate's own shade, which a large shadow first seeks on a smaller copy."""

import numpy as np
import pytest

from mvoc.engine.methods.fit.draw.plate_shadows import already_shaded
from mvoc.engine.pixels.boxes import Box, PixelPatch

DENSITY = np.array([0.7, 0.65, 0.55], np.float32)


@pytest.mark.parametrize("width", [300, 500, 1300])
@pytest.mark.parametrize("start", [None, 0, 0.4, 0.9], ids=["none", "left", "middle", "right"])
def test_a_band_of_shade_is_found_to_the_pixel_under_a_shadow_of_any_size(width, start):
    plate = np.random.default_rng(0).normal(0.5, 0.01, (200, width + 40, 3)).astype(np.float32)
    box, band = Box(20, 50, 20 + width, 150), np.zeros((100, width), bool)
    if start is not None:
        band[:, round(start * width) :][:, : width // 10] = True
    plate[box.slices][band] *= 1 - DENSITY
    found = already_shaded(plate, PixelPatch(box, np.ones((100, width, 1), np.float32)), DENSITY)
    np.testing.assert_array_equal(found[..., 0] > 0.5, band)
