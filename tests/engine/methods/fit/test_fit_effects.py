"""Each effect that `fit` learns, from keys that are drawn without `fit`'s own renderer."""

from dataclasses import dataclass

import cv2
import numpy as np
import pytest
from support import cli, encode, over, read_pass, report, write

from mvoc.bridge.base.errors import InputError

WIDTH, HEIGHT, RADIUS, GROUND = 200, 130, 14, 92
Y, X = np.mgrid[:HEIGHT, :WIDTH] + 0.5


def ball(x, y):
    """Return a ball with stripes, so that its reflection has detail."""
    alpha = (RADIUS - np.hypot(X - x, Y - y)).clip(0, 1)
    stripe = 0.5 + 0.3 * np.tanh(4 * np.sin((X - x) / 3))
    return (
        np.dstack([stripe, 0.9 - stripe, 0.2 + 0 * stripe, np.ones_like(alpha)]) * alpha[..., None]
    )


def blob(x, y, across=22, down=7):
    return (4 * (1 - np.hypot((X - x) / across, (Y - y) / down))).clip(0, 1)[..., None]


def cobbles(seed=0, shape=(HEIGHT, WIDTH)):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 1, shape), (0, 0), 2)
    return (1 + 0.4 * noise)[..., None] * [0.4, 0.38, 0.35]


@dataclass
class Scene:
    folder: object
    render: object

    def fit(self, plates, key, **elements):
        for name, frames in {"plate": plates, **elements}.items():
            for frame, pixels in enumerate(frames, 1001):
                write(self.folder / name / f"{name}.{frame}.exr", pixels)
        layers = [x for name in elements for x in ("--element", self.folder / name)]
        key = write(self.folder / "key.exr", key)
        cli("new", self.folder / "s.otio", "--plate", self.folder / "plate", *layers, "--key", key)
        self.out = self.render(self.folder / "s.otio")
        return report(self.out)["analysis"]["key_1001"]

    def read(self, name, index):
        return read_pass(self.out, name, 1001 + index)

    def shadow_row(self, index):
        dark = (1 - self.read("shadow", index)[..., 1]) ** 2
        return np.average(Y[:, 0], weights=dark.sum(axis=1))


@pytest.fixture
def scene(tmp_path, render):
    return Scene(tmp_path, render)


def shadowed(plate, x, rgba):
    return over(rgba, plate * (1 - blob(x + 8, GROUND) * [0.7, 0.6, 0.45]))


def test_a_shadow_stays_on_the_ground_under_a_jump(scene):
    heights = [0, 17, 28, 32, 28, 17, 0]
    balls = [ball(50 + 8 * n, GROUND - RADIUS - height) for n, height in enumerate(heights)]
    # The ball's matte drops out for a frame.
    balls[4] *= 0
    scene.fit([cobbles()] * 7, shadowed(cobbles(), 50, balls[0]), ball=balls)
    assert report(scene.out)["analysis"]["track"]["jumps"] == {"ball": ["1002-1006"]}
    assert scene.shadow_row(3) == pytest.approx(scene.shadow_row(0), abs=8)


def test_a_camera_that_nods_is_no_jump(scene):
    nods, tall = [0, 10, 17, 20, 17, 10, 0], cobbles(shape=(HEIGHT + 20, WIDTH))
    plates = [tall[nod : nod + HEIGHT] for nod in nods]
    balls = [ball(50, GROUND - RADIUS - nod) for nod in nods]
    scene.fit(plates, shadowed(plates[0], 50, balls[0]), ball=balls)
    assert scene.shadow_row(3) == pytest.approx(scene.shadow_row(0) - 20, abs=1.5)


def test_shadows_do_not_double_on_each_other_or_on_the_plates_own(scene):
    plate = cobbles()
    plate[70:, 150:] *= [0.3, 0.4, 0.55]
    paths = {"one": [30, 60, 165], "other": [95, 63, 95]}
    balls = {name: [ball(x, GROUND - RADIUS) for x in xs] for name, xs in paths.items()}
    key = over(
        balls["one"][0],
        shadowed(plate * (1 - blob(38, GROUND) * [0.7, 0.6, 0.45]), 95, balls["other"][0]),
    )
    scene.fit([plate] * 3, key, **balls)
    alone, crossed, in_shade = (scene.read("shadow", n)[GROUND + 1, :, 1] for n in range(3))
    assert alone.min() == pytest.approx(0.4, abs=0.1)
    assert crossed.min() > 0.8 * alone.min()
    assert in_shade[160:190].min() > 0.8


def test_a_penumbra_widens_with_distance(scene):
    post = np.zeros((HEIGHT, WIDTH, 4))
    post[20:60, 20:32] = 0.5, 0.2, 0.1, 1
    along, half = (X - 26).clip(0), 1 + 0.035 * (X - 26).clip(0)
    cover = (0.5 + (2.5 - abs(Y - 60 - along / 4)) / (2 * half)).clip(0, 1) * (abs(X - 86) < 60)
    look = scene.fit([cobbles()], over(post, cobbles() * (1 - 0.6 * cover[..., None])), post=[post])
    dark = 1 - scene.read("shadow", 0)[..., 1]
    near, far = (dark[:, x].sum() / dark[:, x].max() for x in (40, 125))
    assert far > 1.25 * near
    assert -60 < look["post"]["shadow"]["direction"] < -15


