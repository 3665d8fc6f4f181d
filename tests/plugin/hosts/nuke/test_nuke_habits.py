"""Where Nuke's own handling of formats, colour and editions differs from a timeline's."""

from pathlib import Path

import numpy as np
import pytest
from rig import composed
from rig_nuke import START
from support import encode, read, write

import mvoc
from mvoc.ui.host.self_test import KEY_NUMBER, USED, finished

HOST = "nuke"


def rendered(project, name):
    return read(next(project.glob(f"mvoc/*/v001/{name}/*.{USED[0]}.exr")))


@pytest.mark.parametrize("shape", [(512, 512), (300, 100)])
def test_mattes_of_another_format_lie_pixel_for_pixel_from_the_bottom_left(
    rig, shape, project, tmp_path
):
    matte, holdout = np.zeros((2, *shape, 3))
    matte[-256:][:50], holdout[:, :60] = 1, 1
    rig.connect(matte1=rig.read(write(tmp_path / "matte.exr", matte)), key=None)
    rig.connect(holdout=rig.read(write(tmp_path / "holdout.exr", holdout)))
    rig.choose("method", "paste")
    assert "v001" in composed(rig)
    rows, columns = np.nonzero(rendered(project, "element/plain")[..., 3])
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (20, 49, 60, 87)


@pytest.mark.parametrize("edition", ["indie", "nc"])
def test_indie_and_non_commercial_are_sent_to_the_export(rig, edition):
    rig.nuke.env[edition], before = True, rig.snapshot()
    assert "mvoc export OUT -o comp.nk" in composed(rig)
    assert rig.snapshot() == before


def test_an_integer_plate_clips_no_highlight(rig, tmp_path):
    still = write(tmp_path / "still.png", np.full((256, 256, 3), encode(0.2)), "uint16")
    rig.connect(plate=rig.read(still, colorspace="sRGB"), key=None)
    rig.connect(element1=rig.read(write(tmp_path / "lamp.exr", np.ones((9, 9, 4)) * [4, 4, 4, 1])))
    rig.node["shot_frames"].setValue("21-22")
    rig.choose("method", "paste")
    assert "v001" in composed(rig)
    assert rig.picture(START)[-1, 0] == pytest.approx([4, 4, 4])


def test_a_plate_in_a_data_space_is_in_the_scripts_working_space(rig):
    root = rig.nuke.root()
    for name, value in {"colorManagement": "OCIO", "OCIO_config": "custom"}.items():
        root[name].setValue(value)
    root["customOCIOConfigPath"].setValue("ocio://studio-config-latest")
    root["workingSpaceLUT"].setValue("scene_linear")
    rig["plate"]["colorspace"].setValue("Raw")
    assert "grades the whole plate" not in composed(rig)
    np.testing.assert_allclose(rig.picture(START + 1), finished(KEY_NUMBER), atol=3e-3)


def test_notices_and_errors_give_the_scripts_frames(rig, known):
    write(Path(known["key"]), 1.3 * finished(KEY_NUMBER))
    assert "the key on frame 22 also grades the whole plate" in composed(rig)
    write(Path(known["key"]), np.roll(finished(KEY_NUMBER), 70, axis=0))
    assert "the key on frame 22 shows" in composed(rig)


def test_an_alpha_that_nuke_invents_is_baked_and_depth_is_an_input(rig, project, tmp_path):
    grey = write(tmp_path / "grey.exr", np.full((256, 256, 3), 0.5))
    depth = np.linspace(90_000, 2, 256)[:, None, None] * np.ones((256, 3))
    far = rig.read(write(tmp_path / "far.exr", depth, "float"))
    rig.connect(matte1=rig.read(grey, auto_alpha=True), depth=rig.make("Multiply", far), key=None)
    rig.choose("method", "paste")
    assert "v001" in composed(rig)
    assert rendered(project, "element/plain")[..., 3].max() == 1
    baked = mvoc.read_timeline(next(project.rglob("v001.otio"))).cut().shot.depth.files()[0]
    np.testing.assert_allclose(read(baked), depth, rtol=1e-6)
