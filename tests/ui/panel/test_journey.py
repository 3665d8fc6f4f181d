"""Tests the panel end to end, through its widgets and with real engines."""

import re
import signal
import subprocess

import numpy as np
import psutil
import pytest
from PySide6.QtWidgets import QInputDialog
from support import MVOC, Stage, alive, read, read_pass, report, unavailable, wait_for, write
from tiny_flux import save_tiny_flux

try:
    from PySide6.QtCore import QPoint
    from PySide6.QtGui import QDesktopServices, QGuiApplication
    from PySide6.QtTest import QTest
except ImportError as error:
    unavailable(f"needs the system libraries that Qt loads: {error}", allow_module_level=True)

from mvoc.bridge.shot.settings import EVERYDAY, Settings
from mvoc.bridge.timeline.read import read_timeline


def screen(artist, x, y):
    """Return the colour that the canvas draws at this point of the plate."""
    return artist.canvas.grab().toImage().pixelColor(artist.on_viewer(x, y)).getRgb()[:3]


def test_from_loose_clips_to_a_version_for_the_host(artist, stage, tmp_path):
    window, viewer, pane = artist.window, artist.viewer, artist.window.viewer_pane
    artist.drop(stage.folder / "box0/box0.1003.exr", stage.folder / "plate", stage.folder / "box1")
    assert [row.title for row in window.layers.list.rows] == ["box1", "box0", "plate"]

    # Dial the look by dragging the shadow to the right and towards the camera.
    artist.press("Right")
    artist.settle()
    left, _, right, foot = stage.box("box1", 1002)
    spot, lit = (foot + 1, right + 6), artist.seen
    artist.drag_in_viewer(artist.handles.shadow_tip, (right + 16, foot + 3))
    assert artist.slider("Shadow", "direction").number.value() > 300
    artist.slide("Shadow", "density", 0.9)
    assert artist.seen[spot].mean() < 0.6 * lit[spot].mean()
    artist.type_in(artist.slider("Grade", "exposure").number, "-1")
    artist.settle()
    np.testing.assert_allclose(artist.seen[foot - 3, left + 3].prod() ** (1 / 3), 0.227, atol=0.015)
    assert artist.session.shot.dialled_keys == {}
    dialled = artist.seen

    # Each drag is one undo step.
    for _ in range(3):
        artist.press("Ctrl+Z")
    artist.settle()
    np.testing.assert_array_equal(artist.seen, lit)
    for _ in range(3):
        artist.press("Ctrl+Shift+Z")

    artist.press("F7")
    artist.until(lambda: "Rendered v001" in window.status.message.text())
    artist.settle()
    out = tmp_path / "mvoc/shot/v001"
    assert (viewer.a, viewer.frame, report(out)["frames"]) == ("v001", 1006, [[1001, 1006]])
    # The render matches the preview, and the saved shot matches the open one.
    np.testing.assert_allclose(read_pass(out, "comp", 1002), dialled, atol=1e-3)
    assert read_timeline(tmp_path / "shot.otio").cut(None).shot == artist.session.shot
    assert window.windowTitle() == "shot.otio – mvoc"

    artist.choose(pane.solo, "shadow")
    artist.settle()
    np.testing.assert_array_equal(artist.seen, read_pass(out, "shadow", 1006))
    artist.choose(pane.solo, "comp")
    artist.click(window.render_pane.send)
    artist.settle()
    assert QGuiApplication.clipboard().text() == str(out / "shot.otio")

    artist.type_in(window.render_pane.values, "0, 1")
    artist.click(window.render_pane.wedge)
    artist.until(lambda: viewer.is_wiping)
    artist.settle()
    none, full = (picture.linear.astype(float).sum() for picture in viewer.pictures)
    assert (viewer.a, none > full) == ("w1 adjust.shadow.density_0", True)

    # With a version on screen, a slider still works, and brings the result back.
    artist.slide("Contact", "touch", 0.9)
    assert (viewer.a, artist.session.shot.dialled_keys) == ("result", {})
    artist.press("S")
    artist.slide("Contact", "touch", 0.2)
    assert window.layers.list.rows[0].detail == "dialled"
    window.close()
    artist.until(lambda: not window.isVisible())
    assert sorted(read_timeline(tmp_path / "shot.otio").cut(None).shot.dialled_keys) == [1006]


