"""An element's own edge, focus, side and timing, and the holdouts that hide it."""

import cv2
import numpy as np
import pytest
from support import Stage, assert_passes_rebuild, cli, over, read_pass, report, write

import mvoc


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path, frames=4, size=(192, 128))


def pasted(stage, render, *flags, frame=1002):
    shot = stage.shot(*flags, "--method", "paste", "--force", keys={})
    return read_pass(render(shot, "_".join(map(str, ["out", *flags]))), "element/box0", frame)


@pytest.mark.parametrize("pixels", [2, 1.5, -3])
def test_a_choke_moves_the_edge_and_keeps_its_colour(pixels, stage, render):
    ours, own = pasted(stage, render, "--choke", pixels), stage.element("box0", 1002)
    left, top, right, foot = stage.box("box0", 1002)
    assert ours[:, left + 8, 3].sum() == pytest.approx(foot - top - 2 * pixels, abs=0.01)
    edge = ours[foot - 8, right - 1 - int(pixels)]
    np.testing.assert_allclose(edge[:3] / edge[3], own[foot - 8, right - 1, :3], atol=0.03)


def test_softening_blurs_only_the_edge_and_defocus_blurs_everything(stage, render):
    own, (left, top, _, _) = stage.element("box0", 1002), stage.box("box0", 1002)
    soft, defocused = (pasted(stage, render, flag, 3) for flag in ("--soften", "--defocus"))
    for each in (soft, defocused):
        assert each[..., 3].sum() == pytest.approx(own[..., 3].sum(), rel=1e-3)
        assert 0.1 < each[top - 1, left + 8, 3] < 0.5
    stripe = np.s_[top + 3, left + 8]
    np.testing.assert_allclose(soft[stripe][:3] / soft[stripe][3], own[stripe][:3], atol=2e-3)
    assert defocused[stripe][2] > own[stripe][2] + 0.1
    assert not defocused[: top - 4].any()


def test_a_wide_defocus_leaves_the_rest_of_the_plate_alone(stage, render):
    ours, (_, _, right, _) = pasted(stage, render, "--defocus", 20), stage.box("box0", 1002)
    assert (ours.min(), ours[:, right + 22 :].max()) == (0, 0)


def test_a_flop_mirrors_the_footage_before_it_is_placed(stage, render):
    wanted = np.roll(stage.element("box0", 1002)[:, ::-1], -5, axis=1)
    np.testing.assert_allclose(pasted(stage, render, "--flop", "--move", "-5,0"), wanted, atol=1e-3)


def test_a_slip_takes_the_matte_along_and_uses_the_handles(stage, tmp_path, render):
    for frame in stage.frames:
        write(tmp_path / f"rgb/rgb.{frame}.exr", stage.element("box0", frame)[..., :3])
    element = mvoc.ElementSpec(tmp_path / "rgb", matte=tmp_path / "box0", slip=-2)
    shot = mvoc.new_shot(tmp_path / "s.otio", tmp_path / "plate", [element], frames="1001-1003")
    assert mvoc.read_timeline(tmp_path / "s.otio").cut().shot == shot
    out = render(tmp_path / "s.otio", method="paste")
    np.testing.assert_allclose(
        read_pass(out, "element/rgb", 1002)[..., 3], stage.element("box0", 1004)[..., 3]
    )
    assert not read_pass(out, "element/rgb", 1003).any()
    with pytest.raises(mvoc.InputError, match="--slip 9: would leave no frame of box0"):
        stage.shot("--slip", 9)


def test_a_treatment_is_part_of_a_renders_identity(stage, render):
    render(stage.shot("--method", "paste", keys={}))
    with pytest.raises(mvoc.InputError, match="a different render"):
        render(stage.shot("--choke", 1, "--method", "paste", "--force", keys={}))


@pytest.mark.parametrize("radius", [0, 2, 4])
def test_a_keys_defocus_is_learned(radius, stage, render):
    def blurred(frame):
        disc = np.hypot(*np.ogrid[-67:68, -67:68]) <= max(15 * radius, 1)
        disc = cv2.resize(np.float32(disc), (9, 9), interpolation=cv2.INTER_AREA)
        return cv2.filter2D(
            stage.element("box0", frame) * np.float32([0.6, 0.6, 0.6, 1]), -1, disc / disc.sum()
        )

    out = render(stage.shot(keys={1001: over(blurred(1001), stage.plate(1001))}))
    learned = report(out)["analysis"]["key_1001"]["box0"]["blend"]["defocus"]
    assert learned * 192 / 100 == pytest.approx(radius, rel=0.15)
    assert abs(read_pass(out, "comp", 1004) - over(blurred(1004), stage.plate(1004))).max() < 0.04
    assert_passes_rebuild(out, 1004, stage.plate(1004))


def test_a_key_that_is_soft_all_over_defocuses_nothing(stage, render):
    out = render(stage.shot(keys={1001: cv2.GaussianBlur(stage.truth(1001), (0, 0), 1.2)}), carry=0)
    assert report(out)["analysis"]["key_1001"]["box0"]["blend"]["defocus"] == 0


def test_one_element_passes_behind_a_holdout_and_another_in_front(tmp_path, render):
    stage, matte = Stage(tmp_path, elements=2), np.zeros((64, 96, 1))
    matte[24:30] = 1
    flags = "--holdout", write(tmp_path / "rail.png", matte), "--hides"
    key = np.where(
        matte,
        over(stage.element("box1", 1001) * [*stage.GRADE, 1], stage.plate(1001)),
        stage.truth(1001),
    )
    out = render(stage.shot(*flags, "box0", keys={1001: key}))
    behind, before = (read_pass(out, f"element/{name}", 1003)[..., 3] for name in stage.names)
    np.testing.assert_array_equal(behind, stage.element("box0", 1003)[..., 3] * (1 - matte[..., 0]))
    np.testing.assert_array_equal(before, stage.element("box1", 1003)[..., 3])
    np.testing.assert_allclose(read_pass(out, "comp", 1001), key, atol=0.01)
    with pytest.raises(mvoc.InputError, match="--hides box9: choose one of box0, box1"):
        stage.shot(*flags, "box9", name="other")
    with pytest.raises(mvoc.InputError, match="put it after a --holdout"):
        cli("new", tmp_path / "x.otio", "--plate", "p", "--element", "e", "--hides", "e")
