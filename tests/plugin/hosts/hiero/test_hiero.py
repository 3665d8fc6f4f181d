"""What is particular to Nuke Studio and Hiero. Most of it needs no engine."""

import json
import sys
from importlib import import_module
from pathlib import Path

import fake_hiero
import fake_hiero_nuke
import fake_hiero_qt as qt
import numpy as np
import pytest
import rig_hiero
from fake_hiero_edit import EffectTrackItem, Format, Sequence, TimeBase, Transition, VideoTrack
from fake_hiero_project import OTHER_SPACE, WORKING_SPACE
from rig import composed, wait
from stubs import public_names, published
from support import cli, read, write, write_movie

from mvoc.ui.host.self_test import SHIFT, USED, finished

# The staged shot shows the files `USED` on these frames.
FRAMES = range(13, 18)
LINEAR = "Linear Rec.709 (sRGB)"
HOST = "hiero"


def core(name):
    """Import the installed copy of a shared plugin module."""
    return import_module(f"mvoc_hiero.{name}")


def host(rig):
    return rig.plugin("host").HieroHost.of(rig.editor)


def layer(rig, name):
    return next(each for each in host(rig).selection().layers if each.name == name)


def baked(rig, name, folder):
    selection, found = host(rig).selection(), layer(rig, name)
    steps = core("bakes").bake(found.baker, name, found.frames, folder, selection.size)
    task = core("compose").HostTask(steps)
    while task.poll():
        pass
    assert not task.error
    return [read(path) for path in sorted(Path(task.outcome.path).parent.iterdir())]


def source(known, name, number):
    return read(Path(known[name]["folder"], f"{name}.{number}.exr"))


def place(rig, tmp_path, version="v001", count=None, meanwhile=lambda: None):
    """Place a grey result, as a compose would."""
    selection, folder = host(rig).selection(), tmp_path / "results [1] #2" / version
    for number in USED[:count]:
        write(folder / f"comp.{number}.exr", np.full((*selection.size[::-1], 3), 0.25))
    comp = core("host").FileSequence(folder.as_posix(), "comp.", 4, ".exr")
    result = core("host").Result(version, str(folder), FRAMES, USED, comp, {}, LINEAR, [], [])
    meanwhile()
    host(rig).place(result, selection)
    return rig.results()[-1]


def add_item(rig, name, path, frame=FRAMES[0]):
    item = rig.plugin("staging").add_item(rig.sequence, name, path, frame)
    rig.select(*rig.editor.selection(), item)
    return item


def restack(rig, track, index):
    rig.sequence._tracks.remove(track)
    rig.sequence._tracks.insert(index, track)


def add_effects_track(rig, index):
    track = VideoTrack("look")
    rig.sequence.addTrack(track)
    track.createEffect("Grade", timelineIn=0, timelineOut=100)
    restack(rig, track, index)
    return track


def track_names(rig):
    return [track.name() for track in rig.sequence.videoTracks()]


def test_the_fake_offers_only_published_names(rig):
    listed = {}
    for file in json.loads(Path(__file__).with_name("hiero_names.json").read_bytes())["files"]:
        for owner, names in file["names"].items():
            listed.setdefault(owner, set()).update(names.replace("*", "").split())
    modules = {n: m for n, m in rig.application.modules().items() if n.startswith("hiero.")}
    for name, module in modules.items():
        offered = {n: getattr(module, n) for n in public_names(module)}
        assert {n for n in offered if f"{name}.{n}" not in modules} <= listed[name]
        for kind in (each for each in offered.values() if isinstance(each, type)):
            inherited = (listed.get(base.__name__, set()) for base in kind.__mro__)
            assert public_names(kind) <= set().union(*inherited), kind
    nuke = published("types-nuke")
    assert public_names(fake_hiero_nuke.Node) <= nuke["Node"]
    assert public_names(fake_hiero_nuke.Knob) <= nuke["Knob"]