def test_dragging_the_horizon_and_the_light_corrects_every_element(artist, stage):
    # The second element stands lower than the first, and does not show on the first frame.
    (stage.folder / "box1/box1.1001.exr").unlink()
    session, canvas = artist.session, artist.canvas
    session.open(stage.shot("--move", "30,-15", "--auto-key", "--carry", 0, keys={}))
    artist.until(lambda: session.look)
    artist.settle()
    before = artist.viewer.looks
    assert (list(artist.viewer.guides), list(before)) == (["box0"], ["box0", "box1"])

    def horizons():
        grounds = (look.ground for look in artist.viewer.looks.values())
        return [each.row * 64 - each.tilt * each.lens * 96 for each in grounds]

    artist.drag_in_viewer((80, canvas.scene.horizon), (80, -0.6))
    assert horizons() == pytest.approx([horizons()[0]] * 2, abs=1e-3)
    assert canvas.scene.horizon < 0
    # The line is now pinned to the top of the frame, and can be dragged from there.
    artist.drag_in_viewer((80, 0.2), (80, 20))
    assert horizons() == pytest.approx([20, 20], abs=0.2)
    assert screen(artist, 80, 20)[2] > screen(artist, 80, 24)[2] + 30

    # A light on the right at 45 degrees casts a shadow to the left, as long as the element is tall.
    (x, y), light = canvas.scene.foot, canvas.scene.light
    artist.drag_in_viewer(light, (x + y - light[1], light[1]))
    for look in artist.viewer.looks.values():
        assert (look.shadow.direction / 180, look.shadow.length) == pytest.approx((1, 1), abs=0.03)
    assert artist.seen[round(y) - 1, round(x) - 8].mean() < 0.8 * artist.seen[5, 5].mean()

    for _ in range(3):
        artist.press("Ctrl+Z")
    artist.settle()
    assert (session.shot.dialled_keys, artist.viewer.looks) == ({}, before)


def test_the_viewer(artist, stage):
    viewer, pane = artist.viewer, artist.window.viewer_pane
    artist.session.open(stage.shot("--method", "poisson", keys={1004: stage.truth(1004)}))
    artist.settle()
    artist.until(lambda: viewer.loader.cached_frames() == set(stage.frames))
    artist.click(pane.timebar, pane.timebar.cell(1005).center().toPoint())
    frames = [viewer.frame]
    for keys in ("Alt+Left", "Left", "End", "Shift+Left"):
        artist.press(keys)
        frames.append(viewer.frame)
    assert frames == [1005, 1004, 1003, 1006, 1001]
    artist.press("J")
    artist.until(lambda: viewer.frame == 1005)
    artist.press("K")
    artist.press("Home")

    artist.press("2")
    artist.choose(pane.b, "key")
    artist.settle()
    np.testing.assert_allclose(artist.seen, stage.paste(1001), atol=1e-3)
    np.testing.assert_allclose(viewer.pictures[1].linear, stage.truth(1004), atol=1e-3)
    left, _, _, foot = stage.box("box0", 1001)
    pasted = screen(artist, left + 3.5, foot - 3.5)
    assert pasted == pytest.approx((225, 188, 137), abs=1)
    artist.drag_in_viewer((48, 5), (2, 5))
    assert screen(artist, left + 3.5, foot - 3.5) != pasted

    artist.press("W")
    artist.press("F")
    QTest.mouseMove(artist.canvas, artist.on_viewer(left + 3.5, foot - 3.5))
    assert re.fullmatch(
        rf"x {left + 3}  y {67 - foot} +R 0.7500  G 0.5000  B 0.2500", pane.readout.text()
    )
    seen = {pasted}
    for change in (
        lambda: artist.press(","),
        lambda: artist.choose(pane.view, "Raw"),
        lambda: artist.press("G"),
    ):
        change()
        artist.settle()
        seen.add(screen(artist, left + 3.5, foot - 3.5))
    assert (len(seen), screen(artist, left + 3.5, foot - 3.5)) == (4, (90, 90, 90))
    zoom = artist.canvas.zoom
    artist.press("+")
    assert artist.canvas.zoom == 2 * zoom


