"""What is particular to the Nuke node. `test_round_trip.py` has what all hosts share."""

import ast
import json
import sys
from importlib import import_module
from pathlib import Path

import fake_nuke
import fake_nuke_knobs
import fake_nuke_nodes
import numpy as np
import pytest
from rig import composed, wait
from rig_nuke import START
from stubs import public_names, published
from support import read, write

import mvoc.plugin
from mvoc.ui.host.self_test import KEY_NUMBER, USED, finished

KEY_FRAME = START + USED.index(KEY_NUMBER)
REC709 = "Linear Rec.709 (sRGB)"
HOST = "nuke"


def selection(rig):
    return import_module("mvoc_nuke.hosts.nuke.host").NukeHost(rig.node).selection()


def layer(rig, name):
    return next(each for each in selection(rig).layers if each.name == name)


def set_knobs(node, **values):
    for name, value in values.items():
        node[name].setValue(value)


def rendered(project, name, number=KEY_NUMBER):
    (path,) = project.glob(f"mvoc/*/v001/{name}/*.{number}.exr")
    return read(path)


def test_each_mix_changes_only_its_part_and_the_script_renders_without_mvoc(rig, known, project):
    key = finished(KEY_NUMBER)
    key[76:88, 52:100] *= 0.5
    write(Path(known["key"]), key)
    assert "v001" in composed(rig)
    rig.unload()
    rig.reopen()
    plate = rig.picture(KEY_FRAME, "plate")

    def expected(without=None):
        def part(slot, name):
            own = rendered(project, f"split/{('plain', 'move')[slot - 1]}/{name}")
            return {"shadow": 1, "light": 0}[name] if without == f"{name}{slot}" else own[..., :3]

        comp = plate * part(1, "shadow") * part(2, "shadow") + part(1, "light") + part(2, "light")
        for slot, name in enumerate(("plain", "move"), 1):
            is_off = without == f"grade{slot}"
            rgba = rendered(project, f"split/{name}/ungraded" if is_off else f"element/{name}")
            comp = rgba[..., :3] + comp * (1 - rgba[..., 3:])
        return comp

    comp = rendered(project, "comp")[..., :3]
    np.testing.assert_allclose(rig.picture(KEY_FRAME), comp, atol=2e-3)
    # This key gives no light and one shadow, so the other passes are given something to mix.
    for name, value in (("plain/light", -0.05), ("move/light", 0.1), ("move/shadow", 0.8)):
        (path,) = project.glob(f"mvoc/*/v001/split/{name}/*.{KEY_NUMBER}.exr")
        write(path, np.full((256, 256, 3), value))
    whole = rig.picture(KEY_FRAME)
    for mix in ("shadow1", "shadow2", "light1", "light2", "grade1"):
        rig.node[mix].setValueAt(0, KEY_FRAME)
        assert abs(rig.picture(KEY_FRAME) - whole).max() > 0.01
        np.testing.assert_allclose(rig.picture(KEY_FRAME), expected(without=mix), atol=1e-5)
        rig.node[mix].setValueAt(1, KEY_FRAME)
    np.testing.assert_array_equal(rig.picture(START - 1), rig.picture(START - 1, "plate"))
    rig.node["shown_version"].setValue(0)
    np.testing.assert_array_equal(rig.picture(KEY_FRAME), plate)
    assert "mvoc_nuke" not in sys.modules


def test_the_key_button_builds_the_engines_own_paste_to_paint_on(rig, tmp_path, project):
    grey, solid = np.zeros((256, 256, 3)), np.ones((256, 256, 4)) * [1, 0, 0, 0]
    grey[30:60], solid[:, 140:150, 3] = 0.75, 1
    write(tmp_path / "grey.exr", grey)
    write(tmp_path / "holdout.exr", solid)
    matte, holdout = (rig.read(tmp_path / name) for name in ("grey.exr", "holdout.exr"))
    rig.connect(key=None, matte1=matte, holdout=rig.make("Multiply", holdout))
    rig.connect(element3=rig.make("Multiply", rig["plate"], value=2), matte3=matte)
    rig.nuke._frame = START + 3
    before = rig.snapshot()
    rig.press("key_this_frame")
    rig.undo()
    assert rig.snapshot() == before
    rig.press("key_this_frame")
    assert rig.node["key_frames"].value() == f"{KEY_FRAME} {START + 3}"
    assert rig.node.input(1) is rig["RotoPaint1"] is rig.nuke._panels[-1]
    rig.choose("method", "paste")
    assert "v001" in composed(rig)
    paste = rendered(project, "comp")[..., :3]
    np.testing.assert_allclose(rig.picture(KEY_FRAME, "RotoPaint1"), paste, atol=2e-3)
    np.testing.assert_allclose(rig.picture(KEY_FRAME), paste, atol=2e-3)


