"""Tests the panel's model, without widgets."""

import itertools
import subprocess
import sys
from functools import partial
from itertools import permutations

import numpy as np
import opentimelineio as otio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    Stage,
    cli,
    encode,
    fetch_sam,
    read,
    read_pass,
    report,
    run,
    seeded,
    write,
    write_movie,
)

from mvoc.bridge.base.errors import InputError, LayerId
from mvoc.bridge.shot.look import Look
from mvoc.bridge.timeline.read import read_timeline
from mvoc.ui.panel.model import matte_tool
from mvoc.ui.panel.model.editing import edits, sliders
from mvoc.ui.panel.model.editing.dropping import add_layers, identify
from mvoc.ui.panel.model.editing.history import History
from mvoc.ui.panel.model.editing.shot_file import (
    back_up,
    open_shot,
    save_shot,
    survives_saving,
)
from mvoc.ui.panel.model.keying import KeyWatch
from mvoc.ui.panel.model.layer_rows import rows
from mvoc.ui.panel.model.preview.content import RESULT, ViewerSource


def dropped(*paths, shot=None, role=None, frame=None, selected=None):
    return add_layers(shot, identify(paths, role), frame, selected)


def outline(shot):
    return [(role, name) for name, role, _ in shot.layers()]


def test_a_flattened_comp_its_masks_and_a_key_find_their_roles_in_any_order(stage):
    folder = stage.folder
    movie = write_movie(folder / "take.mp4", [stage.paste(frame) for frame in stage.frames])
    for index, frame in enumerate(stage.frames):
        write(folder / f"duck_mask/{index:05d}.png", stage.element("box0", frame)[..., 3])
    key, hold = (
        write(folder / name, stage.paste(1003)) for name in ("try.1003.png", "Holdout.png")
    )
    shot = dropped(key, hold, folder / "duck_mask/00002.png", movie)
    wanted = [("element", "duck"), ("matte", "duck"), ("holdout", "1"), ("key", "1003")]
    assert (outline(shot)[1:], shot.elements[0].clip) == (wanted, shot.plate)


def test_a_still_plate_takes_the_length_of_its_element_and_a_matte_finds_its_own(stage):
    still = write(stage.folder / "street.exr", stage.plate(1001))
    shot = dropped(*sorted(stage.folder.glob("box?/*")), shot=dropped(still))
    assert (str(shot.frames), shot.element_names) == ("1001-1006", ["box0", "box1"])
    matte = write(stage.folder / "box0_roto.png", np.ones((64, 96)))
    assert outline(dropped(matte, shot=shot, selected="box1"))[2] == ("matte", "box0")
    assert dropped(still, shot=shot, frame=1005).key_frames == [1005]
    assert dropped(still, shot=shot, role="element").element_names[-1] == "street"
    with pytest.raises(InputError, match="does not read this format"):
        dropped(stage.shot(), shot=shot)


@pytest.mark.parametrize("order", [*permutations(["plate", "box0", "box0_matte"])])
def test_dropped_one_by_one_in_any_order_no_layer_is_lost(order, stage):
    for frame in stage.frames:
        write(stage.folder / f"box0_matte/{frame}.png", stage.element("box0", frame)[..., 3])
    shot = None
    for name in order:
        shot = dropped(stage.folder / name, shot=shot)
    files = {layer.role: layer.clip.footage.folder.name for layer in shot.layers()}
    assert files == {"plate": "plate", "element": "box0", "matte": "box0_matte"}
    assert shot.element_names == ["box0"]


@pytest.mark.parametrize("name", ["sh010_bg/car", "in/fg_plate", "in/actor_key", "in/plate_b"])
def test_a_word_in_an_elements_name_does_not_make_it_the_plate_or_a_key(name, stage):
    files = [
        write(stage.folder / f"{name}.{f}.exr", stage.element("box0", f)) for f in stage.frames
    ]
    shot = dropped(files[0], stage.folder / "plate")
    assert (shot.plate.footage.folder.name, shot.elements[0].clip.frames) == ("plate", shot.frames)


