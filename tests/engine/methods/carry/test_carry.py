"""The carry: each kind of paint follows what it belongs to, and stays adjustable."""

import numpy as np
import pytest
from support import Stage, assert_passes_rebuild, cli, put_aside, read_pass, report, results, write

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.shot.settings import resolve
from scripts.footage.painted import PaintedShot, kept

SIZE = (160, 96)
SIGN = np.s_[8:26, 90:130]
RED = np.float32([0.6, 0.05, 0.05])


def with_sign(picture, where=SIGN):
    picture = picture.copy()
    picture[where] = RED
    return picture


def with_spur(stage, frame):
    """Return the truth with a shadow that no light could cast: a bar across the shadow's end."""
    left, _, _, foot = stage.box("box0", frame)
    picture = stage.truth(frame)
    picture[foot + 8 : foot + 12, left - 10 : left + 4] *= 0.4
    return picture, np.s_[foot + 9 : foot + 11, left - 8 : left - 2]


def test_five_kinds_of_paint_outlast_a_pan_and_a_turn(tmp_path, render):
    shot = PaintedShot(seed=3, size=(384, 216))
    shot.write(tmp_path, 101)
    layers = "--plate", tmp_path / "plate", "--element", tmp_path / "figure"
    cli("new", tmp_path / "shot.otio", *layers, "--key", tmp_path / "key.exr")
    for index, least in {0: 0.99, 15: 0.8, 100: 0.6}.items():
        out = render(tmp_path / "shot.otio", frames=FrameRange.starting(1001 + index, 1))
        frame = shot.frame(index)
        shares = kept(read_pass(out, "comp", 1001 + index), frame)
        assert min(shares.values()) > least, (index, shares)
        assert_passes_rebuild(out, 1001 + index, frame.plate.astype(np.float16), atol=1e-3)
    carry = report(out)["carry"]
    assert carry["keys"]["1001"]["reproduced"] > 0.99 > 0.6 > carry["keys"]["1001"]["by_method"]
    assert carry["trust"]["1001"] == 1 > carry["trust"]["1016"] > carry["trust"]["1101"]


def test_a_still_shot_is_its_key_with_each_frames_own_grain(tmp_path, render):
    stage = Stage(tmp_path, size=SIZE)
    for frame in stage.frames:
        write(tmp_path / f"box0/box0.{frame}.exr", stage.element("box0", 1001))
    key, spur = with_spur(stage, 1001)
    key[60:80, 100:140] *= 0.5
    out = render(stage.shot(keys={1001: with_sign(key)}))
    first, third, last = (read_pass(out, "comp", frame) for frame in (1001, 1003, 1004))
    np.testing.assert_allclose(first, with_sign(key), rtol=3e-3)
    assert abs(last - first).max() < 0.08
    assert last[spur].mean() == pytest.approx(key[spur].mean(), rel=0.03)
    # Under light, the footage keeps its grain.
    lit = np.s_[64:76, 104:136]
    np.testing.assert_allclose(last[lit], stage.plate(1004)[lit] * 0.5, atol=0.004)
    # The opaque sign has new grain on each frame, about as strong as the plate's.
    inside = np.s_[12:22, 96:124, 0]
    assert last[inside].mean() == pytest.approx(RED[0], rel=0.02)
    assert 0.008 < last[inside].std() < 0.02
    assert abs(np.corrcoef(third[inside].ravel(), last[inside].ravel())[0, 1]) < 0.25
    assert not read_pass(out, "effect", 1004)[:, 150:].any()


def test_paint_on_the_plate_is_hidden_by_whatever_passes_in_front(tmp_path, render):
    stage, wide = Stage(tmp_path, size=SIZE), np.s_[8:26, 60:150]
    for frame in stage.frames:
        plate, holdout = stage.plate(frame), np.zeros(SIZE[::-1])
        if frame == 1003:
            plate[:30, 70:85], holdout[:30, 120:135] = 0.03, 1
        write(tmp_path / f"plate/plate.{frame}.exr", plate)
        write(tmp_path / f"post/post.{frame}.exr", np.dstack([holdout] * 3))
    keys = {1001: with_sign(stage.truth(1001), wide)}
    comp = read_pass(render(stage.shot("--holdout", tmp_path / "post", keys=keys)), "comp", 1003)
    np.testing.assert_allclose(comp[10:24, 73:82], 0.03, rtol=1e-3)
    np.testing.assert_array_equal(comp[:30, 120:135], stage.plate(1003)[:30, 120:135])
    assert comp[12:22, 95:112].mean(axis=(0, 1)) == pytest.approx(RED, abs=0.02)