def test_a_preview_shows_on_its_frame_in_proxy_mode_until_a_compose_replaces_it(rig):
    rig.nuke.root().setProxy(True)
    rig.nuke._frame = START + 3
    rig.press("preview_this_frame")
    assert "Previewed" in wait(rig)
    np.testing.assert_allclose(rig.picture(START + 3), finished(USED[3]), atol=3e-3)
    np.testing.assert_array_equal(rig.picture(START), rig.picture(START, "plate"))
    assert rig.nuke.root().proxy()
    rig.press("compose")
    rig.node["name"].setValue("renamed")
    assert "v001" in wait(rig)
    assert rig.versions() == ["v001"]
    np.testing.assert_allclose(rig.picture(START), finished(USED[0]), atol=3e-3)


def test_passes_are_combined_in_the_plates_primaries_and_text_stays_text(rig, project):
    root, folder, prompt = rig.nuke.root(), project / "[exit] $x <b>", "a [red] $5 <b>robot"
    set_knobs(root, name=f"{folder}/shot.nk", colorManagement="OCIO", OCIO_config="custom")
    set_knobs(root, customOCIOConfigPath="ocio://studio-config-latest")
    set_knobs(root, workingSpaceLUT="scene_linear")
    for name in ("plate", "plain", "moved", "key"):
        rig[name]["colorspace"].setValue(REC709)
    rig.choose("prompt", prompt)
    # With no window, the button returns only when it is done.
    rig.nuke.GUI = False
    rig.press("compose")
    assert str(folder) in rig.message()
    version = folder / "mvoc/mvoc1/v001"
    assert json.dumps(prompt) in version.with_suffix(".otio").read_text(encoding="utf-8")
    label = rig.node.node("v001_backdrop")["label"].getText()
    assert str(version) in fake_nuke.displayed(label, rig.nuke)
    assert rig.node.node("v001_to_passes")["in_colorspace"].value() == "ACEScg"
    np.testing.assert_allclose(rig.picture(KEY_FRAME), rig.picture(KEY_FRAME, "key"), atol=3e-3)


@pytest.mark.parametrize(
    ("knobs", "frames", "start"),
    [
        ({"frame_mode": "offset", "frame": str(USED[0] - START)}, range(21, 26), 1003),
        ({"first": 1001, "frame": "20"}, range(21, 26), 1002),
        ({"frame": "23", "before": "black"}, range(23, 26), 1003),
        ({"frame": "23"}, range(21, 26), None),
        ({"frame_mode": "expression", "frame": "1030 - frame"}, range(21, 26), None),
    ],
)
def test_a_slipped_read_goes_by_path_and_a_held_or_retimed_one_is_baked(rig, knobs, frames, start):
    set_knobs(rig["plain"], **knobs)
    found = layer(rig, "plain")
    assert (found.frames, found.footage and found.footage.start) == (frames, start)


def test_paths_stills_movies_and_colour_spaces_are_taken_as_nuke_takes_them(rig, project, known):
    set_knobs(rig.nuke.root(), project_directory="[file dirname [value root.name]]")
    set_knobs(rig.nuke.root(), first_frame=20, last_frame=30)
    rig.connect(plate=rig.read("still.png", name="still", colorspace="sRGB"))
    plate = layer(rig, "still")
    assert (plate.frames, plate.footage.path) == (range(20, 31), f"{project}/still.png")
    assert plate.footage.colour_space == "sRGB"
    rig["still"]["raw"].setValue(True)
    assert layer(rig, "still").footage.colour_space == "linear"
    rig["still"]["disable"].setValue(True)
    assert layer(rig, "still").footage is None
    timing = {"first": 3, "last": 9, "origlast": 9, "frame_mode": "start at", "frame": "21"}
    rig.connect(plate=rig.read("clip.mov", name="movie", **timing))
    assert layer(rig, "movie").footage.start == 2
    rig.connect(plate=rig.make("Read", file="a.[frame].exr", name="computed", **timing))
    assert layer(rig, "computed").footage is None


