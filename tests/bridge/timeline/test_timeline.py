"""Reading timelines from editors and earlier releases, and writing the result timeline."""

import shutil
from pathlib import Path

import numpy as np
import opentimelineio as otio
import pytest
from editing import TIMECODE, clip, span, transition
from opentimelineio.opentime import RationalTime
from support import STORED, Stage, read_pass

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.timeline.read import read_timeline


@pytest.fixture
def edit(tmp_path):
    """Build a timeline: a cutaway, a trimmed plate ten frames in, a late element and a title."""
    stage = Stage(tmp_path / "a b%20", frames=6)
    tracks = [
        otio.schema.Track("V1", [clip(stage, "box0", 0, 2)]),
        otio.schema.Track(
            "V2", [otio.schema.Gap(source_range=span(0, 10)), clip(stage, "plate", 2, 4)]
        ),
        otio.schema.Track(
            "MVOC Element 1", [otio.schema.Gap(source_range=span(0, 11)), clip(stage, "box0", 3, 3)]
        ),
        otio.schema.Track("Titles", [otio.schema.Clip("title", source_range=span(0, 15))]),
    ]
    timeline = otio.schema.Timeline(
        "reel", tracks, RationalTime(TIMECODE, 24), {"studio": {"a": 1}}
    )

    def save():
        otio.adapters.write_to_file(timeline, str(tmp_path / "reel.otio"))
        return tmp_path / "reel.otio"

    return stage, timeline, save


def test_an_editors_timeline_comes_back_whole_with_results_on_the_right_frames(edit, render):
    stage, timeline, save = edit
    out = render(save(), method="paste")
    np.testing.assert_array_equal(read_pass(out, "comp", 1003), stage.plate(1003))
    np.testing.assert_allclose(read_pass(out, "comp", 1004), stage.paste(1004), rtol=1e-3)
    returned = otio.adapters.read_from_file(str(out / "shot.otio"))
    # The title stays on top.
    results = list(returned.tracks)[3:-1]
    assert [track.enabled for track in results] == [False] * 4 + [True]
    for track in results:
        (result,) = track.find_clips()
        assert result.range_in_parent() == span(10, 4)
        assert Path(result.media_reference.target_url_for_image_number(0)).match("*.1003.exr")
        assert Path(result.media_reference.target_url_for_image_number(3)).is_file()
    del returned.tracks[3:-1]
    assert returned.is_equivalent_to(timeline)


def test_results_are_never_inputs(tmp_path, render):
    shot = Stage(tmp_path).shot()
    returned = render(shot, method="paste") / "shot.otio"
    assert read_timeline(returned).cuts == read_timeline(shot).cuts
    with pytest.raises(InputError, match="holds the input timeline"):
        render(returned, returned.parent, method="paste")


def test_a_track_trimmed_at_its_tail_ends_there(edit):
    _, timeline, save = edit
    timeline.tracks[2].source_range = span(0, 13)
    shot = read_timeline(save()).cut(None).shot
    assert shot.elements[0].clip.frames == FrameRange(first=1004, last=1005)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.tracks[2][1].effects.append(otio.schema.Effect("", "Blur")), "box0.*Blur"),
        (lambda t: t.tracks[2].insert(1, transition(0, 2, "Wipe")), "box0.*Wipe"),
        (lambda t: setattr(t.tracks[3], "name", "mvoc holdout"), "linked to no file"),
        (lambda t: t.tracks[1].append(t.tracks[1][1].clone()), "2 shots"),
        (lambda t: t.metadata.update({"mvoc": {"format": 2}}), "format 2.*Upgrade"),
        (lambda t: t.metadata.update({"mvoc": {"settings": {"stepz": 2}}}), "stepz"),
        (lambda t: t.tracks.clear(), "no plate"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(change, message, edit, render):
    _, timeline, save = edit
    change(timeline)
    with pytest.raises(InputError, match=message):
        render(save(), method="paste")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        "[1]",
        "null",
        '{"OTIO_SCHEMA": "Timeline.9"}',
        '{"OTIO_SCHEMA": "Timeline.1"}',
        "[" * 99_999,
    ],
    ids=lambda text: text[:30],
)
def test_a_file_that_is_no_timeline(text, tmp_path, render):
    (tmp_path / "bad.otio").write_text(text)
    with pytest.raises(InputError, match=r"bad\.otio: "):
        render(tmp_path / "bad.otio")


def test_a_shot_folder_can_be_moved_and_saved_by_notepad(tmp_path, render):
    Stage(tmp_path / "here").shot()
    shot = (
        Path(shutil.move(tmp_path / "here", tmp_path / "shot é 合成 50% [v2] $x;'")) / "shot.otio"
    )
    shot.write_text(shot.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert len(list((render(shot, method="paste") / "comp").iterdir())) == 4


def test_a_stored_format_1_shot_opens_whole():
    path = STORED / "format_1.otio"
    shot = read_timeline(path).cut(None).shot
    (element,) = shot.elements
    assert shot.frames == FrameRange(first=1002, last=1004)
    assert shot.plate.footage.file(1002) == path.parent / "plate" / "plate.1002.exr"
    assert (element.clip.source_frame(1003), element.matte.source_frame(1003)) == (2, 2)
    assert element.placement.at(1003) == (5, -2, 0.5, 0)
    assert shot.key_frames == [1003]
    assert shot.settings["strength"] == {"walk": 0.75}