def test_it_uses_pyside6_from_version_16_and_the_rig_leaves_no_modules(home, known, project):
    cli("install", "hiero")
    rig = rig_hiero.start(home, version=16)
    try:
        rig.build(known, str(project))
        rig.choose("steps", 7)
        assert "PySide2" not in sys.modules
        assert host(rig).selection().settings["steps"] == 7
    finally:
        rig.close()
    assert not {"hiero", "mvoc_hiero"} & set(sys.modules)


def test_plain_footage_goes_by_path_with_its_colour_space(rig, known):
    rig.item("plain").source().setSourceMediaColourTransform("sRGB Encoded Rec.709 (sRGB)")
    rig.add_effect(rig.item("plain"), "Grade", multiply=2)
    rig.add_effect(rig.item("plain"), "Transform").setEnabled(False)
    # Use a clip that covers only part of its media.
    rig.item("plain").source()._first += 1
    selection = host(rig).selection()
    plate, plain, moved, key = selection.layers
    assert [each.role for each in selection.layers] == ["plate", "element", "element", "key"]
    assert (plate.frames, key.frames) == (FRAMES, range(14, 15))
    assert plate.footage.path == f"{known['plate']['folder']}/plate.####.exr"
    assert (plate.footage.start, plain.footage.start, moved.footage) == (1003, 1004, None)
    assert plate.footage.colour_space == LINEAR
    assert plain.footage.colour_space == "sRGB Encoded Rec.709 (sRGB)"


def test_a_movie_counts_from_0_and_a_numbered_still_is_one_file(rig, tmp_path):
    movie = write_movie(tmp_path / "bird.mov", np.zeros((6, 256, 256, 3)))
    add_item(rig, "bird", movie.as_posix(), 11).trimIn(2)
    still = write(tmp_path / "painted.1005.exr", np.zeros((256, 256, 3)))
    key = add_item(rig, "mvoc key", f"{tmp_path.as_posix()}/painted.%04d.exr", 15)
    key.setPlaybackSpeed(0)
    key.trimOut(-2)
    assert (layer(rig, "bird").footage.path, layer(rig, "bird").footage.start) == (str(movie), 2)
    assert layer(rig, "mvoc key").footage.path == still.as_posix()


def test_the_config_is_the_environments_or_the_projects_or_the_bundled_one(rig, monkeypatch, home):
    assert host(rig).selection().colour_config == rig.application.bundled_config.as_posix()
    own = home / "show.ocio"
    rig.project.setOcioConfigPath(str(own))
    assert "show.ocio was not found" in composed(rig)
    own.touch()
    monkeypatch.setenv("OCIO", "/studio.ocio")
    assert host(rig).selection().colour_config == own.as_posix()
    rig.application.ocio_from_environment = True
    assert host(rig).selection().colour_config == "/studio.ocio"


def test_what_is_switched_off_takes_no_part_and_transitions_are_no_clips(rig):
    moved = rig.item("moved")
    fade = moved.parentTrack().addTransition(Transition.createFadeInTransition(moved, 3))
    rig.select(*rig.editor.selection(), fade)
    rig.item("plain").setEnabled(False)
    rig.item("key").parentTrack().setEnabled(False)
    assert [each.name for each in host(rig).selection().layers] == ["plate", "moved"]


def test_named_tracks_need_only_the_playhead(rig):
    rig.item("plain").parentTrack().setName("mvoc element")
    rig.item("key").parentTrack().setName("mvoc key")
    rig.select()
    assert "put the playhead on the plate" in composed(rig)
    rig.application.viewer._time = FRAMES[-1]
    assert "moved lies among the layers" in composed(rig)
    rig.item("moved").setEnabled(False)
    assert [each.name for each in host(rig).selection().layers] == ["plate", "plain", "key"]


def fade_in(rig, item):
    item.parentTrack().addTransition(Transition.createFadeInTransition(item, 3))


def slide_two_frames(rig, item):
    effect = item.parentTrack().createEffect("TimeWarp", timelineIn=14, timelineOut=15)
    effect.node()["lookup"].setValue(1)


