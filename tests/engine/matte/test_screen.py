"""`mvoc matte --screen`, on pictures that are composited over a screen with known alpha."""

import cv2
import numpy as np
import pytest
from support import cli, encode, fetch_sam, over, read, run, write, write_movie

import mvoc

GREEN, BLUE = (0.04, 0.45, 0.08), (0.03, 0.1, 0.5)
Y, X = np.mgrid[:270, :480]


def subject():
    """Return a figure with a pale top, a highlight, dark legs, a blurred arm and loose hairs."""
    rgba, arm, hair = (np.zeros((270, 480, 4), np.float32) for _ in range(3))
    cv2.rectangle(rgba, (200, 90), (260, 170), (0.6, 0.6, 0.6, 1), -1)
    cv2.rectangle(rgba, (205, 170), (255, 269), (0.02, 0.02, 0.02, 1), -1)
    cv2.circle(rgba, (230, 68), 24, (0.5, 0.3, 0.22, 1), -1)
    cv2.circle(rgba, (210, 98), 4, (3, 3, 3, 1), -1)
    cv2.rectangle(arm, (258, 100), (340, 128), (0.5, 0.3, 0.22, 1), -1)
    for x in range(190, 275, 9):
        cv2.line(hair, (230, 60), (x, 22), (0.3, 0.2, 0.1, 1))
    for part in (cv2.blur(arm, (1, 17)), cv2.GaussianBlur(hair, (0, 0), 0.7)):
        rgba += part * (1 - rgba[..., 3:])
    return cv2.GaussianBlur(rgba, (0, 0), 0.6)


def filmed(colour, seed=0):
    light = 0.4 + 0.7 * np.exp(-((X - 100) ** 2 + Y**2) / 8e4) + 0.06 * np.sin(X / 9)
    spill = np.append(1 + 0.15 * np.divide(colour, max(colour)), 1)
    picture = over(subject() * spill, light[..., None] * colour)
    return picture + np.random.default_rng(seed).normal(0, 0.0015, picture.shape)


def clear_of(alpha):
    return cv2.dilate(np.float32(alpha > 1e-3), np.ones((9, 9))) == 0


@pytest.mark.parametrize("colour", [GREEN, BLUE])
def test_a_screen_is_clear_and_its_subject_solid_soft_and_without_spill(colour, tmp_path, engine):
    clip = write(tmp_path / "clip/clip.1001.exr", filmed(colour)).parent
    result = mvoc.key_screen(clip, tmp_path / "actor", engine=engine)
    ours, true = read(result.element.file(1001)), subject()
    alpha, wanted = ours[..., 3], true[..., 3]
    assert abs(alpha - wanted)[(wanted > 0.02) & (wanted < 0.98)].mean() < 0.08
    assert not ours[clear_of(wanted)].any()
    core = alpha[cv2.erode(wanted, np.ones((9, 9))) > 0.999]
    assert (core.mean() > 0.999, core.min() > 0.9) == (True, True)
    top = ours[120:160, 210:250, :3].mean(axis=(0, 1))
    assert top[np.argmax(colour)] < 1.01 * np.delete(top, np.argmax(colour)).max()
    np.testing.assert_array_equal(read(result.matte.file(1001))[..., 0], alpha)


def test_a_keyed_movie_becomes_an_element_and_an_empty_frame_is_named(tmp_path):
    frames = [encode(filmed(GREEN, seed)) for seed in range(2)] + [
        encode(np.full((270, 480, 3), GREEN))
    ]
    done = run(
        "matte",
        write_movie(tmp_path / "take 1.mov", frames, layout="yuv420p"),
        "-o",
        tmp_path / "actor",
        "--screen",
    )
    assert "Keyed frames 1001-1003" in done.stdout
    assert "empty on frame 1003" in done.stdout + done.stderr
    element = tmp_path / "actor/element/actor"
    assert read(element / "actor.1002.exr")[clear_of(subject()[..., 3])][:, 3].mean() < 1e-4
    plate = write(tmp_path / "plate.exr", np.ones((270, 480, 3)))
    cli("new", tmp_path / "shot.otio", "--plate", plate, "--element", element)


def test_footage_with_no_screen_is_refused(tmp_path, engine):
    still = write(tmp_path / "grey.exr", over(subject(), np.full((270, 480, 3), 0.2)))
    with pytest.raises(mvoc.InputError, match="shows no green or blue screen"):
        mvoc.key_screen(still, tmp_path / "out", engine=engine)


def test_a_box_clears_a_stand_and_keeps_the_hair(tmp_path):
    fetch_sam()
    picture = filmed(GREEN)
    picture[:, 60:68] = picture[:12] = 0.05
    still = write(tmp_path / "rigged.exr", picture)
    cli("matte", still, "-o", tmp_path / "actor", "--screen", "--box", "185,0,345,250")
    ours, true = read(tmp_path / "actor/element/actor/actor.exr")[..., 3], subject()[..., 3]
    assert ours[:, :100].max() == ours[:12].max() == 0
    assert ours[30:44].sum() == pytest.approx(true[30:44].sum(), rel=0.3)
    assert ours[100:260, 212:250].min() > 0.98