def test_a_depth_pass_is_dropped_listed_and_removed(open_desk, stage):
    depth = write(stage.folder / "street_plate_depth.png", np.full((32, 48), 0.5))
    shot = dropped(write(stage.folder / "street.exr", stage.plate(1001)), depth)
    shot = dropped(stage.folder / "box0", shot=shot)
    assert (shot.depth.footage.path, str(shot.depth.frames)) == (depth, "1001-1006")

    desk = open_desk(stage.shot("--method", "paste", keys={}))
    session = desk.session
    session.drop([write(stage.folder / "depth.png", np.full((64, 96, 3), [1, 0.5, 0]))])
    desk.until(lambda: session.problems)
    assert "is a false-colour" in rows(session)[-2].problem
    session.drop([depth])
    desk.until(lambda: not session.problems)
    listed = rows(session)[-2]
    assert (listed.title, listed.detail) == ("depth", depth.name)
    session.select(listed.layer)
    session.remove()
    assert [row.title for row in rows(session)] == ["box1", "box0", "plate"]


def test_footage_that_has_moved_is_relinked_by_dropping_it(open_desk, stage):
    desk = open_desk(stage.shot("--method", "paste"))
    desk.session.edit("Move", lambda shot: edits.with_transform(shot, "box0", move=(3, 0)))
    before, moved = desk.session.shot, stage.folder / "new" / "box0"
    moved.parent.mkdir()
    (stage.folder / "box0").rename(moved)
    desk.session.reload()
    desk.until(lambda: desk.session.problems)
    desk.session.drop([moved])
    desk.settle()
    after = desk.session.shot
    assert (outline(after), desk.session.problems) == (outline(before), {})
    assert after.elements[0].placement == before.elements[0].placement


def test_one_save_may_follow_another_at_once(open_desk, stage):
    desk = open_desk(stage.shot("--method", "paste"))
    for step in (1, 2):
        desk.session.edit("Move", partial(edits.with_transform, name="box0", move=(step, 0)))
        desk.session.document.save()
    desk.until(lambda: not desk.session.io.tasks)
    assert open_shot(desk.session.document.file.path).shot == desk.session.shot


