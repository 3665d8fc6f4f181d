"""Exporting a finished render, and comparing two."""

import shutil

import av
import numpy as np
import OpenImageIO as oiio
import pytest
from support import Stage, cli, read, read_pass, run, write

import mvoc


@pytest.fixture
def stage(tmp_path):
    stage = Stage(tmp_path / "show")
    for index, frame in enumerate(stage.frames):
        path = stage.folder / f"plate/plate.{frame}.exr"
        write(path, stage.plate(frame))
        image = oiio.ImageBuf(str(path))
        image.read(force=True)
        image.specmod().attribute("smpte:TimeCode", oiio.TypeTimeCode, (0x01000000 + index, 0))
        image.specmod().attribute("lens", "35 mm")
        assert image.write(str(path))
    return stage


def tags(path):
    return {each.name: each.value for each in oiio.ImageBuf(str(path)).spec().extra_attribs}


@pytest.mark.parametrize("kind", ["exr", "dpx", "png"])
def test_an_export_is_what_a_render_in_that_format_gives(kind, stage, render, engine):
    out, direct = render(shot := stage.shot()), render(shot, "direct", format=kind)
    shutil.rmtree(stage.folder / "box0")
    files = mvoc.export(out, stage.folder / "final v1", format=kind, engine=engine)
    ours, wanted = files.file(1003), direct / f"comp/comp.1003.{kind}"
    assert sorted(x.name for x in files.folder.iterdir())[0] == f"final v1.1001.{kind}"
    np.testing.assert_allclose(read(ours), read(wanted), atol=1e-3)
    untouched = read_pass(out, "effect", 1003)[..., 0] == 0
    np.testing.assert_array_equal(read(ours)[untouched], read(wanted)[untouched])
    assert tags(ours).keys() == tags(wanted).keys()
    assert tags(ours).get("smpte:TimeCode") == tags(wanted).get("smpte:TimeCode")


def test_a_patched_version_becomes_a_movie_with_the_plates_timecode(stage, render, engine):
    old, new = render(shot := stage.shot()), stage.folder / "v2"
    mvoc.render(shot, new, frames=1003, patch=old, adjust={"grade.gain": 0}, engine=engine)
    run("export", new, "-o", movie := stage.folder / "a.mov", "--frames", "1002-1004", check=True)
    with av.open(str(movie)) as file:
        assert file.streams.video[0].metadata["timecode"] == "01:00:00:01"
        frames = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
    spots = (
        (x, stage.box("box0", frame)) for x, frame in zip(frames, (1002, 1003, 1004), strict=True)
    )
    assert [x[box[3] - 3, box[0] + 4].max() < 40 for x, box in spots] == [False, True, False]


def test_an_export_reads_the_plate_as_the_render_did_and_follows_a_move(stage, render, tmp_path):
    options = mvoc.TimelineOptions(read_options={"plate": {"colour_space": "ACEScg"}})
    out = render(stage.shot("--method", "paste"), options=options)
    comp = read_pass(out, "comp", 1002)
    shutil.rmtree(out / "comp")
    moved = stage.folder.rename(tmp_path / "moved")
    cli("export", moved / "out", "-o", tmp_path / "d", "--map", f"{stage.folder}={moved}")
    np.testing.assert_allclose(read(tmp_path / "d/d.1002.exr"), comp, atol=1e-3)


def test_a_folder_of_format_1_is_exported_from_its_timeline(stage, render, engine):
    out = render(stage.shot("--method", "paste"))
    (out / ".mvoc/plate.json").unlink()
    shutil.rmtree(out / ".mvoc/written")
    files = mvoc.export(out, stage.folder / "d", engine=engine)
    np.testing.assert_allclose(read(files.file(1004)), stage.paste(1004), atol=1e-3)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ("plate/plate.1003.exr", "not made on this plate"),
        ("out/comp/comp.1003.exr", "was retouched"),
    ],
)
def test_a_changed_plate_or_a_retouched_comp_stops_an_export(
    changed, message, stage, render, engine
):
    out = render(stage.shot("--method", "paste"))
    write(stage.folder / changed, read(stage.folder / changed) * 0.5)
    with pytest.raises(mvoc.InputError, match=message):
        mvoc.export(out, stage.folder / "d", engine=engine)
    assert not any((stage.folder / "d").glob("*"))


def test_an_export_replaces_nothing_and_invents_no_frame(stage, render):
    out = render(stage.shot("--method", "paste"), frames=mvoc.FrameRange(first=1001, last=1002))
    for to, more, message in [
        (stage.folder / "plate", {}, "is in use"),
        (
            write(stage.folder / "x.png", stage.paste(1001)).rename(stage.folder / "x.mov"),
            {},
            "in use",
        ),
        (stage.folder / "y.mov", {"format": "exr"}, "names a movie"),
        (stage.folder / "d", {"frames": "1002-1003"}, "has only frames 1001-1002"),
        (stage.folder / "d", {"format": "gif"}, "--format gif"),
    ]:
        with pytest.raises(mvoc.InputError, match=message):
            mvoc.export(out, to, **more)


def test_two_versions_list_what_differs_and_draw_it(stage, render, engine):
    first = render(stage.shot(), "v1")
    assert mvoc.compare(first, first) == []
    keys = {1001: stage.truth(1001, darkening=0.3), 1004: stage.truth(1004)}
    second = render(stage.shot("--choke", 0.5, "--force", keys=keys), "v2", carry=0.5)
    listed = run("compare", first, second, "-o", stage.folder / "diff").stdout.splitlines()
    assert listed[:-1] == [
        "carry: 1 → 0.5",
        "key 1001: show/shot_key_1001.exr → show/shot_key_1001.exr, changed",
        "key 1004: none → show/shot_key_1004.exr",
        "box0 choke: none → 0.5",
    ]
    drawn, (left, _, _, foot) = read(stage.folder / "diff/diff.1001.jpg"), stage.box("box0", 1001)
    assert drawn[foot + 2, left + 2].min() > 0.15 > 10 * drawn[-4:, -8:].max()
    mvoc.compare(first, second, stage.folder / "wipe", show="wipe", frames=1002, engine=engine)
    assert [path.name for path in (stage.folder / "wipe").iterdir()] == ["wipe.1002.jpg"]
