"""Sizes, windows, pixel aspect and motion blur."""

import numpy as np
import OpenImageIO as oiio
import pytest
from support import DISC, NOTHING, WHITE, read, read_pass, write


def moments(alpha):
    """Return a matte's centre and variance in x and y, with y up."""
    axes = (np.indices(alpha.shape) + 0.5)[::-1]
    centre = [np.average(axis, weights=alpha[::-1]) for axis in axes]
    return centre, [
        np.average((a - c) ** 2, weights=alpha[::-1]) for a, c in zip(axes, centre, strict=True)
    ]


def element_alpha(out, frame=1001):
    return read_pass(out, "element/e", frame)[..., 3]


@pytest.mark.parametrize("size", [(960, 540), (67, 45), (45, 67), (8192, 40)], ids=str)
def test_any_size_comes_back_with_no_shift(size, tmp_path, compose):
    plate = np.random.default_rng(0).random((*size[::-1], 3))
    element = np.zeros((*size[::-1], 4))
    element[-9:-2, -12:-3] = 1
    out = compose(
        "--plate", write(tmp_path / "p.exr", plate), "--element", write(tmp_path / "e.exr", element)
    )
    np.testing.assert_allclose(
        read_pass(out, "comp", 1001), np.maximum(plate, element[..., :3]), atol=1e-3
    )


def test_overscan_moving_windows_and_proxies_all_register(tmp_path, compose):
    plate = np.random.default_rng(0).random((48, 64, 3))
    write(tmp_path / "p.exr", plate, origin=(-8, -8), display=(48, 32))
    for frame, left in ((1, -6), (2, 20)):
        write(
            tmp_path / f"e/e.{frame}.exr", np.ones((4, 6, 4)), origin=(left, 10), display=(48, 32)
        )
    proxy = np.zeros((16, 24))
    proxy[:, 12:] = 1
    layers = ["--element", tmp_path / "e", "--move", "8,0"]
    layers += [
        "--element",
        write(tmp_path / "f.exr", WHITE * 2),
        "--matte",
        write(tmp_path / "m.png", proxy),
        "--move",
        "16,0",
    ]
    out = compose("--plate", tmp_path / "p.exr", *layers)
    spec = oiio.ImageBuf(str(out / "comp/comp.0001.exr")).spec()
    assert (spec.x, spec.y, spec.width, spec.full_x, spec.full_width) == (-8, -8, 64, 0, 48)
    for frame, left in ((1, 2), (2, 28)):
        expected = plate.copy()
        expected[18:22, left + 8 : left + 14], expected[8:40, 49:56] = 1, 2
        comp = read(out / f"comp/comp.{frame:04d}.exr")
        np.testing.assert_allclose(np.delete(comp - expected, [47, 48], axis=1), 0, atol=2e-3)


def test_placement_is_animated_with_y_up_and_turns_anticlockwise(tmp_path, paste):
    dot = NOTHING.copy()
    dot[15:17, 33:35] = 1
    moves = "--move 1:0,0 --move 3:-8,4 --rotate 3:0 --rotate 4:90"
    moves += " --scale 4:1 --scale 5:0.5 --scale 6:0"
    out = paste(
        write(tmp_path / "p.exr", WHITE),
        write(tmp_path / "e.exr", dot),
        "--frames",
        "1-6",
        *moves.split(),
    )
    # The dot is 10 pixels right of the pivot, which is the middle of the element.
    for frame, centre in enumerate([(34, 16), (30, 18), (26, 20), (16, 30), (16, 25)], 1):
        assert moments(element_alpha(out, frame))[0] == pytest.approx(centre, abs=0.1)
    assert not read_pass(out, "effect", 6).any()


def test_motion_blur_lies_along_the_path_and_keeps_the_light(tmp_path, paste):
    element = write(tmp_path / "e.exr", np.dstack([WHITE * DISC, DISC]))
    moves = "--move 1:-24,0 --move 3:24,0 --shutter 0.5 --frames 1-3"
    alpha = element_alpha(paste(write(tmp_path / "p.exr", WHITE), element, *moves.split()), 2)
    (centre, spread), (sharp_centre, sharp_spread) = moments(alpha), moments(DISC[..., 0])
    assert centre == pytest.approx(sharp_centre, abs=0.02)
    assert alpha.sum() == pytest.approx(DISC.sum(), rel=2e-3)
    # An even streak of 12 pixels has the variance 12² / 12.
    assert np.subtract(spread, sharp_spread) == pytest.approx([12, 0], abs=0.4)


def test_anamorphic_pixels_keep_their_tag_and_a_spinning_disc_stays_round(tmp_path, compose):
    disc = (12 - np.hypot((np.arange(48) - 23.5) * 2, np.arange(32)[:, None] - 15.5)).clip(0, 4) / 4
    plate = write(tmp_path / "p.exr", WHITE, PixelAspectRatio=2.0)
    spin = "--rotate 1:0 --rotate 3:180 --shutter 0.5 --frames 1-2"
    out = compose(
        "--plate",
        plate,
        "--element",
        write(tmp_path / "e.exr", np.dstack([disc] * 4)),
        *spin.split(),
    )
    assert {oiio.ImageBuf(str(path)).spec()["PixelAspectRatio"] for path in out.rglob("*.exr")} == {
        2
    }
    assert moments(element_alpha(out, 2))[1] == pytest.approx(moments(disc)[1], rel=0.06)


def test_a_matte_keeps_its_elements_overscan(tmp_path, paste):
    rgba = np.zeros((32, 64, 4))
    rgba[5:15, 2:12] = 1
    element = write(tmp_path / "e.exr", rgba, origin=(-16, 0), display=(48, 32))
    out = paste(write(tmp_path / "p.exr", WHITE), element, "--matte", element, "--move", "30,0")
    assert element_alpha(out)[5:15, 16:26].sum() == 100
