"""The scene that `fit` solves, against a ray-traced figure. The carry is off unless named."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import cli, read, read_pass, report, write

from mvoc.bridge.base.frames import FrameRange
from scripts.footage.walker import SUN, Lamp, WalkerShot

WALL = WalkerShot(wall_z=0.9, lamps=(Lamp((-600, 450, -800)),), frames=3, distance=2.1)


class Rendered:
    def __init__(self, shot, folder, render, keys=(0,), has_depth=False, carry=0):
        self.shot, self.folder = shot, folder
        shot.write(folder, keys)
        flags = ["--plate", folder / "plate.exr", "--element", folder / "walker"]
        flags += [
            x
            for n in keys
            for x in ("--key", folder / f"key/key.{1001 + n}.exr", "--key-frame", 1001 + n)
        ]
        cli("new", folder / "shot.otio", *flags, *["--depth", folder / "depth.exr"] * has_depth)
        self.out = render(folder / "shot.otio", carry=carry)
        self.look = report(self.out)["analysis"]["key_1001"]["walker"]

    def score(self, index):
        """Return the share of the true shadow's squared strength that the render matches."""
        shows = self.shot.element(index)[..., 3] == 0
        ours, true = read_pass(self.out, "shadow", 1001 + index), self.shot.shadow(index)
        return 1 - np.sum((ours - true)[shows] ** 2) / np.sum((1 - true)[shows] ** 2)

    def levels(self, index):
        """Return the element's total light, and the true one."""
        ours = read_pass(self.out, "element/walker", 1001 + index)
        return ours[..., :3].sum(), self.shot.element(index, is_in_set=True)[..., :3].sum()


@pytest.mark.parametrize("has_depth", [True, False])
def test_a_shadow_climbs_a_wall(has_depth, tmp_path, render):
    made = Rendered(WALL, tmp_path, render, has_depth=has_depth)
    # One key fixes a wall's slope only roughly, so without depth the shadow slips as it walks on.
    assert (made.score(1) > 0.6, made.score(2) > (0.6 if has_depth else 0.3)) == (True, True)
    assert made.look["ground"]["wall_row"] == (0 if has_depth else pytest.approx(0.69, abs=0.04))


def test_two_keys_find_a_lamp_whose_shadow_swings_round(tmp_path, render):
    shot = WalkerShot(lamps=(Lamp((0, 4, 2.5)),), frames=3, distance=2.8)
    made = Rendered(shot, tmp_path, render, keys=(0, 2))
    assert made.look["shadow"]["nearness"] == pytest.approx(2.4 / 4.9, rel=0.4)
    assert made.score(1) > 0.6


def test_one_key_finds_a_lamp_from_its_pool_of_light_on_the_plate(tmp_path, render):
    shot = WalkerShot(lamps=(Lamp((-4, 4, -1)),), frames=3, distance=2.8)
    made = Rendered(shot, tmp_path, render)
    assert made.look["shadow"]["nearness"] == pytest.approx(2.4 / 4.9, rel=0.4)
    assert made.score(2) > 0.6


def test_an_element_brightens_towards_a_lamp_that_one_key_found(tmp_path, render):
    made = Rendered(WalkerShot(lamps=(Lamp((2, 4, -2)),), frames=3, distance=2.8), tmp_path, render)
    (far, true_far), (near, true_near) = made.levels(0), made.levels(2)
    assert true_near > 1.4 * true_far
    assert near / far == pytest.approx(true_near / true_far, rel=0.15)


def test_an_element_darkens_in_the_plates_shade_and_casts_no_shadow_there(tmp_path, render):
    made = Rendered(WalkerShot(frames=2, distance=4.2, shade_x=1), tmp_path, render)
    (lit, true_lit), (shaded, true_shaded) = made.levels(0), made.levels(1)
    assert true_shaded < 0.7 * true_lit
    assert made.look["shadow"]["nearness"] == 0
    assert shaded / lit == pytest.approx(true_shaded / true_lit, rel=0.25)
    assert np.quantile(read_pass(made.out, "shadow", 1002), 0.001) > 0.8


