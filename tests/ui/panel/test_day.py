"""The panel's controls for layers, values and painting, which the tutorial's job does not reach."""

from pathlib import Path

import numpy as np
import pytest
from support import Stage, read, unavailable, write

import mvoc
from mvoc.bridge.shot.look import Look

try:
    from PySide6.QtCore import QPoint
    from PySide6.QtGui import QDesktopServices, QGuiApplication
except ImportError as error:
    unavailable(f"needs the system libraries that Qt loads: {error}", allow_module_level=True)


def opened(artist, shot):
    artist.session.open(shot)
    artist.until(lambda: artist.session.look)
    artist.settle()
    return artist.session


def test_an_element_is_treated_and_held_out_and_any_layer_changes_its_role(artist, stage):
    rail = write(stage.folder / "rail.png", np.ones((64, 96, 1)))
    session = opened(
        artist, stage.shot("--holdout", rail, "--hides", "box1", "--auto-key", keys={})
    )
    fields = artist.window.layers.properties
    artist.select("box0")
    artist.settle()
    artist.type_in(fields.treatment["slip"], "-2")
    artist.type_in(fields.treatment["choke"], "1")
    artist.click(fields.treatment["flop"], QPoint(5, fields.treatment["flop"].height() // 2))
    artist.settle()
    left, top, right, foot = stage.box("box0", 1003)
    assert artist.viewer.guides["box0"].box == (96 - right + 1, top + 1, 96 - left - 1, foot - 1)

    artist.select("holdout 1")
    artist.settle()
    assert {name: box.isChecked() for name, box in fields.hides.items()} == {
        "box0": False,
        "box1": True,
    }
    fields.hides["box1"].click()
    assert "must hide an element" in session.message
    artist.settle()
    fields.hides["box0"].click()
    assert session.shot.holdouts[0].hides == ()

    artist.select("box1")
    artist.settle()
    artist.choose(fields.role, "holdout")
    artist.settle()
    assert [row.title for row in artist.window.layers.list.rows] == [
        "holdout 2",
        "holdout 1",
        "box0",
        "plate",
    ]
    artist.select("box0")
    artist.settle()
    artist.choose(fields.role, "plate")
    artist.settle()
    shot = session.shot
    assert [x.footage.folder.name for x in (shot.plate, shot.elements[0].clip)] == ["box0", "plate"]


def test_every_value_has_a_field_and_changes_the_whole_shot_unless_a_frame_is_keyed(
    artist, tmp_path
):
    session, values = opened(artist, Stage(tmp_path / "show").shot()), artist.window.look.values
    names = {f"{group}.{x}" for group, own in Look().model_dump().items() for x in own}
    assert {".".join(name.split(".")[:2]) for name in values.fields} == names
    values.folds["light"].click()

    def set_rim(frame, text):
        artist.viewer.go_to(frame)
        artist.settle()
        artist.type_in(values.fields["light.rim"], text)
        artist.settle()

    def rims():
        found = []
        for frame in (1001, 1004):
            artist.viewer.go_to(frame)
            artist.settle()
            found.append(values.fields["light.rim"].value())
        return found

    set_rim(1002, "1")
    set_rim(1004, "2")
    assert (rims(), session.shot.dialled_keys) == ([2, 2], {})
    artist.press("S")
    set_rim(1004, "3")
    assert rims() == [2, 3]
    set_rim(1003, "0.5")
    assert rims() == [0.5, 0.5]


def test_painting_changes_nothing_until_paint_is_saved(artist, tmp_path, monkeypatch):
    files = []
    monkeypatch.setattr(
        QDesktopServices, "openUrl", lambda url: files.append(Path(url.toLocalFile()))
    )
    session = opened(artist, Stage(tmp_path / "show").shot())
    artist.press("End")
    artist.settle()
    artist.slide("Grade", "exposure", 0.3)
    before, seen = session.shot, artist.seen
    artist.press("P")
    artist.until(lambda: files)
    np.testing.assert_allclose(picture := read(files[0]), seen, atol=2e-3)

    write(files[0], picture)
    artist.until(lambda: session.tools.tasks)
    artist.settle()
    assert session.shot == before

    # The slider's value must not overrule the painted colour.
    picture[26:32, 17:22] *= 2
    write(files[0], picture)
    artist.until(lambda: session.shot.key_frames == [1001, 1004])
    artist.settle()
    assert artist.seen == pytest.approx(picture, abs=0.01)


def test_a_version_is_copied_as_the_nodes_that_export_writes(artist, tmp_path):
    session = opened(artist, Stage(tmp_path / "show", frames=2).shot())
    artist.click(artist.window.render_pane.start)
    artist.until(lambda: session.outputs.to_send)
    for host, file in (("nuke", tmp_path / "comp.nk"), ("fusion", tmp_path / "comp.setting")):
        artist.window.render_pane.copy_tree(host)
        mvoc.export(session.outputs.to_send.folder, file)
        artist.until(
            lambda file=file: QGuiApplication.clipboard().text() == file.read_text("utf-8")
        )
