"""What is particular to Resolve, against the fake. `test_round_trip.py` has the rest."""

import re
from pathlib import Path

import fake_resolve
import fake_resolve_item
import fake_resolve_pool
import fake_resolve_timeline
import numpy as np
import pytest
from fake_resolve_base import Remote
from fake_resolve_item import INSPECTOR, ColorGroup, Grade
from fake_resolve_picture import convert
from rig import composed, wait
from stubs import public_names, published
from support import read, report, write

from mvoc.bridge.colour.spaces import Colours
from mvoc.plugin.hosts.resolve import colour
from mvoc.plugin.hosts.resolve.edit import playhead
from mvoc.plugin.hosts.resolve.settings import MarkerSettings
from mvoc.ui.host.self_test import USED

# Names that are real, though the stubs lack them.
STUB_GAPS = {
    # This method came with 21.0.4, and the stubs are of 21.0.0.
    "Timeline": {"GetSelectedClips"},
    # The stubs' Fusion class is empty. These are in Fusion's own scripting guide.
    "Fusion": {"GetData", "SetData", "UIManager"},
}
MANAGED = {
    "colorScienceMode": "davinciYRGBColorManagedv2",
    "colorSpaceTimeline": "DaVinci WG/Intermediate",
}
HOST = "resolve"


@pytest.fixture
def plugin(rig):
    """Import the installed copy of the plugin, for tests that need no render."""
    rig.press("cancel")
    import mvoc_resolve.bakes
    import mvoc_resolve.hosts.resolve.host

    return mvoc_resolve


def host_of(plugin, rig, folder):
    own = plugin.hosts.resolve
    return own.host.ResolveHost(own.edit.TimelineRef.shown(rig.resolve), MarkerSettings(folder, {}))


@pytest.fixture
def layers(plugin, rig, project):
    return lambda: {each.name: each for each in host_of(plugin, rig, project).selection().layers}


@pytest.fixture
def bake(plugin, rig, project):
    def bake(layer, size=None):
        baking = plugin.bakes.bake(layer.baker, layer.name, layer.frames, project / "bakes", size)
        try:
            while next(baking):
                rig.project._pass_time()
        except StopIteration as end:
            folder = Path(end.value.path).parent
            return np.stack([read(path) for path in sorted(folder.iterdir())]), end.value

    return bake


@pytest.fixture
def place(plugin, rig, known, project):
    """Places the plate's own files as if they were a result."""

    def place(version="v001"):
        host = host_of(plugin, rig, project)
        selection = host.selection()
        comp = plugin.host.FileSequence(**known["plate"])
        frames = selection.plate.frames
        result = plugin.host.Result(version, str(project), frames, USED, comp, {}, "", [], [])
        host.place(result, selection)
        return result

    return place


def source(known, name, numbers=USED):
    return np.stack([read(Path(known[name]["folder"], f"{name}.{n}.exr")) for n in numbers])


def shown(rig, folder):
    return np.stack([read(Path(path)) for path in rig.shown(str(folder))])


def test_the_fake_has_only_names_that_resolve_has():
    real = published("fusionscript-stubs")
    modules = fake_resolve, fake_resolve_item, fake_resolve_pool, fake_resolve_timeline
    fakes = {
        each
        for module in modules
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Remote) and each is not Remote
    }
    real["Transition"] = real["TimelineItem"]
    unknown = {fake.__name__: public_names(fake) - real[fake.__name__] for fake in fakes}
    assert {name: names for name, names in unknown.items() if names} == STUB_GAPS
    assert real["RenderSettings"] >= fake_resolve._RENDER_KEYS


def test_every_translation_names_a_space_of_the_built_in_config():
    colours = Colours()
    assert [name for name in colour.SPACES if colours.find(name) != name] == []


def test_plain_footage_goes_by_path_from_its_exact_frame(layers, known):
    found = layers()
    assert [each.role for each in found.values()] == ["plate", "element", "element", "key"]
    plate = found["plate"].footage
    assert plate.path == f"{known['plate']['folder']}/plate.####.exr"
    assert (plate.start, plate.alpha, found["plate"].frames) == (1003, "none", range(86430, 86435))
    assert found["key"].frames == range(86431, 86432)