def test_a_cache_key_follows_knobs_and_files_but_not_the_layout(rig, known):
    baker = layer(rig, "move").baker
    cache_keys = [baker.cache_key()]
    set_knobs(rig["move"], xpos=5, label="[value name]", selected=True, name="slide")
    rig.nuke._frame += 1
    assert baker.cache_key() == cache_keys[0]
    rig["moved"]["after"].setValue("loop")
    cache_keys.append(baker.cache_key())
    write(Path(known["moved"]["folder"], "moved.1005.exr"), np.ones((2, 2, 4)))
    assert len({*cache_keys, baker.cache_key(), None}) == 4
    rig["slide"]["disable"].setExpression("[getenv OFF]")
    assert baker.cache_key() is None


def test_selected_nodes_connect_from_left_to_right(rig):
    rig.connect(plate=None, element1=None, element2=None)
    for x, name in enumerate(("plate", "move", "downstream", "plain")):
        set_knobs(rig[name], xpos=x, selected=True)
    rig.press("key_this_frame")
    assert [each.name for each in selection(rig).layers] == ["plate", "move", "plain", "key"]


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda rig: rig.nuke.root()["name"].setValue(""), "save the script"),
        (lambda rig: rig.nuke.root()["name"].setValue("/take #2/a.nk"), "another results folder"),
        (lambda rig: rig.nuke._views.append("right"), "one view"),
        (lambda rig: rig.connect(element1=rig["plate"]), "Connect matte1"),
        (lambda rig: rig.connect(key=None), "Key this frame"),
        (lambda rig: rig.node["key_frames"].setValue("[exit]"), "'[exit]': write them like"),
        (lambda rig: rig.node["shot_frames"].setValue("23-25"), "outside the shot, 23-25"),
    ],
)
def test_what_cannot_be_composed_is_refused_with_advice(rig, spoil, advice):
    spoil(rig)
    before = rig.snapshot()
    composed(rig)
    assert advice in rig.nuke._messages[-1]
    assert rig.snapshot() == before


def _cancel_render():
    raise RuntimeError("Cancelled")


@pytest.mark.parametrize("how", ["bar", "render bar", "button mid-frame", "delete", "close"])
def test_every_way_to_stop_a_bake_leaves_no_node_or_draft(rig, project, how):
    rig.press("compose")
    wait(rig, until=lambda: "baking" in rig.message())
    stops = {
        "bar": lambda: setattr(next(iter(rig.nuke._bars)), "_cancelled", True),
        "render bar": lambda: setattr(rig.nuke, "_while_rendering", _cancel_render),
        "button mid-frame": lambda: setattr(
            rig.nuke, "_while_rendering", lambda: rig.press("cancel")
        ),
        "delete": lambda: rig.nuke.delete(rig.node),
        "close": rig.nuke.scriptClear,
    }
    stops[how]()
    while rig.tick():
        pass
    assert not {"Write", "Switch"} & {node.Class() for node in rig.nuke._walk()}
    assert not [*project.rglob("draft_*"), *project.rglob("v001*")]


def test_a_node_from_an_older_mvoc_gains_new_settings_and_keeps_its_own(rig):
    rig.choose("steps", 7)
    del rig.node._knobs["mvoc_seed"]
    rig.node["mvoc_method"].setValues(["auto", "fit"])
    rig.reopen()
    assert selection(rig).settings.items() >= {"steps": 7, "seed": 0}.items()
    assert "paste" in rig.node["mvoc_method"].values()


def test_the_fake_and_the_plugin_use_only_published_names(tmp_path):
    stubs, nuke = published("types-nuke"), fake_nuke.Nuke(tmp_path)
    assert public_names(nuke) <= stubs[""]
    for module in (fake_nuke, fake_nuke_knobs, fake_nuke_nodes):
        for name in public_names(module) - {"Nuke"}:
            each = getattr(module, name)
            if isinstance(each, type) and each.__module__ == module.__name__:
                assert public_names(each) <= stubs[name], name
    sources = Path(mvoc.plugin.__file__).parent.glob("hosts/nuke/*.py")
    used = {
        node.attr
        for path in sources
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "nuke"
    }
    assert "execute" in used
    assert used <= public_names(nuke)
