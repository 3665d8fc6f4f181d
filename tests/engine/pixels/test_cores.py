"""Work that is shared among cores gives the result that one core gives."""

import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
from support import run

from mvoc.engine.methods.carry.key import clean
from mvoc.engine.pixels.parallel import bands, processes
from mvoc.engine.pixels.parallel.processes import SharedFunction
from scripts.footage.painted import PaintedShot


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setattr(processes, "_helpers", [])
    SharedFunction(abs)
    assert all(each.loaded.result(timeout=60) for each in processes._helpers)
    yield
    for each in processes._helpers:
        each._process.stop()


def test_helpers_share_the_calls_and_their_work_is_done_again_if_they_die(three_cores):
    shared = SharedFunction(lambda x: (x * x, os.getpid()))
    squares, pids = zip(*shared.map(range(8)), strict=True)
    assert squares == (0, 1, 4, 9, 16, 25, 36, 49)
    assert len(set(pids)) == 3

    psutil.Process(pids[1]).kill()
    assert [square for square, _ in shared.map(range(8))] == list(squares)
    assert SharedFunction(lambda x: -x).map(range(5)) == [0, -1, -2, -3, -4]


def test_an_error_in_a_helper_is_raised_by_the_caller(three_cores):
    with pytest.raises(ZeroDivisionError):
        SharedFunction(lambda x: 1 / x).map([1, 0, 2])


def test_helpers_end_with_a_parent_that_is_killed():
    start = (
        "from mvoc.engine.pixels.parallel.processes import *; SharedFunction(abs); print(); input()"
    )
    env, pipe = os.environ | {"OMP_NUM_THREADS": "3"}, subprocess.PIPE
    with psutil.Popen([sys.executable, "-uc", start], env=env, stdin=pipe, stdout=pipe) as parent:
        parent.stdout.readline()
        helpers = parent.children()
        parent.kill()
    assert len(helpers) == 2
    left = psutil.wait_procs(helpers, timeout=20)[1]
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in left)


def test_a_key_gives_the_same_look_and_frames_on_any_number_of_cores(tmp_path):
    PaintedShot(seed=3, size=(320, 180)).write(tmp_path, 2)
    layers = "--plate", tmp_path / "plate", "--element", tmp_path / "figure"
    run("new", tmp_path / "s.otio", *layers, "--key", tmp_path / "key.exr")

    def rendered(cores):
        env = os.environ | {"OMP_NUM_THREADS": cores, "MVOC_CACHE_GB": "0"}
        assert run("render", tmp_path / "s.otio", "-o", tmp_path / cores, env=env).returncode == 0
        return [(tmp_path / cores / x).read_bytes() for x in ("look.json", "comp/comp.1002.exr")]

    assert rendered("1") == rendered("2")


def painted_key(size, noise):
    frame = PaintedShot(seed=4, size=size).frame(0)
    paste = frame.element[..., :3] + frame.plate * (1 - frame.element[..., 3:])
    key = frame.truth + np.random.default_rng(0).normal(0, noise, paste.shape)
    return key.astype(np.float32), paste, paste, frame.element[..., 3] == 0


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_key_that_is_cleaned_in_bands_is_the_same_as_one_cleaned_whole(noise, monkeypatch):
    pictures = painted_key((240, 500), noise)
    whole = clean.clean_key(*pictures)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setattr(bands, "_BAND_PIXELS", 2400)
    monkeypatch.setattr(bands, "_LEAST_MARGINS", 1)
    for banded, wanted in zip(clean.clean_key(*pictures), whole, strict=True):
        np.testing.assert_allclose(banded, wanted, atol=2e-3)


def test_a_small_edit_on_a_large_plate_is_kept_and_nothing_else_changes():
    plate = np.random.default_rng(0).uniform(0.2, 0.3, (600, 800, 3)).astype(np.float32)
    key, edit = plate.copy(), np.s_[400:440, 500:560]
    key[edit] *= 0.5
    cleaned = clean.clean_key(key, plate, plate, np.ones((600, 800), bool))
    np.testing.assert_allclose(cleaned.picture, key, atol=1e-4)
    np.testing.assert_allclose(
        cleaned.gain[edit], np.log((key + 0.02) / (plate + 0.02))[edit], 1e-2
    )
    assert cleaned.painted[edit].all()
    assert not cleaned.gain[:390].any()