CHANGES = {
    "speed": lambda item: setattr(item, "_speed", 0.5),
    "keyframes": lambda item: setattr(item, "_pan_keys", {0: 0, 4: 8}),
    "fade": lambda item: setattr(item, "_fade_in", 3),
    "fade by a transition": lambda item: setattr(item, "_transition", (0, 3)),
    "crop": lambda item: item.SetProperty("CropLeft", 70.0),
    "opacity": lambda item: item.SetProperty("Opacity", 50.0),
    "flip": lambda item: item._media.SetClipProperty("H-FLIP", "On"),
    "rate": lambda item: item._media.SetClipProperty("FPS", "12"),
    "fusion": lambda item: setattr(item, "_fusion_gain", 0.5),
}


@pytest.mark.parametrize("change", CHANGES)
def test_what_the_files_do_not_show_is_baked_and_changes_the_cache_key(
    change, rig, layers, bake, known
):
    before = layers()["plain"]
    cache_key = before.baker.cache_key()
    assert before.footage
    CHANGES[change](rig.item("plain"))
    layer = layers()["plain"]
    assert layer.footage is None
    assert layer.baker.cache_key() != cache_key
    assert (layer.baker.cache_key() is None) == (change == "fusion")
    assert abs(bake(layer)[0] - source(known, "plain")).max() > 0.1


def test_a_compound_clip_is_baked_every_time(rig, layers):
    rig.item("plain")._is_compound = True
    layer = layers()["plain"]
    assert (layer.footage, layer.baker.cache_key()) == (None, None)
    assert layer.baker.colour_space == colour.LINEAR


def test_a_bake_is_alone_and_ungraded_and_spares_grades_that_are_shared(rig, layers, bake, known):
    item = rig.item("moved")
    item._grade, item._group = item._media._remote_grade, ColorGroup(rig.resolve, 3)
    item._grade.gain, rig.timeline._grade.gain = 2, 0.7
    rig.project.LoadRenderPreset("Audio Only")
    before = rig.snapshot()
    pixels, _ = bake(layers()["moved"])
    np.testing.assert_allclose(pixels, np.roll(source(known, "moved"), 32, axis=2), atol=1e-3)
    assert rig.snapshot() == before


def test_a_bake_has_the_pixels_of_a_plate_that_is_larger_than_the_timeline(
    rig, layers, bake, known
):
    rig.project._settings.update(timelineResolutionWidth="128", timelineResolutionHeight="128")
    stripes = np.ones((256, 256, 4))
    stripes[:, ::2] = 0
    write(Path(known["moved"]["folder"], "moved.1003.exr"), stripes)
    found = layers()
    assert found["plate"].footage
    np.testing.assert_array_equal(bake(found["moved"], (256, 256))[0][0, :, 32:], stripes[:, 32:])


@pytest.mark.parametrize(("scaling", "by_path"), [(0, True), (3, True), (1, False)])
def test_footage_of_another_size_goes_by_path_only_if_it_fills_the_frame(
    scaling, by_path, rig, layers
):
    rig.project._settings.update(timelineResolutionWidth="512", timelineResolutionHeight="512")
    rig.item("plain").SetProperty("Scaling", scaling)
    assert bool(layers()["plain"].footage) == by_path


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda rig: setattr(rig.project, "_render_error", "Disco pieno"), "failed: Disco pieno"),
        (lambda rig: rig.resolve._refuses.add("StartRendering"), "start baking moved"),
        (lambda rig: rig.resolve._refuses.add("ResetAllGrades"), "take the grade off"),
    ],
)
def test_a_bake_that_fails_leaves_all_as_it_was(fault, words, rig):
    before = rig.snapshot()
    fault(rig)
    assert words in composed(rig)
    assert rig.snapshot() == before


