"""What is particular to Blender's sequencer, in real Blender."""

from pathlib import Path

import numpy as np
import pytest
from rig import composed, wait
from support import read, write, write_movie

import mvoc
from mvoc.ui.host.self_test import SIZE, USED, finished

HOST = "blender"


@pytest.fixture
def rig(rig):
    rig.choose("method", "paste")
    rig.do("strips().remove(strips()['key'])")
    return rig


def shown(rig, folder):
    return np.stack([read(Path(path))[..., :3] for path in rig.shown(str(folder))])


def assert_paste_looks_as_the_edit_did(rig, folder, atol=3e-3):
    rig.do("scene().sequencer_colorspace_settings.name = 'Linear Rec.709'")
    before = shown(rig, folder / "before")
    assert "v001" in composed(rig)
    rig.do("for strip in strips(): strip.mute = strip not in results()")
    assert np.quantile(abs(shown(rig, folder / "after") - before), 0.97) < atol


def baked(project):
    return sorted(path.name.rpartition("_")[0] for path in project.rglob("bakes/*"))


def test_animation_retimes_and_effects_are_baked(rig, project, tmp_path):
    rig.do("""
plain, moved = strips()['plain'], strips()['moved']
plain.use_reverse_frames = True
for frame, opacity in ((13, 1), (17, 0.2)):
    moved.blend_alpha = opacity
    moved.keyframe_insert('blend_alpha', frame=frame)
for frame, off in ((13, True), (15, False)):
    plain.mute = off
    plain.keyframe_insert('mute', frame=frame)
scene().frame_set(13)
effect = strips().new_effect('slide', 'TRANSFORM', 5, 13, frame_end=18, input1=moved)
effect.translate_start_y, effect.blend_type, effect.select = 10, 'ALPHA_OVER', False
""")
    assert_paste_looks_as_the_edit_did(rig, tmp_path)
    assert baked(project) == ["plain", "slide"]


def test_a_trimmed_movie_plate_of_twice_the_size_goes_by_path(rig, project, tmp_path):
    size = SIZE[1] * 2, SIZE[0] * 2, 3
    movie = write_movie(tmp_path / "a.mov", [np.full(size, 0.1 + n / 10) for n in range(8)])
    rig.do(f"""
strips().remove(strips()['plate'])
plate = strips().new_movie('plate', {str(movie)!r}, 1, 11, fit_method='FIT')
plate.animation_offset_start = 1
plate.frame_final_start, plate.frame_final_end, plate.select = 13, 18, True
""")
    assert_paste_looks_as_the_edit_did(rig, tmp_path, atol=0.01)
    assert baked(project) == ["moved"]
    assert read(next(project.rglob("comp.1001.png"))).shape == size


def test_layers_go_ungraded_and_the_result_takes_the_plates_grade(rig, project, tmp_path):
    rig.do("""
plate = strips()['plate']
plate.color_saturation = 0.5
plate.modifiers.new('curve', 'CURVES').curve_mapping.curves[0].points.new(0.4, 0.6)
plate.modifiers[0].curve_mapping.update()
balance = plate.modifiers.new('balance', 'COLOR_BALANCE').color_balance
for frame, gain in ((13, 1), (17, 0.5)):
    balance.gain = (gain, 1, 1)
    balance.keyframe_insert('gain', frame=frame)
strips()['moved'].modifiers.new('bright', 'BRIGHT_CONTRAST').bright = 20
""")
    before = shown(rig, tmp_path / "before")
    composed(rig)
    comp = read(next(project.rglob("comp.1007.exr")))
    np.testing.assert_allclose(comp[90:], finished(USED[-1])[90:], atol=2e-3)
    np.testing.assert_allclose(shown(rig, tmp_path / "after")[:, :15], before[:, :15], atol=2e-3)


def test_named_channels_need_no_selection_and_a_moved_grey_matte_stays_a_matte(
    rig, project, tmp_path
):
    grey = np.zeros((SIZE[1], SIZE[0], 3))
    grey[:, :140] = 1
    rig.do(f"""
matte = strips().new_image('half', {str(write(tmp_path / "m.png", grey))!r}, 4, 13)
matte.frame_final_end, matte.transform.offset_x = 18, 10
for number, name in enumerate(['mvoc element 1', 'MVOC element 2', 'mvoc matte'], 2):
    scene().sequence_editor.channels[number].name = name
for strip in strips(): strip.select = False
scene().frame_set(14)
""")
    assert "v001" in composed(rig)
    columns = np.flatnonzero(read(next(project.rglob("moved.1003.exr")))[100, :, 3])
    assert (columns[0], columns[-1]) == (128, 149)


