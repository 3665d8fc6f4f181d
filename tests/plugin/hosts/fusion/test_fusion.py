"""What is particular to Fusion. `test_round_trip.py` has what all hosts share."""

import numpy as np
from rig import composed, wait
from support import decode, encode, read, report, write

import mvoc
from mvoc.ui.host.self_test import USED, finished

HOST = "fusion"


def pressed(rig, button):
    rig.press(button)
    return wait(rig)


def shot_in(project):
    return mvoc.read_timeline(max(project.rglob("v00?.otio"))).cut().shot


def test_a_keyed_frame_is_graded_with_tools_and_an_animated_mix_is_kept(rig, project):
    comp = rig.comp
    rig["mvoc_key_12"].Delete()
    comp.CurrentTime = 14.0
    assert "Frame 14 is a key" in pressed(rig, "key_this_frame")
    key, grade = rig["mvoc_key_14"], comp._add("BrightnessContrast", "brighter")
    paste = rig.picture(14, key.Name)
    grade.FindMainInput(1).ConnectTo(key.FindMainInput(1).GetConnectedOutput())
    key.ConnectInput("Input", grade)
    grade.SetInput("Gain", 1.2)
    comp.CurrentFrame.FlowView.Select()
    rig.choose("finish", "frame")
    assert "Key 14: 100% reproduced" in composed(rig)
    np.testing.assert_allclose(rig.picture(14), 1.2 * paste, atol=0.01)

    fade = comp._add("BezierSpline", "fade")
    fade._curve = lambda frame: float(frame < 15)
    rig["mvoc_result_v001_opacity1"].Blend.ConnectTo(fade.FindMainOutput(1))
    rig.choose("method", "paste")
    assert "v002" in composed(rig)
    np.testing.assert_allclose(rig.picture(14), paste, atol=2e-3)
    np.testing.assert_array_equal(rig.picture(15)[:80], rig.picture(15, "plate")[:80])


def test_in_free_resolve_a_media_in_is_baked_and_comes_back_in_its_own_code_values(
    rig, project, tmp_path
):
    rig.is_in_resolve, rig.resolve._studio, rig.comp._path = True, False, ""
    rig.resolve._manager.CreateProject("the show")
    for number in USED:
        write(
            tmp_path / f"video/take.{number}.png",
            encode(rig.picture(number - 992, "plate")),
            "uint16",
        )
    rig["plate"].SetInput("Clip", str(tmp_path / "video/take.1003.png"))
    rig["plate"].SetInput("GlobalIn", 11)
    media = rig["plate"]
    media._kind, media._data = "MediaIn", {"MediaProps.MEDIA_PATH": "take.[1003-1007].png"}
    media._inputs |= rig.comp._add("MediaIn", "spare")._inputs
    rig["spare"].Delete()
    media.SetInput("GlobalIn", 11)
    media.SetInput("GlobalOut", 15)
    assert "save the comp first" in composed(rig)
    assert "edit the note mvoc_settings" in pressed(rig, "settings")
    folder = project / 'a "b" $c [[d]] \\e'
    rig["mvoc_settings"].SetInput("Comments", f"folder = {folder}\nMethod= fit")
    assert "v001" in composed(rig)
    assert not rig.resolve._dialog
    np.testing.assert_allclose(decode(rig.picture(15)), finished(USED[-1]), atol=4e-3)


def test_named_tools_are_mattes_and_depth_and_a_reversed_loader_is_baked(rig, project, tmp_path):
    grey = np.zeros((300, 300, 3))
    grey[:, :62] = 1
    for name, pixels in (
        ("mvoc_matte", grey),
        ("mvoc_depth", np.linspace(9, 2, 256)[:, None] * np.ones(256)),
    ):
        tool = rig.comp._add("Loader", name)
        tool.SetInput("Clip", str(write(tmp_path / f"{name}.exr", pixels)))
        tool._place = 1, 1
    rig["plain"].SetInput("Reverse", 1)
    rig["mvoc_key_12"]._passes_through = True
    rig.choose("method", "paste")
    assert "v001" in composed(rig)
    shot = shot_in(project)
    assert (shot.depth.files(), shot.keys) == ([tmp_path / "mvoc_depth.exr"], ())
    assert "bakes" in str(shot.elements[0].clip.footage.path)
    assert report(next(project.rglob("v001")))["elements"] == ["plain", "move"]
    # The matte is centred, so it ends at column 40, where the element starts on its first frame.
    assert not read(next(project.rglob("element/plain/plain.1003.exr"))).any()