@pytest.mark.parametrize(
    ("name", "attribute", "value", "words"),
    [
        ("plate", "_transition", (2, 2), "plate plate has a transition"),
        ("plain", "_inspector", INSPECTOR | {"CompositeMode": 1}, "plain has a composite mode"),
        ("plain", "_grade", Grade(1, ("Magic Mask",)), "has Magic Mask"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(name, attribute, value, words, rig):
    setattr(rig.item(name), attribute, value)
    assert words in composed(rig)


def test_clips_and_tracks_that_are_off_take_no_part(rig, layers):
    rig.item("plain").SetClipEnabled(False)
    rig.timeline._tracks[3].is_on = False
    assert list(layers()) == ["plate", "moved"]


def test_without_a_selection_it_goes_by_named_tracks_and_the_playhead(rig, layers):
    rig.resolve._lacks.add("GetSelectedClips")
    assert "name their tracks" in composed(rig)
    rig.timeline._tracks[1].name = rig.timeline._tracks[2].name = "mvoc element"
    found = layers()
    assert {name: bool(each.footage) for name, each in found.items()} == {
        "plate": True,
        "plain": True,
        "moved": False,
    }
    rig.timeline._timecode = "01:00:00:00"
    assert "playhead" in composed(rig)


def test_the_playhead_is_found_in_drop_frame_timecode(rig):
    timeline = rig.timeline
    timeline._start, timeline._start_timecode = 107892, "01:00:00;00"
    timeline._timecode = "01:11:00;02"
    assert playhead(timeline, 29.97) == 107892 + 17982 + 1800


@pytest.mark.parametrize(
    ("settings", "tag", "value", "by_path", "baked"),
    [
        (MANAGED, "Input Color Space", "ACEScct", "ACEScct", "ACEScct"),
        (MANAGED | {"colorSpaceInput": "sRGB"}, "Input Color Space", "Project", "sRGB", "sRGB"),
        (MANAGED, "Input Color Space", "Linear", None, "ACEScg"),
        ({"colorScienceMode": "acescct"}, "IDT", "ACEScg", "ACEScg", "No Input Transform"),
    ],
)
def test_colour_is_translated_or_baked_into_the_space_that_is_stated(
    settings, tag, value, by_path, baked, rig, layers, bake, known
):
    rig.project._settings.update(settings)
    rig.item("plain")._media.SetClipProperty(tag, value)
    layer, colours = layers()["plain"], Colours()
    names = {"sRGB": colour.SRGB, "No Input Transform": colour.ACES}
    assert (layer.footage and layer.footage.colour_space) == names.get(by_path, by_path)
    pixels, footage = bake(layer)
    assert footage.colour_space == names.get(baked, baked)
    own = source(known, "plain")[0, 40:41, 60:61, :3]
    light = colours.convert(pixels[0, 40:41, 60:61, :3], footage.colour_space, "ACEScg")
    np.testing.assert_allclose(light, convert(own, by_path or value, "ACEScg"), rtol=0.01)


def test_a_matte_is_baked_without_colour_management(rig, layers, bake, known):
    rig.project._settings.update(colorScienceMode="acescct", colorAcesIDT="sRGB")
    rig.timeline._tracks[2].name = "mvoc matte"
    pixels, _ = bake(layers()["moved"])
    np.testing.assert_allclose(pixels, np.roll(source(known, "moved"), 32, axis=2), atol=1e-3)


def test_unmanaged_colour_is_left_to_the_files_unless_a_bake_lies_beside_them(rig, layers):
    assert layers()["plate"].footage.colour_space == colour.LINEAR
    rig.move_element(0)
    assert {each.footage.colour_space for each in layers().values()} == {None}


@pytest.mark.parametrize("plate_space", ["Linear", "ACEScg"])
def test_a_managed_result_looks_as_its_plate_does(plate_space, rig, tmp_path):
    """The first space is baked, and the second goes by path."""
    rig.project._settings.update(MANAGED)
    for item in rig.timeline._items():
        item._media.SetClipProperty("Input Color Space", plate_space)
    plate = rig.item("plate")
    plate._grade.gain, plate._group = 0.9, ColorGroup(rig.resolve, 0.8)
    # The key covers the frames between these.
    before = shown(rig, tmp_path / "before")[::3]
    rig.choose("method", "paste")
    assert "v001" in composed(rig)
    after = shown(rig, tmp_path / "after")[::3]
    np.testing.assert_allclose(after[:, :16], before[:, :16], atol=2e-3)
    # The elements now take the plate's grade.
    assert abs(after - before).max() > 0.1


@pytest.mark.parametrize("inclusive", [False, True])
@pytest.mark.parametrize("by_file_number", [False, True])
def test_the_result_lands_exactly_however_source_frames_are_counted(
    inclusive, by_file_number, rig, place
):
    rig.resolve._end_is_inclusive, rig.resolve._counts_by_file_number = inclusive, by_file_number
    place()
    (result,) = rig.results()
    assert (result._frames(), result._offset) == (rig.item("plate")._frames(), 0)


def test_the_result_takes_the_rate_of_a_timeline_that_differs_from_its_project(rig, place):
    rig.timeline._own_settings = dict(rig.project._settings)
    rig.project._settings["timelineFrameRate"] = 30.0
    place()
    assert rig.results()[0]._frames() == rig.item("plate")._frames()


@pytest.mark.parametrize(
    "call",
    ["ImportMedia", "AddTrack", "AppendToTimeline", "CopyGrades", "SetProperty", "SetClipEnabled"],
)
def test_a_result_that_cannot_be_placed_whole_is_rolled_back(call, plugin, rig, place):
    place()
    rig.set_mix(0.5)
    before = rig.snapshot()
    rig.resolve._refuses.add(call)
    with pytest.raises(plugin.host.ComposeError, match=r"Resolve would not .* The result is in"):
        place("v002")
    assert rig.snapshot() == before


def test_a_result_of_the_wrong_length_is_rolled_back(plugin, rig, place):
    rig.timeline._own_settings = dict(rig.project._settings)
    rig.project._settings["timelineFrameRate"] = 48.0
    rig.resolve._refuses.add("SetClipProperty")
    before = rig.snapshot()
    with pytest.raises(plugin.host.ComposeError, match=r"lies on frames .*, not 86430-86434"):
        place()
    assert rig.snapshot() == before


def test_a_colour_space_that_will_not_take_is_no_silent_loss(plugin, rig, place):
    rig.project._settings.update(MANAGED)
    rig.item("plate")._media.SetClipProperty("Input Color Space", "ACEScct")
    rig.resolve._refuses.add("SetClipProperty")
    with pytest.raises(plugin.host.ComposeError, match="input colour space ACEScct"):
        place()
    assert rig.results() == []


@pytest.mark.parametrize("inserts", [True, False])
def test_a_title_stays_on_top_or_the_artist_is_told(inserts, rig, known, place):
    rig.resolve._inserts_tracks = inserts
    title = rig.add(known["key"], 5, 86430, 5)
    title._media.SetClipProperty("Clip Name", "title")
    notices = place().notices
    assert (rig.timeline._items()[-1] is title) == inserts
    assert notices == ([] if inserts else ["The result covers title. Move its track down."])


def test_taking_a_result_off_brings_the_earlier_one_back(rig, place):
    place()
    rig.results()[0].SetProperty("CompositeMode", 1)
    before = rig.snapshot()
    place("v002")
    assert [(each._is_on, each._inspector["CompositeMode"]) for each in rig.results()] == [
        (False, 1),
        (True, 1),
    ]
    rig.undo()
    assert rig.snapshot() == before
    rig.undo()
    rig.undo()
    assert "no result lies here" in rig.message()


def test_taking_a_result_off_spares_what_the_artist_has_made_of_it(rig, known, place):
    place()
    own = rig.add(known["key"], 5, 86500, 5)
    elsewhere = rig.timeline.DuplicateTimeline("another cut")
    rig.project.SetCurrentTimeline(rig.timeline)
    rig.undo()
    assert (rig.results(), rig.timeline._tracks[4].items) == ([], [own])
    assert len(elsewhere._tracks[4].items) == 2


def test_the_result_goes_to_its_own_timeline_when_the_artist_has_moved_on(rig, project):
    rig.choose("method", "paste")
    rig.choose("folder", project / "elsewhere")
    rig.press("compose")
    wait(rig, until=lambda: "starting" in rig.message())
    other = rig.project._pool.CreateEmptyTimeline("another cut")
    assert str(project / "elsewhere/plate/v001") in wait(rig)
    assert (rig.versions(), other._items(), rig.project._shown) == (["v001"], [], other)


def test_settings_are_checked_and_pass_to_a_new_timeline(rig):
    rig.choose("steps", "many")
    assert rig.message() == "steps 'many' must be a whole number."
    rig.press("cancel")
    rig.finish()
    assert rig.timeline._markers == {}
    rig.choose("inject_plate", True)
    rig.choose("seed", 7)
    assert len(rig.timeline._markers) == 1
    rig.project._pool.CreateEmptyTimeline("another cut")
    rig.press("settings")
    widgets = rig.window.GetItems()
    assert (widgets["seed"].Text, widgets["inject_plate"].Checked) == ("7", True)


def test_the_free_edition_works_from_the_console_and_a_marker(rig, project):
    rig.resolve._studio = False
    before = rig.snapshot()
    rig.press("compose")
    wait(rig, until=lambda: re.search("baking.*%", rig.message()))
    rig.press("compose")
    assert "still at work" in rig.message()
    rig.press("cancel")
    assert "Cancelled" in wait(rig)
    assert rig.snapshot() == before
    rig.press("settings")
    (marker,) = rig.timeline._markers.values()
    marker["note"] += "\nmehtod = paste"
    assert "there is no setting 'mehtod'" in composed(rig)
    marker["note"] = marker["note"].replace("mehtod", "Method")
    assert "v001" in composed(rig)
    assert report(project / "mvoc/the_show/plate/v001")["method"] == "paste"
    assert not rig.resolve._dialog