def test_a_cancelled_version_is_resumed_and_new_footage_is_baked_again(rig, known, project):
    composed(rig)
    next(project.rglob("render.json")).unlink()
    assert "v001" in composed(rig)
    write(Path(known["moved"]["folder"], "moved.1004.exr"), np.zeros((SIZE[1], SIZE[0], 4)))
    assert "v002" in composed(rig)
    assert not read(next(project.rglob("v002/element/moved/moved.1004.exr"))).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("strips()['plain'].blend_type = 'ADD'", "plain has the blend mode ADD"),
        ("for s in strips(): s.select = False", "select a plate"),
        ("scene().mvoc.strength = 'half'", "robot=0.5"),
        (
            "strips()['moved'].channel = 4\n"
            "strips().new_effect('look', 'ADJUSTMENT', 3, 13, frame_end=18).select = False",
            "look lies among the layers",
        ),
        (
            "after = strips().new_effect('next', 'COLOR', 6, 16, frame_end=30)\n"
            "join = strips().new_effect('join', 'CROSS', 7, 16, input1=strips()['plate'], "
            "input2=after)\nafter.select = join.select = False",
            "plate has the transition join",
        ),
    ],
)
def test_what_cannot_be_honoured_is_named(change, message, rig):
    rig.do(change)
    assert message in composed(rig)
    assert rig.versions() == []


def test_a_plate_that_moves_meanwhile_gets_no_result(rig):
    rig.press("compose")
    rig.do("strips()['plate'].frame_start += 1")
    assert "nothing was added" in wait(rig)
    assert rig.versions() == []


def test_a_channel_muted_inside_a_meta_strip_is_a_change(rig, project):
    rig.do("""
meta = strips().new_meta('group', 5, 13)
strips()['moved'].move_to_meta(meta)
meta.frame_final_end, meta.blend_type, meta.select = 18, 'ALPHA_OVER', True
""")
    composed(rig)
    rig.do("meta.channels[meta.strips[0].channel].mute = True")
    assert "v002" in composed(rig)
    first, second = (read(next(project.rglob(f"{v}/*/group/*.1004.exr"))) for v in ("v001", "v002"))
    assert (first.any(), second.any()) == (True, False)
    assert rig.ask("results()[-1].directory").startswith("//mvoc/")


def test_the_tab_shows_progress_then_the_outcome_and_every_setting(rig):
    rig.press("compose")
    assert rig.drawn("SEQUENCE_EDITOR")[:2] == ["progress baking moved 0%", "operator mvoc.cancel"]
    wait(rig)
    drawn = rig.drawn("SEQUENCE_EDITOR")
    assert any(call.startswith("label Composed v001") for call in drawn)
    assert {"prop method", "prop look", "prop guidance", "operator mvoc.self_test"} <= set(drawn)


def test_a_pass_lands_in_its_place_as_a_strip_though_strips_ignore_data_windows(
    rig, project, tmp_path
):
    composed(rig)
    path = next(project.rglob("element/plain/plain.1003.exr"))
    rig.do(f"""
for strip in strips(): strip.mute = True
strips().new_image('pass', {str(path)!r}, 9, 13, fit_method='ORIGINAL')
""")
    shown = read(Path(rig.rendered(str(tmp_path / "pass"), 13, 13)[0]))
    np.testing.assert_allclose(shown[..., :3], read(path)[..., :3], atol=2e-3)


def test_a_strip_named_for_depth_is_the_depth_pass(rig, project, tmp_path):
    depth = write(tmp_path / "far.exr", np.linspace(9, 2, SIZE[1])[:, None] * np.ones(SIZE))
    rig.do(f"strips().new_image('mvoc depth', {str(depth)!r}, 4, 13).frame_final_end = 18")
    assert "v001" in composed(rig)
    assert mvoc.read_timeline(next(project.rglob("v001.otio"))).cut().shot.depth.files() == [depth]