def test_paint_on_a_holdout_moves_with_it(tmp_path, render):
    stage = Stage(tmp_path, size=SIZE)
    for step, frame in enumerate(stage.frames):
        plate, holdout = stage.plate(frame), np.zeros((*SIZE[::-1], 3))
        post = np.s_[20:80, 100 + 5 * step : 125 + 5 * step]
        plate[post], holdout[post] = plate[post] * 0.3, 1
        write(tmp_path / f"plate/plate.{frame}.exr", plate)
        write(tmp_path / f"post/post.{frame}.exr", holdout)
    key = stage.truth(1001)
    key[20:80, 100:125] *= 0.3
    keys = {1001: with_sign(key, np.s_[40:56, 105:120])}
    comp = read_pass(render(stage.shot("--holdout", tmp_path / "post", keys=keys)), "comp", 1004)
    assert comp[44:52, 124:131].mean(axis=(0, 1)) == pytest.approx(RED, abs=0.05)
    np.testing.assert_array_equal(comp[40:56, 105:114], stage.plate(1004)[40:56, 105:114])


def test_keys_blend_without_a_pop_and_a_middle_key_works_both_ways(tmp_path, render):
    stage = Stage(tmp_path, frames=11, size=SIZE)
    keys = {1004: stage.truth(1004), 1009: stage.truth(1009)}
    keys[1004][SIGN] *= 0.3
    keys[1009][SIGN] *= 0.8
    out = render(stage.shot(keys=keys))
    gains = [
        (read_pass(out, "comp", f) / stage.plate(f))[12:22, 96:124].mean() for f in stage.frames
    ]
    assert gains[:4] == pytest.approx([0.3] * 4, abs=0.01)
    assert gains[8:] == pytest.approx([0.8] * 3, abs=0.01)
    assert 0.05 < min(np.diff(gains[3:9])) < max(np.diff(gains[3:9])) < 0.16


def test_paint_on_both_keys_is_steady_though_the_second_sees_only_part_of_it(tmp_path, render):
    stage = Stage(tmp_path, frames=6, size=SIZE)
    for frame in stage.frames:
        holdout = np.zeros((*SIZE[::-1], 3))
        holdout[:30, 110:140] = frame == 1006
        write(tmp_path / f"post/post.{frame}.exr", holdout)
    keys = {frame: stage.truth(frame) for frame in (1001, 1006)}
    keys[1001][SIGN] *= 0.4
    keys[1006][8:26, 90:110] *= 0.4
    out = render(stage.shot("--holdout", tmp_path / "post", keys=keys))
    gain = read_pass(out, "comp", 1005) / stage.plate(1005)
    assert [gain[12:22, x : x + 8].mean() for x in (96, 118)] == pytest.approx([0.4] * 2, abs=0.02)


def test_the_amount_and_adjustments_act_on_the_carried_shadow(tmp_path, render):
    stage = Stage(tmp_path, size=SIZE)
    shot, spur = stage.shot(keys={1001: with_spur(stage, 1001)[0]}), with_spur(stage, 1003)[1]

    def darkening(name, **flags):
        out = render(shot, name, frames=FrameRange.starting(1003, 1), **flags)
        assert_passes_rebuild(out, 1003, stage.plate(1003))
        assert read_pass(out, "light", 1003)[spur].max() < 0.02
        return 1 - read_pass(out, "shadow", 1003)[spur].mean()

    whole, fitted = darkening("whole"), darkening("fitted", carry=0)
    assert whole == pytest.approx(0.6, abs=0.03)
    assert fitted < 0.2
    assert report(tmp_path / "fitted")["carry"] is None
    assert darkening("half", carry=0.5) == pytest.approx((whole + fitted) / 2, abs=0.08)
    look = report(tmp_path / "whole")["analysis"]["key_1001"]["box0"]["shadow"]
    no_contact = {"contact.ambient": 0, "contact.density": 0}
    assert darkening("none", adjust={"shadow.density": 0} | no_contact) < 0.01
    lighter = darkening("lighter", adjust={"shadow.density": look["density"][1] / 2})
    assert lighter == pytest.approx(whole / 2, abs=0.07)
    assert darkening("nudged", adjust={"shadow.direction": look["direction"] + 2}) > 0.9 * whole
    assert darkening("turned", adjust={"shadow.direction": look["direction"] + 120}) < 0.25


