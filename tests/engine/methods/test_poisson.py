"""The Poisson baseline."""

import numpy as np
import pytest
from support import Stage, assert_passes_rebuild, read_pass

from mvoc.engine.methods.poisson import Poisson
from mvoc.engine.pixels.layers import Layers

SIDE = 160
Y, X = np.mgrid[:SIDE, :SIDE].astype(np.float32) / SIDE
DISC = np.hypot(X - 0.5, Y - 0.5) < 0.4


def light(shown):
    return (np.dstack([np.broadcast_to(shown, X.shape)] * 3) ** 2.2).astype(np.float32)


def cut_out(rgb, alpha):
    return (np.dstack([rgb, np.ones_like(X)]) * alpha[..., None]).astype(np.float32)


def blend(plate, *elements, holdout=None):
    layers = Layers(1, plate, {str(index): rgba for index, rgba in enumerate(elements)})
    if holdout is not None:
        layers = layers.held_out(holdout[..., None].astype(np.float32))
    return Poisson(None).apply(layers, None).comp(plate)


@pytest.mark.parametrize("exposure", [1, 6], ids=["dim", "hdr"])
def test_an_element_keeps_its_detail_and_takes_the_plates_level(exposure):
    # This ground is harmonic, so the exact answer is the ground plus the detail.
    ground = exposure * (0.3 + 0.2 * X + 0.3 * X * Y)
    detail = 0.1 * np.sin(40 * X) * (np.hypot(X - 0.5, Y - 0.5) < 0.3)
    comp = blend(light(ground), cut_out(light(0.9 + detail), DISC))
    np.testing.assert_allclose(comp, light(ground + detail), rtol=2e-3)


def test_neither_the_frames_edge_nor_a_holdout_lends_its_colour():
    post = (X > 0.2) & (X < 0.3)
    plate = light(np.where(post, 1, 0.4))
    comp = blend(plate, cut_out(light(0.8), (X < 0.6) & (Y > 0.5)), holdout=post)
    np.testing.assert_allclose(comp, plate, rtol=1e-3)


def test_an_element_blends_into_the_one_behind_it():
    backdrop = cut_out(light(0.7), np.ones_like(X))
    comp = blend(light(0.2), backdrop, cut_out(light(0.4), DISC * 0.3))
    np.testing.assert_allclose(comp, light(0.7), rtol=1e-3)


def test_a_frame_with_no_element_is_the_plate():
    plate = light(X) - 0.1
    np.testing.assert_array_equal(blend(plate, cut_out(light(1), 0 * X)), plate)


def test_dark_detail_does_not_go_negative():
    spot = np.hypot(X - 0.5, Y - 0.5) < 0.1
    comp = blend(light(0.2), cut_out(light(np.where(spot, 0.1, 0.9)), DISC))
    assert comp[spot].min() == 0


def test_it_renders_with_no_key_and_touches_only_the_elements(tmp_path, render):
    stage = Stage(tmp_path, frames=2, elements=2)
    out = render(stage.shot(keys={}), method="poisson")
    for frame in stage.frames:
        assert_passes_rebuild(out, frame, stage.plate(frame))
        inside = sum(stage.element(name, frame)[..., 3] for name in stage.names) > 0
        np.testing.assert_array_equal(read_pass(out, "effect", frame)[..., 0] > 0, inside)
        blended, pasted = (
            abs(comp - stage.plate(frame))[inside].mean()
            for comp in (read_pass(out, "comp", frame), stage.paste(frame))
        )
        assert blended < 0.6 * pasted