def test_a_reflection_follows_its_element(scene):
    def finished(rgba):
        flipped = np.roll(rgba[::-1], 2 * GROUND - HEIGHT, axis=0)
        return over(rgba, cobbles() * (1 - 0.4 * flipped[..., 3:]) + 0.4 * flipped[..., :3])

    balls = [ball(x, GROUND - RADIUS) for x in (50, 130)]
    scene.fit([cobbles()] * 2, finished(balls[0]), ball=balls)
    before, after = (
        encode(each) - encode(finished(balls[1]))
        for each in (over(balls[1], cobbles()), scene.read("comp", 1))
    )
    assert np.sum(after**2) < 0.2 * np.sum(before**2)
    assert scene.read("light", 1)[GROUND + RADIUS, 120:140].max() > 0.15


def test_light_from_one_side_follows_the_element_and_invents_nothing_else(scene):
    def lit(x):
        rgba = ball(x, 60)
        rgba[..., :3] *= 2 ** ((X - x) / RADIUS * 0.8)[..., None]
        return rgba

    look = scene.fit([cobbles()] * 2, over(lit(50), cobbles()), ball=[ball(50, 60), ball(140, 60)])
    before, after = (each - lit(140) for each in (ball(140, 60), scene.read("element/ball", 1)))
    assert np.sum(after**2) < 0.05 * np.sum(before**2)
    assert (look["ball"]["blend"]["wrap"], look["ball"]["blend"]["grain"]) == (0, 0)
    assert scene.read("shadow", 1).min() == 1


def test_light_wrap_takes_the_colour_behind_the_element(scene):
    plate = np.where(X[..., None] < 100, [1.5, 0.2, 0.1], [0.1, 0.2, 1.5])
    balls = [ball(x, 60) for x in (50, 150)]
    alpha = balls[0][..., 3:]
    wrap = cv2.GaussianBlur(plate * (1 - alpha), (0, 0), 2) * alpha
    look = scene.fit([plate] * 2, over(balls[0], plate) + 0.5 * wrap, ball=balls)
    assert look["ball"]["blend"]["wrap"] == pytest.approx(0.5, abs=0.15)
    red, _, blue, _ = (scene.read("element/ball", 1) - balls[1])[60, 150 - RADIUS + 2]
    assert blue > 0.1 > abs(red)


def test_grain_is_matched_and_is_new_on_every_frame(scene):
    card = np.zeros((HEIGHT, WIDTH, 4))
    card[30:90, 40:120] = 0.2, 0.2, 0.2, 1
    grain = np.random.default_rng(1).normal(0, 0.015, (HEIGHT, WIDTH, 3)) * card[..., 3:]
    scene.fit([cobbles()] * 2, over(card, cobbles()) + grain, card=[card] * 2)
    first, second = (scene.read("element/card", n)[35:85, 45:115, :3].ravel() for n in (0, 1))
    assert second.std() == pytest.approx(0.015, rel=0.15)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1


def test_a_dirty_or_thin_matte_keeps_its_shadow_and_a_fade_fades_it(scene):
    balls = [ball(50, GROUND - RADIUS) * opacity for opacity in (1, 0.98, 1, 1, 0.3, 1)]
    balls[2][120:122, 60:63] = 1
    scene.fit([cobbles()] * 6, shadowed(cobbles(), 50, balls[0]), ball=balls)
    darkness = [np.sum(1 - scene.read("shadow", n)) for n in range(5)]
    assert np.divide(darkness, darkness[0]) == pytest.approx([1, 0.98, 1, 1, 0.3], abs=0.05)
    assert scene.shadow_row(2) == pytest.approx(scene.shadow_row(0), abs=0.2)


def test_a_key_that_sinks_an_element_in_foam_is_no_older_pose(scene):
    whole = ball(50, GROUND - RADIUS)
    key = over(whole * (Y < GROUND - 7)[..., None], cobbles())
    key[GROUND - 7 : GROUND - 2, 25:37] = 0.9
    assert "ball" in scene.fit([cobbles()], key, ball=[whole])


def test_a_key_from_another_frame_of_a_pan_is_refused(scene):
    wide, held = cobbles(shape=(HEIGHT, WIDTH + 6)), ball(50, 60)
    with pytest.raises(InputError, match="as another frame would"):
        scene.fit([wide[:, :WIDTH]], over(held, wide[:, 6:]), ball=[held])


@pytest.mark.parametrize("step", [6, -6])
def test_a_still_posts_shadow_keeps_its_direction_on_the_ground_in_a_pan(step, tmp_path, render):
    ground, post = cobbles(shape=(HEIGHT, WIDTH + 100)), np.zeros((HEIGHT, WIDTH + 100, 4))
    post[95:120, 148:152] = 1
    for index in range(8):
        for name, pixels in (("plate", ground), ("post", post)):
            write(
                tmp_path / f"{name}/a.{1001 + index}.exr", pixels[:, 50 + index * step :][:, :WIDTH]
            )
    layers = "--plate", tmp_path / "plate", "--element", tmp_path / "post"
    cli("new", tmp_path / "s.otio", *layers, "--auto-key")
    away = {"density": 0.8, "direction": 90, "length": 6, "spread": 0}
    look = {f"shadow.{name}": value for name, value in away.items()}
    out = render(tmp_path / "s.otio", adjust=look | {"contact.density": 0, "contact.ambient": 0})
    # The shadow points straight away from the first frame's camera, and slides with the picture.
    for frame in (1001, 1008):
        far_part = 1 - read_pass(out, "shadow", frame)[:108, :, 1]
        column = np.average(X[0], weights=far_part.sum(axis=0))
        assert column == pytest.approx(100 - (frame - 1001) * step, abs=1.5)