def test_a_second_panel_leaves_the_firsts_unsaved_work_alone(stage):
    shot = open_shot(stage.shot()).shot
    back_up(None, shot)
    script = (
        "from mvoc.ui.panel.model.editing.shot_file import *; assert not open_shot(None).unsaved"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert open_shot(None).unsaved == shot


def test_placing_keeps_the_animation_and_removing_takes_an_elements_values_along(stage):
    flags = ["--move", "1001:0,0", "--move", "1006:10,5", "--adjust", "box1.shadow.length=2"]
    shot = edits.with_dialled_key(
        read_timeline(stage.shot(*flags)).cut(None).shot, 1003, {"box1.light.top": 1}
    )
    shot = edits.with_transform(shot, "box1", move=(3, -1), scale=2)
    assert [edits.element(shot, "box1").placement.at(f)[:3] for f in (1001, 1006)] == [
        (3, -1, 2),
        (13, 4, 2),
    ]
    assert survives_saving(shot)
    bare = edits.without(shot, LayerId("element", "box1"))
    assert (bare.dialled_keys, bare.settings) == ({}, {"adjust": {}})


@seeded
@given(st.sampled_from(sliders.SLIDERS), st.floats(0, 0.99), st.floats(0.1, 0.9))
def test_a_slider_reads_back_what_it_set_and_moves_no_other(slider, share, start):
    look = Look().adjusted("", {"grade.gain.red": start, "shadow.density": start})
    value = slider.low + share * (slider.high - slider.low)
    turned = look.adjusted("", slider.write(look, value))
    for each in sliders.SLIDERS:
        assert each.read(turned) == pytest.approx(
            value if each is slider else each.read(look), abs=2e-3
        )


@seeded
@given(st.floats(-300, 300), st.floats(-90, 90))
def test_the_shadows_handle_stays_under_the_pointer(x, y):
    look = Look().adjusted("", sliders.shadow_towards(Look(), 100, x, y))
    assert sliders.shadow_tip(look, 100) == pytest.approx((x, y), abs=0.5)


@seeded
@given(st.lists(st.sampled_from(["edit", "drag", "undo", "redo"])))
def test_undo_always_leads_back_to_the_start_and_redo_to_where_it_was(acts):
    history, drag = History("start"), object()
    for number, act in enumerate(acts):
        if act in ("undo", "redo"):
            getattr(history, act)()
        else:
            history.add(act, number, drag if act == "drag" else None)
    now, steps = history.shot, 0
    while history.undo_label:
        history.undo()
        steps += 1
    assert history.shot == "start"
    for _ in range(steps):
        history.redo()
    assert history.shot == now


def test_a_key_is_read_again_only_once_its_file_has_stopped_changing():
    saves = []
    watch = KeyWatch(lambda _paths: saves.append(len(seen)))
    seen = []
    for state in (1, 1, None, 2, 3, 3, 3):
        seen.append(state)
        watch.update({"key.exr": state})
    assert saves == [6]


def test_a_file_that_holds_more_than_a_shot_is_never_written_over(stage):
    path = stage.shot()
    opened = open_shot(path)
    cli("key", path, "--frame", 1003, "--add", write(stage.folder / "k.exr", stage.truth(1003)))
    with pytest.raises(InputError, match="another program has changed it"):
        save_shot(opened.shot, opened.file)
    assert open_shot(path).file.path == path
    timeline = otio.adapters.read_from_file(str(path))
    timeline.tracks[0][0].markers.append(otio.schema.Marker("a note"))
    otio.adapters.write_to_file(timeline, str(path))
    assert (open_shot(path).file, open_shot(path).shot.key_frames) == (None, [1001, 1003])
    timeline.tracks[1][0].effects.append(otio.schema.LinearTimeWarp(time_scalar=0.5))
    otio.adapters.write_to_file(timeline, str(path))
    with pytest.raises(InputError, match="Open the panel from your host"):
        open_shot(path)


@pytest.mark.parametrize("is_saved", [True, False])
def test_unsaved_work_outlasts_a_crash_until_it_is_saved_or_discarded(is_saved, open_desk, stage):
    path = stage.shot("--method", "paste") if is_saved else None
    crashed = open_desk(path)
    crashed.session.drop([stage.folder / "box0"], "element")
    crashed.until(lambda: not crashed.session.io.tasks)
    later = open_desk(path)
    assert (later.session.shot, later.session.document.is_dirty) == (crashed.session.shot, True)
    assert "recovered" in later.session.message
    document = later.session.document
    document.save() if is_saved else document.delete_backup()
    later.until(lambda: not later.session.io.tasks)
    assert not open_desk(path).session.document.is_dirty


def test_a_dialled_key_overrules_only_its_own_values_of_a_painted_one(open_desk, tmp_path):
    stage = Stage(tmp_path)
    desk = open_desk(stage.shot())
    desk.settle()
    learned = desk.session.look
    desk.session.viewer.go_to(1004)
    desk.settle()
    desk.session.toggle_frame_key()
    desk.session.set_look(lambda _look: {"shadow.length": 0.2})
    desk.settle()
    assert desk.session.look == learned.adjusted("", {"shadow.length": 0.2})
    desk.session.viewer.go_to(1001)
    desk.settle()
    assert desk.session.look == learned


def test_a_model_takes_a_dialled_key_beside_a_painted_one(render, tiny_model, tmp_path):
    opened = open_shot(Stage(tmp_path, frames=6).shot("--model", tiny_model))
    save_shot(edits.with_dialled_key(opened.shot, 1006, {"grade.gain": 0.2}), opened.file)
    out = render(opened.file.path)
    assert [name for name in report(out)["analysis"] if "window" in name] == ["window_1001_to_1006"]
    painted, dialled = (read_pass(out, "element/box0", x)[..., :3].sum() for x in (1001, 1006))
    assert dialled < 0.5 * painted


def test_it_renders_on_a_shared_engine_and_on_a_farm(
    open_desk, start_box, deadline, tmp_path, monkeypatch
):
    box = start_box()
    monkeypatch.setenv("MVOC_CONFIG", box.account()["MVOC_CONFIG"])
    cli("connect", "--farm", "deadline")
    desk = open_desk(Stage(tmp_path).shot("--method", "paste"))
    outputs = desk.session.outputs
    assert [each.label.split()[0] for each in outputs.targets] == ["engine", "this", "farm"]
    outputs.render()
    desk.settle()
    assert ("of anna done" in box.log, list(outputs.versions["v001"].frames) != []) == (True, True)
    outputs.set_target(outputs.targets[2])
    outputs.render()
    desk.until(lambda: outputs.on_farm)
    assert outputs.on_farm == {"v002": "waiting: 0 of 3 tasks done"}
    (manifest,) = outputs.versions["v002"].folder.rglob("job.json")
    for step in ("frames", "finish"):
        run("task", manifest, step, check=True)
    desk.until(lambda: outputs.to_send.name == "v002")
    assert outputs.on_farm == {}


def test_a_click_mattes_an_object_out_of_the_plate(open_desk, tmp_path):
    fetch_sam()
    stage = Stage(tmp_path, frames=1, size=(192, 128))
    movie = write_movie(tmp_path / "take.mp4", [encode(stage.paste(1001))])
    desk = open_desk(tmp_path / "new.otio")
    session = desk.session
    session.drop([movie])
    desk.settle()
    matte_tool.start_matting(session)
    desk.settle()
    left, top, right, foot = stage.box("box0", 1001)
    matte_tool.click(session, (left + right) / 2, 128 - (top + foot) / 2)
    desk.settle()
    assert session.viewer.a == "matte"
    session.escape()
    desk.settle()
    assert session.viewer.guides["object"].box == pytest.approx((left, top, right, foot), abs=4)
    session.document.undo()
    assert session.shot.elements == ()

    # A second click corrects a holdout, and does not add another.
    matte_tool.start_matting(session, "holdout")
    desk.settle()
    for row in (top + 6, foot - 4):
        matte_tool.click(session, (left + right) / 2, 128 - row)
    desk.settle()
    (holdout,) = session.shot.holdouts
    assert read(holdout.files()[0]).sum() == pytest.approx((right - left) * (foot - top), rel=0.3)


def test_the_preview_shows_the_carry_and_the_panel_reports_it(open_desk, tmp_path):
    stage = Stage(tmp_path)
    key = stage.truth(1001)
    key[4:14, 60:90] = 0.6, 0.05, 0.05
    desk = open_desk(stage.shot(keys={1001: key}))
    session = desk.session

    def sign():
        desk.settle()
        picture = session.viewer.loader.current_pictures()[ViewerSource(RESULT)]
        return picture.linear[6:12, 64:86, :3].mean(axis=(0, 1), dtype=float)

    desk.settle()
    session.viewer.go_to(1004)
    assert sign() == pytest.approx([0.6, 0.05, 0.05], abs=0.02)
    assert rows(session)[0].detail.startswith("100% kept")
    assert "% of the carried paint is trusted here" in session.preview.fit.carry.about(1004)
    session.edit("Carry", lambda shot: shot.replace(settings={"carry": 0}))
    assert sign() == pytest.approx([0.35, 0.4, 0.3], abs=0.02)
    assert session.preview.fit.carry is None


def test_a_drag_that_outruns_the_viewer_gets_small_pictures_and_ends_sharp(open_desk, tmp_path):
    desk = open_desk(Stage(tmp_path, frames=1, size=(640, 360)).shot("--auto-key", keys={}))
    session, widths, lengths = desk.session, set(), itertools.cycle(np.linspace(0.1, 0.9, 99))
    desk.until(lambda: session.look and session.is_idle)

    def drag():
        session.dial({"box0": {"shadow.length": float(next(lengths))}}, "drag")
        widths.add(session.viewer.pictures[0].codes.shape[1])
        return 480 in widths

    desk.until(drag)
    desk.settle()
    assert session.viewer.pictures[0].codes.shape[1] == 640