def test_the_papers_preset_turns_the_carry_off_only_for_a_model():
    assert resolve({"preset": "paper"}).carry == 0
    assert resolve({"preset": "paper", "method": "fit"}) == resolve({})


def test_a_reused_look_carries_no_paint_and_says_so(tmp_path, render):
    stage = Stage(tmp_path, size=SIZE)
    shot = stage.shot(keys={1001: with_sign(stage.truth(1001))})
    out = render(shot, "again", look=str(render(shot)))
    assert not read_pass(out, "effect", 1002)[SIGN].any()
    assert "carries no paint" in report(out)["notices"][0]


def test_a_lost_surface_is_left_to_the_fit_and_a_key_is_suggested(tmp_path, render):
    stage, random = Stage(tmp_path, frames=8, size=SIZE), np.random.default_rng(0)
    left, top, right, bottom = stage.box("box0", 1001)
    for frame in stage.frames:
        element = stage.element("box0", 1001)
        if frame > 1004:
            element[top:bottom, left + 1 : right, :3] = random.choice(
                [0.02, 0.9], (bottom - top, 1, 3)
            )
        write(tmp_path / f"box0/box0.{frame}.exr", element)
    badge = np.s_[top + 7 : top + 15, left + 3 : right - 3]
    key = stage.paste(1001)
    key[badge] = 0.02, 0.02, 0.9
    shot = stage.shot(keys={1001: key})
    out, fitted = render(shot), render(shot, "fitted", carry=0)
    np.testing.assert_allclose(read_pass(out, "comp", 1004)[badge], key[badge], atol=0.02)
    ghost = read_pass(out, "comp", 1007)[badge] - read_pass(fitted, "comp", 1007)[badge]
    assert abs(ghost).mean() < 0.03
    assert report(out)["carry"]["next_key"] in (1006, 1007)


def test_resumed_chunked_and_whole_renders_are_identical(tmp_path, render):
    shot = PaintedShot(seed=4, size=(160, 90))
    shot.write(tmp_path, 40)
    key = write(tmp_path / "key.exr", shot.frame(3).truth)
    layers = "--plate", tmp_path / "plate", "--element", tmp_path / "figure"
    cli("new", tmp_path / "shot.otio", *layers, "--key", key, "--key-frame", 1004)
    whole = put_aside(render(tmp_path / "shot.otio"))
    out = render(tmp_path / "shot.otio", frames=FrameRange(first=1030, last=1040))
    # An interrupted render has only the first of its tracked runs.
    (out / ".mvoc/tasks/carry_1004_track_1037_to_1040.safetensors").unlink()
    (out / ".mvoc/tasks/carry_1004_path_1037.safetensors").unlink()
    (out / "comp/comp.1039.exr").unlink()
    render(tmp_path / "shot.otio", frames=FrameRange(first=1001, last=1010))
    assert results(render(tmp_path / "shot.otio")) == whole


def test_with_a_model_too_the_keys_frame_is_the_key(tmp_path, render, tiny_model):
    stage = Stage(tmp_path, size=SIZE)
    key = with_sign(stage.truth(1001))
    out = render(stage.shot(keys={1001: key}), model=tiny_model)
    comp, painted = read_pass(out, "comp", 1001), abs(key - stage.paste(1001)).max(axis=2) > 0.01
    np.testing.assert_allclose(comp[painted], key[painted], rtol=5e-3, atol=1e-3)
    np.testing.assert_allclose(comp, key, atol=0.02)
    assert read_pass(out, "comp", 1003)[SIGN].mean(axis=(0, 1)) == pytest.approx(RED, abs=0.03)
    assert_passes_rebuild(out, 1003, stage.plate(1003))
