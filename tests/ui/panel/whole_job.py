"""Drives the panel through the job of docs/tutorial.md. test_whole_job.py runs this under Xvfb.

With $MVOC_SCREENSHOTS set to a folder, it saves the tutorial's pictures there.
"""

import os
from pathlib import Path

import av
import cv2
import numpy as np
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QFileDialog
from support import ROOT, over, read, read_pass, write

TERRACE = ROOT / "ui/demo_footage/terrace"
FRAMES, PAN = range(1001, 1013), 4
WIDTH, HEIGHT, POST = 560, 360, 318


def cropped(name, pan=0):
    """Read part of the terrace, at two thirds of its size."""
    small = cv2.resize(read(TERRACE / name), (640, HEIGHT), interpolation=cv2.INTER_AREA)
    return small[:, pan : pan + WIDTH]


def post(pan):
    """Return the RGBA of a dark post that stands before the camera."""
    across = (np.arange(WIDTH) + pan - POST) / 9
    alpha = (9 * (1 - abs(across))).clip(0, 1)
    shade = 0.02 + 0.05 * np.exp(-((across - 0.4) ** 2) * 4)
    return np.tile(np.stack([shade * alpha] * 3 + [alpha], axis=1), (HEIGHT, 1, 1))


def shoot(folder):
    """Write a panning plate with a post, the post's matte, and the robot on an uneven screen."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    light = 0.6 + 0.4 * np.exp(-((x - 150) ** 2 + (y - 90) ** 2) / 9e4) + 0.04 * np.sin(x / 13)
    for index, frame in enumerate(FRAMES):
        pole, robot = post(PAN * index), cropped(f"robot/robot.{frame + index}.exr")
        write(folder / f"plate/plate.{frame}.exr", over(pole, cropped("plate.exr", PAN * index)))
        write(folder / f"post_holdout/post.{frame}.png", pole[..., 3])
        screen = over(robot * [1, 1.1, 1, 1], light[..., None] * [0.04, 0.42, 0.08])
        grain = np.random.default_rng(frame).normal(1, 0.01, screen.shape)
        write(folder / f"robot/robot.{frame}.exr", screen * grain)


def paint(path):
    """Paint the robot's true light and shadow on the left of the picture."""
    picture = read(path)
    picture[:, : POST - 12] = cropped("key.exr")[:, : POST - 12]
    write(path, picture)


def test_the_job(artist, tmp_path, monkeypatch):
    window, session, viewer = artist.window, artist.session, artist.viewer
    assert QGuiApplication.platformName() == "xcb"
    opened, versions = [], tmp_path / "mvoc/shot"
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toLocalFile()))

    def step(name):
        artist.settle()
        assert not session.message_is_error, session.message
        if folder := os.environ.get("MVOC_SCREENSHOTS"):
            session.notify(session.message.replace(f"{tmp_path}/", ""))
            window.refresh()
            window.grab().save(str(Path(folder, f"{name}.jpg")), quality=75)

    def render(name):
        artist.press("F7")
        artist.until(lambda: f"Rendered {name}" in session.message)
        artist.settle()

    shoot(tmp_path)
    artist.drop(tmp_path / "plate", tmp_path / "robot")
    artist.until(window.layers.key_screen.isVisible)
    assert window.layers.key_screen.text() == "Key the green screen"
    step("drop")

    artist.click(window.layers.key_screen)
    artist.until(lambda: "keyed" in session.message)
    step("key")
    artist.press("Esc")
    artist.until(lambda: session.look)
    artist.settle()
    assert artist.problems == {}

    window.commands["Pin to Plate"].trigger()
    artist.until(lambda: "pinned" in session.message)
    assert abs(session.shot.elements[0].placement.at(1012).x + 11 * PAN) < 1
    artist.press("End")
    step("pin")

    artist.drop(tmp_path / "post_holdout")
    artist.select("holdout 1")
    assert window.layers.properties.hides["robot"].isChecked()
    step("holdout")

    artist.press("Home")
    artist.select("robot")
    artist.settle()
    artist.press("P")
    artist.until(lambda: opened)
    paint(Path(opened[0]))
    artist.until(lambda: session.shot.keys and session.preview.fit.carry)
    step("paint")

    render("v001")
    step("render")
    behind = np.s_[:, POST - 11 * PAN - 7 : POST - 11 * PAN + 7]
    plate = read(tmp_path / "plate/plate.1012.exr")
    np.testing.assert_allclose(
        read_pass(versions / "v001", "comp", 1012)[behind], plate[behind], atol=0.01
    )

    window.tabs.setCurrentWidget(window.notes.parent().parent())
    artist.type_in(window.notes.frames, "1004-1011")
    artist.click(window.notes.add)
    viewer.go_to(1007)
    step("note")
    render("v002")
    before, after = (
        [read_pass(versions / x, "shadow", f) for f in FRAMES] for x in ("v001", "v002")
    )
    assert [np.array_equal(*pair) for pair in zip(before, after, strict=True)] == [
        not 1004 <= frame <= 1011 for frame in FRAMES
    ]
    assert 0.45 < (1 - after[6]).sum() / (1 - before[6]).sum() < 0.75

    artist.choose(window.viewer_pane.b, "v001")
    artist.click(window.viewer_pane.difference)
    viewer.go_to(1007)
    artist.until(lambda: "50%" in window.notes.differences.text())
    step("compare")
    comps = [read_pass(versions / x, "comp", 1007) for x in ("v001", "v002")]
    np.testing.assert_allclose(artist.seen, abs(np.subtract(*comps)), atol=2e-3)
    assert window.notes.differences.text() == "adjust robot.shadow.density@1004-1011: 50% → none"

    artist.click(window.viewer_pane.difference)
    chosen = str(tmp_path / "final"), "A ProRes 4444 movie (*.mov)"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: chosen)
    artist.click(window.render_pane.export)
    artist.until(lambda: "Exported v002" in session.message)
    step("export")
    with av.open(str(tmp_path / "final.mov")) as movie:
        assert len(list(movie.decode(video=0))) == len(FRAMES)