# How an element is changed, and then the file and the gain that each of its frames must show.
BAKED = {
    "speed": (lambda _, item: item.setPlaybackSpeed(0.5), [1003, 1003, 1004, 1004, 1005], 1),
    "between frames": (lambda _, item: item.setSourceIn(1.5), range(1002, 1007), 1),
    "rate": (lambda _, item: item.source().setFramerate(TimeBase(25)), USED, 1),
    "raw": (lambda _, item: item.source().readNode()["raw"].setValue(True), USED, 1),
    "warp": (lambda rig, item: rig.add_effect(item, "TimeWarp", lookup=-2), range(1001, 1006), 1),
    "unlinked effect": (slide_two_frames, [1003, 1005, 1006, 1006, 1007], 1),
    "fade": (fade_in, USED, [0, 0.5, 1, 1, 1]),
    "opacity": (
        lambda rig, item: rig.add_effect(item, "Grade", channels="rgba", multiply=0.5),
        USED,
        0.5,
    ),
}


@pytest.mark.parametrize(("change", "numbers", "gain"), BAKED.values(), ids=BAKED)
def test_anything_else_is_baked_alone_and_ungraded(change, numbers, gain, rig, known, tmp_path):
    item = rig.item("plain")
    change(rig, item)
    rig.add_effect(item, "Grade", multiply=3)
    before = rig.snapshot()
    assert layer(rig, "plain").footage is None
    wanted = np.reshape(gain, (-1, 1, 1, 1)) * [source(known, "plain", n) for n in numbers]
    np.testing.assert_allclose(baked(rig, "plain", tmp_path / "bakes [1]"), wanted, atol=1e-3)
    assert rig.snapshot() == before


def test_a_plate_that_fills_the_frame_keeps_its_own_size_and_others_are_baked(rig, tmp_path):
    rig.sequence.setFormat(Format(128, 128, 1.0, "half"))
    assert layer(rig, "plate").footage
    assert baked(rig, "moved", tmp_path)[0].shape == (256, 256, 4)
    rig.item("plain").reformatState().setType("disabled")
    assert layer(rig, "plain").footage is None
    rig.sequence.setFormat(Format(256, 320, 1.0, "tall"))
    assert layer(rig, "plate").footage is None
    assert baked(rig, "plate", tmp_path)[0][[0, 100], 0, 3].tolist() == [0, 1]


def test_a_cache_key_follows_the_picture_and_not_the_grade_or_the_name(rig, known):
    item, baker = rig.item("moved"), layer(rig, "moved").baker
    cache_key = baker.cache_key()
    rig.add_effect(item, "Grade", multiply=2)
    item.setName("robot")
    assert baker.cache_key() == cache_key
    write(Path(known["moved"]["folder"], "moved.1004.exr"), np.ones((256, 256, 4)))
    assert baker.cache_key() not in (cache_key, None)
    text = rig.add_effect(item, "Text2")
    assert baker.cache_key() is None
    text.setEnabled(False)
    item.linkedItems()[0].node()["translate"].setExpression("Tracker1.translate")
    assert baker.cache_key() is None


def dissolve(rig, item):
    track = item.parentTrack()
    after = track.addTrackItem(item.source(), item.timelineOut() + 1)
    track.addTransition(Transition.createDissolveTransition(item, after, 1, 1))


def pull_down(rig, item):
    item.source().setFramerate(TimeBase(30))
    item._pulldown = 1.25


def unplug(rig, item):
    for path in Path(item.source()._path).parent.iterdir():
        path.unlink()


def put_inside(item, kind):
    item.source()._effects.append(EffectTrackItem(fake_hiero_nuke.Node(kind), (0, 7), 0, None))


