"""`mvoc new` and `mvoc inspect`: finding footage and lining it up."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import opentimelineio as otio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Stage, cli, run, seeded, write, write_movie

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.media.lineup.numbering import alignment
from mvoc.bridge.shot.footage import find_footage, frame_in_name, parse_pattern, sequence_of

GREY, RGBA = np.full((16, 16, 3), 0.5), np.full((16, 16, 4), 0.5)


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frames(tmp_path):
    def make(pattern, numbers, pixels=RGBA):
        for number in numbers:
            write(tmp_path / pattern.format(number), pixels)

    return make


@pytest.fixture
def lined_up(capsys):
    """Give a function that runs `mvoc new`, and returns the shot's and the layers' frames."""

    def new(*args):
        cli("new", "s.otio", "--force", *args)
        capsys.readouterr()
        cli("inspect", "s.otio", "--json")
        (shot,) = json.loads(capsys.readouterr().out)["shots"]
        return shot["frames"], {(x["role"], x["name"]): x["source_frames"] for x in shot["layers"]}

    return new


@pytest.mark.parametrize(
    "spelling", ["p", "p/", "p/a v2.####.exr", "p/a v2.%04d.exr", "p/a v2.[1001-1003].exr"]
)
def test_every_spelling_of_a_sequence(spelling, frames, lined_up, tmp_path):
    frames("p/a v2.{}.exr", range(1001, 1004))
    for stray in ("Thumbs.db", ".DS_Store", "._a v2.1001.exr"):
        (tmp_path / "p" / stray).write_text("x")
    assert lined_up("--plate", spelling, "--element", "p")[0] == [1001, 1003]


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("p/p.{:04d}.exr", range(-1, 2)),
        ("p/p-{:04d}.EXR", range(9999, 10002)),
        ("p/{}.png", range(8, 12)),
    ],
)
def test_file_numbers_are_the_shots_frames(pattern, numbers, frames, lined_up):
    frames(pattern, numbers)
    assert lined_up("--plate", "p", "--element", "p")[0] == [numbers[0], numbers[-1]]


def test_sequences_line_up_by_number_unless_they_never_meet(frames, lined_up, tmp_path):
    frames("p/p.{}.exr", range(1001, 1007))
    frames("late/x.{}.exr", range(1004, 1020))
    frames("zero/{:05d}.png", range(9))
    write_movie(tmp_path / "walk.mp4", [GREY] * 8)
    args = "--plate p --element late --element walk.mp4 --matte zero --frames 1002-1005"
    span, layers = lined_up(*args.split())
    assert span == [1002, 1005]
    assert layers["element", "late"] == [1004, 1005]
    assert layers["element", "walk"] == layers["matte", "walk"] == [1, 4]


def test_elements_cut_from_the_plate_take_their_mattes_names(frames, lined_up, tmp_path):
    write_movie(tmp_path / "flat.mp4", [GREY] * 3)
    frames("cat/{}.png", range(3), GREY)
    span, layers = lined_up(
        *["--plate", "flat.mp4", *["--element", "flat.mp4", "--matte", "cat"] * 2]
    )
    assert span == [1001, 1003]
    assert [name for role, name in layers if role == "element"] == ["cat", "cat_2"]


def test_a_trimmed_movie_keeps_the_frame_numbers_that_were_typed(lined_up, tmp_path):
    write_movie(tmp_path / "p.mp4", [GREY] * 8)
    write(tmp_path / "logo/logo_v002.png", RGBA)
    args = "--plate p.mp4 --element logo --frames 1005-1008 --key p.mp4 --key-frame 1006"
    span, layers = lined_up(*args.split())
    assert (span, layers["plate", "plate"], layers["key", "1006"]) == ([1005, 1008], [4, 7], [5, 5])
    assert layers["element", "logo"] == [0, 0]


def test_paths_follow_links_as_the_shell_does(frames, tmp_path, capsys):
    frames("real/p/p.{}.exr", (1, 2))
    (tmp_path / "link").symlink_to(tmp_path / "real/p")
    cli("new", "real/s.otio", "--plate", "link/../p", "--element", "link")
    (tmp_path / "latest.otio").symlink_to("real/s.otio")
    cli("inspect", "latest.otio")
    assert "missing" not in capsys.readouterr().out


def test_a_still_plate_lasts_as_long_as_the_element(frames, lined_up, tmp_path):
    write(tmp_path / "photo.jpg", GREY)
    frames("e/e.{}.exr", range(10, 14))
    assert lined_up("--plate", "photo.jpg", "--element", "e")[0] == [10, 13]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--plate nowhere --element gone.mov", "2 problems.*nowhere.*gone.mov"),
        ("--plate two --element p", "several clips.*a.####.exr, b.####.exr"),
        ("--plate holes --element p", "frames 2, 4-5 missing"),
        ("--plate p --element grey.png", "grey.png: has no alpha.*--matte"),
        ("--plate p --element p --matte short", "shorter.*frame 1003 bare"),
        ("--plate p --matte p --element p", "--matte p: put it after an --element"),
        ("--plate p --element p --key wide.png", "40x16, which is not the shape"),
        ("--plate p --element p --key grey.png --key-frame 7", "shot has frames 1001-1003"),
        ("--plate p --element p --key grey.png --key grey.png", "two keys lie on frame 1001"),
        ("--plate p --element p --key p/p.1002.exr", "--key-frame 1002 or --key-frame 1001"),
        ("--plate p --element p --move 5", "like 40,-12"),
        ("--plate p --element p --scale nan", "finite"),
        ("--plate p --element p --model mini --strength cat=1", "choose one of plate, p"),
        ("--plate p --element p --frames 1-2000000000", "limit of 100,000 frames"),
        ("--plate p --element p --matte=", "path is empty"),
        ("--plate p/p.####.psd --element p", "does not read this format"),
        ("--plate empty.exr --element p", "empty.exr: is damaged"),
        ("--plate empty.mp4 --element p", "empty.mp4: is damaged"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(args, message, frames, tmp_path):
    frames("p/p.{}.exr", range(1001, 1004))
    frames("short/m.{}.png", range(1001, 1003))
    frames("holes/h.{}.exr", (1, 3, 6))
    frames("two/a.{}.exr", (1, 2))
    frames("two/b.{}.exr", (1, 2))
    write(tmp_path / "grey.png", GREY)
    write(tmp_path / "wide.png", np.zeros((16, 40, 3)))
    (tmp_path / "empty.exr").touch()
    (tmp_path / "empty.mp4").touch()
    with pytest.raises(InputError, match=f"(?s){message}"):
        cli("new", "s.otio", *args.split())
    assert not (tmp_path / "s.otio").exists()


def test_an_existing_shot_is_not_replaced_unasked(tmp_path):
    stage = Stage(tmp_path)
    saved = stage.shot().read_bytes()
    with pytest.raises(InputError, match="--force"):
        stage.shot("--method", "paste")
    assert (tmp_path / "shot.otio").read_bytes() == saved


def test_inspect_explains_a_shot_and_needs_no_media(tmp_path):
    shot = Stage(tmp_path).shot("--move", "1001:0,0", "--move", "1004:-9,2", "--steps", "7")
    timeline = otio.adapters.read_from_file(str(shot))
    assert timeline.metadata["mvoc"]["settings"]["steps"] == 7
    text = run("inspect", shot).stdout
    assert "frames 1001-1004 at 24 fps" in text
    assert "96x64 half" in text
    assert "x animated on frames 1001, 1004" in text
    shutil.rmtree(tmp_path / "plate")
    assert "frames 1001-1004 missing" in run("inspect", shot).stdout
    assert json.loads(run("inspect", shot, "--json").stdout)["shots"][0]["layers"][0] == {
        "name": "plate",
        "role": "plate",
        "path": str(tmp_path / "plate/plate.####.exr"),
        "source_frames": [1001, 1004],
    }


@pytest.mark.parametrize(
    ("flags", "problem"),
    [([], "fit needs a key"), (["--look", "nowhere"], "holds no look.json")],
)
def test_inspect_lists_what_would_stop_a_render(flags, problem, tmp_path, capsys):
    shot = Stage(tmp_path).shot(*flags, keys={})
    cli("inspect", shot)
    assert problem in capsys.readouterr().out.partition("Cannot be rendered yet:")[2]


@pytest.mark.parametrize("token", [None, "####", "%04d", "[0009-0011]"])
@pytest.mark.parametrize("name", ["Comfy_{}_.png", "sh010.{}.v002.exr", "take#2 {}_1920x1080.png"])
def test_a_frame_number_may_be_anywhere_in_the_name(name, token, frames, lined_up, tmp_path):
    frames(f"p/{name.format('{:04d}')}", range(9, 12))
    spelling = f"p/{name.format(token)}" if token else "p"
    assert lined_up("--plate", spelling, "--element", "p")[0] == [9, 11]
    reference = otio.adapters.read_from_file("s.otio").tracks[0][0].media_reference
    assert reference.target_url_for_image_number(1) == f"./p/{name.format('0010')}"


affixes = st.lists(
    st.sampled_from(["sh010", "v003", "4k", "1920x1080", "a", "é", "0040"]), max_size=3
)


@seeded
@given(affixes, affixes, st.sampled_from("._"), st.integers(-3, 1100), st.integers(1, 6))
def test_the_frame_number_is_the_field_that_varies(
    tmp_path_factory, before, after, mark, first, padding
):
    folder, numbers = tmp_path_factory.mktemp("names"), range(first, first + 3)
    names = [f"{mark.join(['p', *before, f'{n:0{padding}d}', *after])}.exr" for n in numbers]
    for name in names:
        (folder / name).touch()
    sequence, found = find_footage(folder)
    assert found.numbers == numbers
    assert [sequence.file(number).name for number in numbers] == names
    assert find_footage(sequence.path) == (sequence, found)
    assert parse_pattern(sequence.path).footage == sequence
    if padding > 2:
        assert sequence_of(folder / names[0]) == (sequence, first)


@pytest.mark.parametrize(
    ("names", "choices"),
    [
        ("a.1001_v1 a.1002_v1 a.1001_v2 a.1002_v2", "a.####_v1.exr, a.####_v2.exr"),
        ("a.1001_v1 a.1002_v1 a.1003_v2", "a.####_v1.exr, a.1003_v2.exr"),
        ("a.1001_v1 a.1001_v2", "a.1001_v1.exr, a.1001_v2.exr"),
        ("logo_v001 logo_v002", "logo_v001.exr, logo_v002.exr"),
        ("a_001_5521 a_002_7310", "a_001_5521.exr, a_002_7310.exr"),
    ],
)
def test_versions_are_not_frames(names, choices, tmp_path):
    for name in names.split():
        (tmp_path / f"{name}.exr").touch()
    with pytest.raises(InputError, match=f"Name one of: {choices}"):
        find_footage(tmp_path)


@pytest.mark.parametrize(
    ("name", "frame"),
    [("k.1020.png", 1020), ("k.1020_v002.png", 1020), ("sh0010_k.png", None), ("k_v002.png", None)],
)
def test_a_key_is_named_after_a_frame_and_not_a_shot_or_version(name, frame):
    assert frame_in_name(Path(name)) == frame


@pytest.mark.parametrize(
    ("layer", "base", "is_movie", "wanted"),
    [
        ("0-1009", "1001-2010", True, "from the start"),
        ("1-1200", "1001-1100", True, "from the start"),
        ("993-1108", "1001-1100", True, "by number"),
        ("500-1600", "1001-2010", True, "unclear"),
        ("1-1010", "1001-2010", False, "from the start"),
        ("1001-2010", "0-1009", False, "from the start"),
        ("0-99", "1-100", False, "from the start"),
        ("1-1200", "1001-1100", False, "unclear"),
        ("1001-1100", "1-2000", False, "unclear"),
        ("1-24", "24-60", False, "unclear"),
        ("910-1009", "1001-1100", False, "unclear"),
        ("0-100", "1-100", False, "by number"),
        ("1-200", "50-149", False, "by number"),
        ("200-300", "1-1000", False, "by number"),
        ("1090-1150", "1001-1100", False, "by number"),
    ],
)
def test_numbers_that_meet_by_chance_decide_nothing(layer, base, is_movie, wanted):
    assert alignment(FrameRange.parse(layer), FrameRange.parse(base), is_movie) == wanted


@pytest.mark.parametrize("layer", ["--element", "--element e.exr --matte", "--element p --holdout"])
def test_an_unclear_line_up_names_the_offsets_that_settle_it(layer, frames, lined_up, tmp_path):
    frames("p/p.{}.exr", range(4, 8))
    frames("x/x.{}.exr", range(1, 5))
    write(tmp_path / "e.exr", RGBA)
    args = f"--plate p --frames 4 {layer} x".split()
    with pytest.raises(InputError, match=r"x: is numbered 1-4.*--offset 0.*--offset 3"):
        lined_up(*args)
    for offset, shown in ((0, 4), (3, 1)):
        assert list(lined_up(*args, "--offset", offset)[1].values())[-1] == [shown, shown]


@pytest.mark.parametrize(
    ("element", "matte", "paired"),
    [(range(999, 1006), range(7), [2, 4]), (range(1, 4), range(6), [1, 3])],
)
def test_a_matte_follows_its_element(element, matte, paired, frames, lined_up):
    for name, numbers in (("p", range(1001, 1004)), ("e", element), ("m", matte)):
        frames(f"{name}/{{}}.exr", numbers)
    assert lined_up("--plate", "p", "--element", "e", "--matte", "m")[1]["matte", "e"] == paired


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep all names as Unicode")
@pytest.mark.parametrize(
    "command",
    [
        "new n.otio --plate café --element p",
        "new n.otio --plate p --element p --matte named",
        "new n.otio --plate p --element p --key café/p.1.exr",
        "new café.otio --plate p --element p",
        "key s.otio --add café/p.1.exr",
        "key s.otio --export café/k.exr",
        "render s.otio -o café/out",
        "render s.otio -o out --map {}/p=café",
        "render café/s.otio -o out",
        "matte café -o out --box 1,1,9,9",
        "score café",
    ],
)
def test_a_name_that_is_not_utf8_is_refused(command, frames, tmp_path):
    latin = os.fsdecode(b"caf\xe9")
    frames("p/p.{}.exr", (1, 2))
    cli("new", "s.otio", "--plate", "p", "--element", "p", "--method", "paste")
    shutil.copy("s.otio", shutil.copytree("p", latin))
    Path("named").mkdir()
    shutil.copy("p/p.1.exr", f"named/{latin}.0001.exr")
    with pytest.raises(InputError, match=r"caf\\xe9.*not UTF-8. Rename"):
        cli(*command.replace("café", latin).format(tmp_path).split())