def test_layers_are_placed_and_reordered_and_show_their_problems(artist, stage):
    window, session = artist.window, artist.session
    session.open(stage.shot("--method", "paste", keys={}))
    artist.settle()
    left, top, right, foot = stage.box("box0", 1001)
    middle = (left + right) / 2, (top + foot) / 2
    artist.click(artist.canvas, artist.on_viewer(*middle))
    artist.drag_in_viewer(middle, (middle[0] + 40, middle[1] + 20))
    assert artist.handles.guide.box == (left + 40, top + 20, right + 40, foot + 20)
    assert [window.layers.pose[name].value() for name in "xy"] == [40, -20]
    (x, y), corner = artist.handles.centre, artist.handles.corners[2]
    artist.drag_in_viewer(corner, (2 * corner[0] - x, 2 * corner[1] - y))
    assert artist.handles.guide.box == pytest.approx((x - 8, y - 12, x + 8, y + 12), abs=1.1)
    knob = artist.on_viewer(x, artist.handles.guide.box[1]) - QPoint(0, 22)
    artist.drag(artist.canvas, knob, artist.on_viewer(x - 15, y))
    artist.settle()
    assert window.layers.pose["rotate"].value() == pytest.approx(90, abs=2)
    assert artist.handles.guide.box == pytest.approx((x - 12, y - 8, x + 12, y + 8), abs=1.6)

    artist.press("Ctrl+Up")
    assert session.shot.element_names == ["box1", "box0"]
    artist.drag_row("box0", "plate")
    assert session.shot.element_names == ["box0", "box1"]

    (stage.folder / "box1/box1.1004.exr").rename(stage.folder / "away")
    artist.press("U")
    artist.settle()
    assert re.fullmatch(
        "frame 1004 missing.*drop the footage in again.", artist.problems.pop("box1")
    )
    assert (list(artist.problems), list(artist.viewer.guides)) == (["box1"], ["box0"])
    artist.select("box1")
    artist.press("Del")
    artist.settle()
    assert (artist.problems, session.shot.element_names) == ({}, ["box0"])


def test_keys_are_proposed_and_painted_and_read_again_on_each_save(artist, tmp_path, monkeypatch):
    opened, stage = [], Stage(tmp_path / "show")
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toLocalFile()))
    artist.drop(stage.folder / "plate", stage.folder / "box0")
    artist.click(artist.window.look.propose)
    artist.until(lambda: artist.session.shot.keys)
    (key,) = artist.session.shot.keys
    assert (read(key.footage.path) < 0.9 * stage.paste(1001)).any()
    artist.press("P")
    assert opened == [str(key.footage.path)]
    artist.settle()
    proposed = artist.session.preview.revision
    write(key.footage.path, stage.truth(1001))
    artist.until(lambda: artist.session.preview.revision > proposed)
    artist.press("End")
    artist.settle()
    assert (
        abs(artist.seen - stage.truth(1004)).mean()
        < 0.3 * abs(stage.paste(1004) - stage.truth(1004)).mean()
    )

    artist.select("key 1001")
    artist.type_in(artist.window.layers.key_frame, "1004")
    artist.settle()
    assert "box0 in another pose" in artist.problems["key 1004"]


