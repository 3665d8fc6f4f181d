"""`mvoc score`, and the script that compares the methods."""

import json
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest
from support import ROOT, Stage, cli, decode, write, write_movie

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.score import prepare_score
from mvoc.engine.score import score

NOISE = np.random.default_rng(0).normal(0, 1, (96, 400, 3)).astype(np.float32)
WALL = (0.35 + 0.5 * cv2.GaussianBlur(NOISE, (0, 0), 2)).clip(0, 0.7)


def pan(count, speed=2):
    return [WALL[:, speed * index : speed * index + 128] for index in range(count)]


def sequence(folder, frames, suffix="png"):
    for index, pixels in enumerate(frames):
        write(folder / f"f.{1001 + index}.{suffix}", pixels)
    return folder


def errors(subject):
    figures = score(prepare_score(str(subject)), Reporter(lambda news: None)).answer
    return figures["warping_error_2"], figures["warping_error_4"]


def test_motion_costs_nothing(tmp_path):
    frames = pan(6)
    assert max(errors(sequence(tmp_path, frames))) < 0.01 * np.square(frames[0] - frames[2]).mean()


@pytest.mark.parametrize("kind", ["png", "exr", "movie"])
def test_a_fade_costs_its_square_in_display_values(kind, tmp_path):
    frames = [pixels + 0.02 * index for index, pixels in enumerate(pan(6))]
    if kind == "movie":
        subject = write_movie(tmp_path / "fade.mp4", frames)
    else:
        subject = sequence(tmp_path, map(decode, frames) if kind == "exr" else frames, kind)
    assert errors(subject) == pytest.approx((3 * 0.04**2, 3 * 0.08**2), rel=0.1)


def test_what_gets_covered_is_left_out(tmp_path):
    frames = [WALL[:, :128].copy() for _ in range(5)]
    for index, pixels in enumerate(frames):
        pixels[24:72, 30 + 8 * index : 70 + 8 * index] = WALL[24:72, 200:240] + 0.3
    covered = 48 * 32 / (96 * 128) * 3 * 0.3**2
    assert errors(sequence(tmp_path, frames))[1] < 0.3 * covered


def test_a_sliver_of_a_picture_is_scored(tmp_path):
    assert errors(sequence(tmp_path, [WALL[:6]] * 5)) == pytest.approx((0, 0), abs=1e-6)


def test_memory_does_not_grow_with_length(tmp_path):
    def peak(count):
        folder = sequence(tmp_path / str(count), pan(count))
        tracemalloc.start()
        errors(folder)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(6) * 1.5 > peak(30)


def test_a_render_is_read_as_its_report_says(tmp_path, render, capsys):
    stage = Stage(tmp_path, frames=5)
    for frame in stage.frames:
        write(tmp_path / f"plate/plate.{frame}.exr", WALL[:64, :96] + 0.02 * (frame - 1001))
    shot = stage.shot(keys={})
    # A DPX file does not record its colour space.
    exr, dpx = (render(shot, kind, method="paste", format=kind) for kind in ("exr", "dpx"))
    capsys.readouterr()
    cli("score", dpx, "--json")
    printed = json.loads(capsys.readouterr().out)
    assert printed["frames"] == [1001, 1005]
    assert printed["warping_error_2"] > 0
    assert printed["warping_error_2"] == pytest.approx(errors(exr)[0], rel=0.1)


def test_too_few_frames_and_gaps_are_refused(tmp_path):
    folder = sequence(tmp_path, pan(7))
    with pytest.raises(InputError, match="at least 5 frames"):
        cli("score", folder, "--frames", "1001-1004")
    (folder / "f.1003.png").unlink()
    with pytest.raises(InputError, match="frame 1003 missing"):
        cli("score", folder)


def test_one_command_prints_the_comparison(shared_data, tmp_path):
    stage = Stage(tmp_path / "boxes")
    for frame in stage.frames:
        write(stage.folder / f"truth/truth.{frame}.exr", stage.truth(frame))
    facts = {"layers": stage.names, "frames": [1001, 1004]}
    (stage.folder / "shot.json").write_text(json.dumps(facts))
    script = [sys.executable, "-m", "scripts.benchmarks.compare_methods"]
    flags = ["--truth", tmp_path, "--no-paper", "--rows", "paste", "fit"]
    lines = subprocess.check_output([*script, *flags], cwd=ROOT, text=True).splitlines()
    rows = {cells[1]: cells[2:5] for cells in (line.split("|") for line in lines[2:])}
    assert [abs(float(cell)) for cell in rows[" `paste` "]] == [0, 0, 0]
    assert rows[" `fit` "] == rows[" `fit` on `boxes` "]
    assert float(rows[" `fit` "][0]) > 0.5