REFUSED = {
    "plain is on a track with the blend mode plus": lambda _, i: i.parentTrack().setBlendMode(
        "plus"
    ),
    "plain is on a track with a blend mask": lambda _, i: i.parentTrack().setBlendMaskEnabled(True),
    "plain dissolves": dissolve,
    "plain is converted from 30 fps": pull_down,
    "plain is offline": unplug,
    "plain is a nested sequence": lambda _, item: setattr(item, "_clip", Sequence("inner")),
    "plain has several views": lambda _, item: setattr(item.source(), "_views", 2),
    "plain has Transform1 inside": lambda _, item: put_inside(item, "Transform"),
    "plate has Grade1 inside": lambda rig, _: put_inside(rig.item("plate"), "Grade"),
    "Grade1 on look acts on only some": lambda rig, _: add_effects_track(rig, 1),
    "look is locked": lambda rig, _: add_effects_track(rig, 4).setLocked(True),
    "save the project": lambda rig, _: setattr(rig.project, "_path", ""),
    "Open the sequence": lambda rig, item: setattr(rig.editor, "_sequence", item.source()),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_honoured_is_refused_by_name_before_any_work(message, rig, project):
    REFUSED[message](rig, rig.item("plain"))
    assert message in composed(rig)
    assert not (project / "mvoc").exists()


def test_a_failed_bake_gives_nukes_reason(rig, known):
    Path(known["moved"]["folder"], "moved.1005.exr").unlink()
    assert "baking moved failed: ERROR: Read1" in composed(rig)
    assert "moved.1005.exr" in rig.message()


@pytest.mark.parametrize("how", ["button", "shutdown"])
def test_stopping_ends_the_bakes_process(how, rig):
    assert not rig.menu()["Cancel"]._enabled
    rig.press("compose")
    wait(rig, until=lambda: rig.application.renders)
    assert [name for name, act in rig.menu().items() if act._enabled] == ["Settings...", "Cancel"]
    if how == "button":
        rig.application.window._find(qt.QPushButton).clicked.emit()
    else:
        rig.application.send("kShutdown", None)
    assert rig.application.renders[0].returncode == -9
    assert wait(rig) == "Cancelled."


def test_closing_the_project_meanwhile_is_explained(rig):
    rig.press("compose")
    rig.project.close()
    assert "moved was deleted, or its project closed" in wait(rig)


def test_an_unforeseen_fault_is_not_taken_for_a_cancel(rig, monkeypatch):
    monkeypatch.delattr(VideoTrack, "blendMode")
    rig.press("compose")
    assert "blendMode" in rig.message()


def test_the_result_takes_the_plates_colour_space_reformat_and_grade(rig, tmp_path):
    plate = rig.item("plate")
    plate.source().setSourceMediaColourTransform("ACEScg")
    plate.reformatState().setResizeType("fit")
    rig.add_effect(plate, "Grade", multiply=2)
    rig.add_effect(plate, "Grade", multiply=5).setEnabled(False)
    late = plate.parentTrack().createEffect("Grade", timelineIn=16, timelineOut=40)
    late.node()["multiply"].setValue(1.5)
    result = place(rig, tmp_path)
    assert result.sourceMediaColourTransform() == "ACEScg"
    assert result.reformatState().resizeType() == "fit"
    assert result.source().framerate() == rig.sequence.framerate()
    greys = [fake_hiero.viewed(rig.sequence, frame).mean() for frame in range(13, 19)]
    np.testing.assert_allclose(greys, [0.5, 0.5, 0.5, 0.75, 0.75, 0], atol=1e-3)


def test_the_artists_mix_passes_on_and_the_grade_is_not_doubled(rig, tmp_path):
    grade = rig.add_effect(rig.item("plate"), "Grade", multiply=2)
    first = place(rig, tmp_path)
    rig.set_mix(0.5)
    first.parentTrack().setBlendMode("screen")
    fade_in(rig, first)
    first.parentTrack().addTransition(Transition.createFadeOutTransition(first, 2))
    grade.node()["multiply"].setValue(3)
    before = rig.snapshot()
    second = place(rig, tmp_path, "v002")
    assert [each.node()["multiply"].value() for each in second.linkedItems()] == [3, 0.5]
    assert (second.parentTrack().blendMode(), rig.mix()) == ("screen", 0.5)
    assert (second.inTransition().duration(), second.outTransition().duration()) == (3, 2)
    assert (first.isEnabled(), second.isEnabled()) == (False, True)
    rig.undo()
    assert rig.snapshot() == before


def test_a_dissolve_on_the_last_result_is_not_lost(rig, tmp_path):
    dissolve(rig, place(rig, tmp_path))
    assert "mvoc result v001 plate has a dissolve" in composed(rig)


def test_titles_and_effects_over_the_shot_stay_over_the_result(rig, known, tmp_path):
    rig.sequence.addTrack(VideoTrack("empty"))
    rig.plugin("staging").add_item(rig.sequence, "title", known["key"], 15)
    add_effects_track(rig, 6)
    before = track_names(rig)
    place(rig, tmp_path)
    assert track_names(rig)[4:] == ["empty", "mvoc result v001 plate", "title", "look"]
    rig.undo()
    assert track_names(rig) == before


def test_a_result_on_the_wrong_frames_is_taken_back(rig, tmp_path):
    before, refusal = rig.snapshot(), core("host").ComposeError
    with pytest.raises(refusal, match="v001 plate lies on frames 13-16, not 13-17"):
        place(rig, tmp_path, count=4)
    with pytest.raises(refusal, match=r"the timeline refused the result .*no media"):
        place(rig, tmp_path, "v002", count=0)
    assert rig.snapshot() == before
    with pytest.raises(refusal, match=r"^plate lies on frames 14-18"):
        place(rig, tmp_path, meanwhile=lambda: rig.item("plate").move(1))


def test_settings_are_kept_as_they_were_typed(rig):
    usual = host(rig).selection()
    chosen = {"prompt": 'a [b] "c" <d>', "fusion_ratio": 0.125, "seed": 4321, "inject_plate": True}
    for name, value in chosen.items():
        rig.choose(name, value)
    rig.choose("steps", 3, button="rejected")
    assert rig.project._modified
    rig.reopen()
    assert host(rig).selection().settings == usual.settings | chosen
    rig.project.tagsBin().items()[0].metadata().setValue("tag.mvoc", "{")
    rig.press("Settings...")
    assert "'mvoc settings' is damaged" in rig.message()


def test_names_stay_text_and_a_baked_plate_comes_back_in_the_working_space(rig, tmp_path):
    folder = tmp_path / "show [exit] $x"
    folder.mkdir()
    rig.project.saveAs(f"{folder}/edit.hrox")
    name, plate = '<b>[exit] "a" $b', rig.item("plate")
    plate.setName(name)
    plate.parentTrack().setBlendMode("plus")
    assert composed(rig).startswith(name)
    plate.parentTrack().setBlendMode("over")
    plate.source().setSourceMediaColourTransform(OTHER_SPACE)
    plate.source().readNode()["raw"].setValue(True)
    assert "v001" in composed(rig)
    (result,) = rig.results()
    assert result.name() == f"mvoc result v001 {name}"
    assert f"({result.sourceMediaColourTransform()})" in WORKING_SPACE
    shown = [fake_hiero.viewed(rig.sequence, frame) for frame in FRAMES]
    np.testing.assert_allclose(shown, [finished(number, SHIFT) for number in USED], atol=3e-3)


@pytest.mark.parametrize("version", [15, 16])
@pytest.mark.parametrize("suffix", [".nk", ".nkind", ".nknc"])
def test_a_fade_is_baked_once_in_each_release_and_edition(version, suffix, home, known, project):
    cli("install", "hiero")
    rig = rig_hiero.HieroRig(home, version)
    try:
        rig.build(known, str(project))
        rig.application.suffix = suffix
        fade_in(rig, rig.item("plain"))
        assert [each[..., 3].max() for each in baked(rig, "plain", project)] == [0, 0.5, 1, 1, 1]
    finally:
        rig.close()