def test_a_key_is_proposed_from_an_instruction(artist, tmp_path, monkeypatch):
    stage, said = Stage(tmp_path / "show"), []
    artist.drop(stage.folder / "plate", stage.folder / "box0")
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("add a puddle", True))
    monkeypatch.setattr(artist.session, "notify", said.append)
    artist.window.dialogs.propose_from_instruction()
    artist.until(lambda: any("mvoc models --fetch flux2-klein-4b" in str(each) for each in said))
    save_tiny_flux(tmp_path / "flux")
    monkeypatch.setattr("mvoc.ui.panel.dialogs.DEFAULT_EDITOR", str(tmp_path / "flux"))
    artist.window.dialogs.propose_from_instruction()
    artist.until(lambda: artist.session.shot.keys)
    assert abs(read(artist.session.shot.keys[0].footage.path) - stage.paste(1001)).max() > 0.01


def test_the_controls_are_the_settings(artist, stage):
    window = artist.window
    artist.session.open(stage.shot("--method", "paste"))
    artist.settle()
    window.tabs.setCurrentIndex(2)
    knobs = {name: knob.widget for name, knob in window.settings.knobs.items()}
    assert list(knobs) == list(Settings.model_fields)
    assert {name for name in knobs if knobs[name].isVisible()} == set(EVERYDAY)
    assert all(knob.toolTip() for knob in knobs.values())
    assert not knobs["steps"].isEnabled()
    artist.choose(window.render_pane.model, "mini")
    artist.click(window.settings.fold)
    artist.type_in(knobs["strength"], "box0=0.5")
    artist.type_in(knobs["guidance"], "3")
    artist.type_in(knobs["adjust"], "shadow.colour=1")
    assert "there is no such value" in window.status.message.text()
    assert artist.session.shot.settings == {
        "model": "mini",
        "strength": {"box0": 0.5},
        "guidance": 3,
    }
    artist.press("Ctrl+Z")
    assert (knobs["guidance"].value(), knobs["adjust"].text()) == (9, "")
    knobs["adjust"].setFocus()
    QTest.keyClicks(knobs["adjust"], "shadow.density=0.1")
    artist.press("Ctrl+S")
    artist.settle()
    assert "shadow.density" in artist.session.document.file.path.read_text()


@pytest.mark.parametrize("fate", ["cancelled", "killed"])
def test_frames_show_as_they_finish_and_a_render_that_stops_is_resumed(fate, artist, tmp_path):
    window, session, outputs = artist.window, artist.session, artist.session.outputs
    session.open(Stage(tmp_path, frames=150).shot("--method", "paste"))
    artist.settle()
    viewers = psutil.Process().children()
    artist.click(window.render_pane.start)
    artist.until(lambda: re.search(r"v001: rendering frames \d+%", window.status.task_label.text()))
    (broker,) = set(psutil.Process().children()) - set(viewers)
    (worker,) = broker.children()
    artist.until((tmp_path / "mvoc/shot/v001/comp/comp.1003.exr").exists)
    worker.suspend()
    artist.until(lambda: artist.viewer.a == "v001" and artist.viewer.pictures[0])
    artist.until(lambda: 1003 <= artist.viewer.frame < 1150)
    if fate == "cancelled":
        artist.click(window.status.cancel)
        worker.resume()
    else:
        worker.kill()
        for engine in set(psutil.Process().children()) - set(artist.others):
            engine.kill()
    artist.until(lambda: outputs.task is None)
    assert ("Try again" in window.status.message.text()) == (fate == "killed")
    # If the viewer's engine was killed too, it is replaced automatically.
    artist.press("End")
    artist.press("2")
    artist.settle()
    assert artist.viewer.pictures[0].id.frame == 1150
    artist.click(window.render_pane.start)
    artist.until(lambda: "Rendered v001" in window.status.message.text())


def test_the_command_opens_a_window_and_leaves_nothing_running(stage):
    shot = stage.shot("--method", "paste")
    with psutil.Popen([MVOC, "panel", shot], stderr=subprocess.PIPE) as panel:
        wait_for(lambda: len(panel.children(recursive=True)) == 2)
        family = panel.children(recursive=True)
        panel.send_signal(signal.SIGTERM)
        assert b"Traceback" not in panel.communicate(timeout=20)[1]
    assert (panel.returncode, alive(family)) == (0, [])
