"""What is not paint in a key: noise, compression, clipping, drift, or a whole-frame grade."""

import cv2
import numpy as np
import pytest
from support import cli, decode, encode, read_pass, report, write

from mvoc.engine.methods.carry.key.clean import clean_key
from scripts.footage.painted import PaintedShot, kept

SHOT = PaintedShot(seed=5, size=(320, 180))
# Nothing is painted in these corners of the first frames, and the figure's contact shadow cannot
# reach them. The first holds a lamp.
FAR = np.s_[:25, :150], np.s_[160:, :20]
RANDOM = np.random.default_rng(0)


def with_lamp(picture):
    picture = picture.copy()
    picture[8:16, 20:30] = 9
    return picture


def drifted(shown):
    """Soften a picture, and shift it and its colours a little, as an image model does."""
    blotches = cv2.resize(RANDOM.normal(0, 0.004, (5, 8, 3)), (320, 180), interpolation=2)
    moved = cv2.warpAffine(shown, np.float32([[1, 0, 0.4], [0, 1, -0.3]]), (320, 180), borderMode=1)
    return cv2.GaussianBlur(moved, (0, 0), 0.6) + blotches


KEYS = {
    "8 bits": lambda folder, key: write(folder / "k.png", encode(key)),
    "JPEG": lambda folder, key: write(folder / "k.jpg", encode(key), Compression="jpeg:50"),
    "noise": lambda folder, key: write(folder / "k.exr", key + RANDOM.normal(0, 0.02, key.shape)),
    "drift": lambda folder, key: write(folder / "k.png", drifted(encode(key))),
}
GRADES = {
    "gain": lambda key: key * np.float32([0.8, 0.7, 0.6]),
    "curve": lambda key: decode(encode(key) ** 1.2 * 0.95 + 0.02),
    "gradient": lambda key: key * np.linspace(0.6, 0.95, 180)[:, None, None],
}


def new_shot(folder, key, plate=lambda picture: picture):
    for index in range(3):
        frame = SHOT.frame(index)
        write(folder / f"plate/plate.{1001 + index}.exr", plate(frame.plate))
        write(folder / f"figure/figure.{1001 + index}.exr", frame.element)
    layers = "--plate", folder / "plate", "--element", folder / "figure"
    cli("new", folder / "shot.otio", *layers, "--key", key)
    return folder / "shot.otio"


@pytest.mark.parametrize("kind", KEYS)
def test_a_keys_own_faults_are_not_carried_but_its_paint_is(kind, tmp_path, render):
    key = KEYS[kind](tmp_path, with_lamp(SHOT.frame(0).truth))
    out = render(new_shot(tmp_path, key, with_lamp))
    for frame in (1001, 1003):
        assert not any(read_pass(out, "effect", frame)[far].any() for far in FAR)
    assert min(kept(read_pass(out, "comp", 1003), SHOT.frame(2)).values()) > 0.75
    assert report(out)["notices"] == []


@pytest.mark.parametrize("kind", GRADES)
def test_a_grade_of_the_whole_frame_is_carried_only_when_asked_for(kind, tmp_path, render):
    graded, last = GRADES[kind], SHOT.frame(2)
    shot = new_shot(tmp_path, write(tmp_path / "k.exr", graded(SHOT.frame(0).truth)))
    out = render(shot)
    assert not any(read_pass(out, "effect", 1003)[far].any() for far in FAR)
    assert kept(read_pass(out, "comp", 1003), last)["sign"] > 0.9
    assert "--finish frame keeps it" in report(out)["notices"][0]

    out = render(shot, "whole", finish="frame")
    np.testing.assert_allclose(read_pass(out, "comp", 1001), graded(SHOT.frame(0).truth), rtol=4e-3)
    for far in FAR:
        np.testing.assert_allclose(
            read_pass(out, "comp", 1003)[far], graded(last.truth)[far], rtol=0.04
        )
    assert report(out)["notices"] == []


def test_a_methods_misfit_is_not_taken_for_the_noise_of_a_lossless_key():
    paste = np.random.default_rng(1).normal(0.3, 0.003, (128, 192, 3)).astype(np.float32)
    ground = np.ones((128, 192), bool)
    paste[40:68, 20:36], ground[40:68, 20:36] = 0.6, False
    key, comp = paste.copy(), paste.copy()
    key[68:84, 20:44] *= 0.4
    comp[68:84, 20:44] *= np.random.default_rng(2).normal(0.4, 0.02, (16, 24, 1))
    key[45, 21:35] = 0.57
    assert np.allclose(clean_key(key, comp, paste, ground).picture[45], key[45], atol=1e-3)