def test_a_key_with_two_shadows_gets_two_lights(tmp_path, render):
    shot = WalkerShot(lamps=(SUN, Lamp((500, 700, 500))), frames=2, distance=1.4)
    made = Rendered(shot, tmp_path, render)
    found = sorted(made.look[name]["direction"] for name in ("shadow", "second_shadow"))
    assert found == pytest.approx([-135, 29], abs=12)
    assert made.score(1) > 0.6


def test_one_sun_gives_one_light_and_faint_noise_does_not_move_it(tmp_path, render):
    made = Rendered(WalkerShot(frames=2, distance=1.4), tmp_path, render)
    extras = made.look["second_shadow"]["density"], made.look["reflection"]["darkening"]
    assert not np.any(extras)
    assert (made.look["shadow"]["nearness"], made.look["ground"]["wall_row"]) == (0, 0)
    score, key = made.score(1), tmp_path / "key/key.1001.exr"
    write(key, read(key) * np.random.default_rng(0).normal(1, 0.004, read(key).shape))
    made.out = render(tmp_path / "shot.otio", "noisy", carry=0)
    assert made.score(1) == pytest.approx(score, abs=0.03)


def test_a_shadow_rests_with_its_figure_and_leaves_no_ghost_of_the_key(tmp_path, render):
    shot = replace(WALL, frames=24, distance=3, turns=True)
    made = Rendered(shot, tmp_path, render, has_depth=True, carry=1)
    assert shot.pace(11) == shot.pace(12)
    np.testing.assert_allclose(*(read_pass(made.out, "shadow", x) for x in (1012, 1013)), atol=0.01)
    fitted = render(tmp_path / "shot.otio", "fitted", carry=0, frames=FrameRange.starting(1024, 1))
    carried, plain = (read_pass(each, "shadow", 1024) for each in (made.out, fitted))
    assert abs(carried - plain)[shot.element(23)[..., 3] == 0].max() < 0.05


@pytest.mark.parametrize("ripple", [0, 6])
def test_a_reflection_bends_with_the_plate_only_if_the_keys_does(ripple, tmp_path, render):
    rows, columns = np.mgrid[:144, :192].astype(np.float32)
    card = np.zeros((144, 192, 4), np.float32)
    card[30:80, 70:120] = 1
    card[..., :3] *= (np.sin(rows / 3) > 0)[..., None] * np.float32([0.7, 0.2, 0.1]) + 0.05
    plates, truths = [], []
    for phase in (0, 2):
        waves = 0.3 * np.sin(rows / 2.5 + columns / 9 + phase)
        flipped = cv2.remap(card, columns, 159 - rows - ripple * waves, cv2.INTER_LINEAR)
        plates.append(np.exp2(waves)[..., None] * [0.2, 0.3, 0.4])
        floor = plates[-1] * (1 - 0.5 * flipped[..., 3:]) + 0.5 * flipped[..., :3]
        truths.append(card[..., :3] + floor * (1 - card[..., 3:]))
        write(tmp_path / f"plate/plate.{1001 + phase // 2}.exr", plates[-1])
    layers = "--plate", tmp_path / "plate", "--element", write(tmp_path / "card.exr", card)
    cli("new", tmp_path / "shot.otio", *layers, "--key", write(tmp_path / "key.exr", truths[0]))
    out = render(tmp_path / "shot.otio", carry=0)
    found = report(out)["analysis"]["key_1001"]["card"]["reflection"]["ripple"]
    assert found == pytest.approx(ripple / 50, abs=0.04)
    ours, bare = (x[84:] - truths[1][84:] for x in (read_pass(out, "comp", 1002), plates[1]))
    assert np.sum(ours**2) < 0.15 * np.sum(bare**2)
