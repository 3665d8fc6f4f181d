"""`--auto-key`, which matches an element to the plate with no key."""

import cv2
import numpy as np
import pytest
from support import Stage, cli, read_pass, report, write

from scripts.footage.walker import Lamp, WalkerShot


def guessed(render, folder, plate, element):
    """Render two frames, for which `plate` and `element` give the pictures. Return the look."""
    for frame in (1001, 1002):
        write(folder / f"plate/plate.{frame}.exr", plate(frame))
        write(folder / f"actor/actor.{frame}.exr", element(frame))
    cli("new", folder / "s.otio", "--plate", folder / "plate", "--element", folder / "actor")
    return report(render(folder / "s.otio", auto_key=True))["analysis"]["auto_key"]["actor"]


@pytest.fixture(scope="module")
def figure():
    return WalkerShot((384, 216)).element(1)


def tiles(seed, level=0.3):
    cells = np.random.default_rng(seed).uniform(0.02, 2 * level, (9, 16, 1))
    return np.repeat(
        cv2.resize(cells, (384, 216), interpolation=cv2.INTER_NEAREST)[..., None], 3, 2
    )


def test_dark_clothes_stay_dark_and_a_bright_figure_dims_at_night(figure, tmp_path, render):
    dark = guessed(
        render, tmp_path / "a", lambda _: tiles(0), lambda _: figure * [0.06, 0.06, 0.06, 1]
    )
    night = guessed(
        render,
        tmp_path / "b",
        lambda _: tiles(0) * [0.1, 0.07, 0.04],
        lambda _: figure[..., [0, 0, 0, 3]],
    )
    assert np.log2(dark["grade"]["gain"]).mean() < 0.2
    red, _, blue = night["grade"]["gain"]
    assert 0.75 > red > 1.3 * blue


def test_haze_lifts_the_blacks(figure, tmp_path, render):
    look = guessed(
        render, tmp_path, lambda _: tiles(0) + 0.1, lambda _: figure * [0.1, 0.1, 0.1, 1]
    )
    assert 0.005 < look["grade"]["offset"][0] < 0.02


@pytest.mark.parametrize(("blur", "grain"), [(0, 0), (2, 0), (0, 0.015)])
def test_only_a_soft_or_grainy_plate_softens_or_grains_an_element(
    blur, grain, figure, tmp_path, render
):
    def plate(frame):
        picture = cv2.GaussianBlur(tiles(1), (0, 0), blur) if blur else tiles(1)
        return (
            picture**0.4545 + np.random.default_rng(frame).normal(0, grain, picture.shape)
        ) ** 2.2

    blend = guessed(render, tmp_path, plate, lambda _: figure)["blend"]
    assert (blend["defocus"] > 0, blend["grain"]) == (blur > 0, pytest.approx(grain, rel=0.25))


@pytest.mark.parametrize(("place", "direction"), [((-800, 600, 300), 339), ((800, 600, -300), 159)])
def test_a_guessed_shadow_falls_the_way_that_the_plates_do(place, direction, tmp_path, render):
    shot = WalkerShot((384, 216), frames=3, lamps=(Lamp(place),), distance=4.2)
    look = guessed(
        render, tmp_path, lambda _: shot.truth(0 if place[0] < 0 else 2), lambda _: shot.element(1)
    )
    assert look["shadow"]["direction"] % 360 == pytest.approx(direction, abs=15)
    assert read_pass(tmp_path / "out", "shadow", 1001).min() < 0.6


def test_a_plate_with_no_shadows_gives_no_sun(tmp_path, render):
    out = render(Stage(tmp_path).shot(keys={}), auto_key=True)
    assert report(out)["analysis"]["auto_key"]["box0"]["shadow"]["density"] == [0, 0, 0]
