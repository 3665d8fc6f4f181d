"""Revising a nearly approved shot: new animation under the same look, and patching a range."""

import json
import shutil

import numpy as np
import pytest
from scipy.ndimage import center_of_mass
from support import STORED, Stage, assert_passes_rebuild, cli, read, read_pass, report, write

import mvoc
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.shot.look import Grade, Look, Lookbook, load_lookbook


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path, frames=3, size=(192, 128))


@pytest.fixture(params=["fit", "diffusion"])
def method(request, tiny_model):
    return {"model": tiny_model} if request.param == "diffusion" else {}


def test_a_key_on_an_older_pose_is_refused_and_the_old_look_serves(stage, render, method):
    approved = render(stage.shot(), "v1", **method)
    moved = stage.shot("--move", "60,0", name="moved")
    with pytest.raises(InputError, match=r"frame 1001 shows box0 in another pose.*--look"):
        render(moved, "v2", **method)
    out = render(moved, "v2", look=str(approved), **method)
    assert load_lookbook(out) == load_lookbook(approved)
    assert load_lookbook(out).keys[1001]["box0"].shadow.density[1] == pytest.approx(0.6, abs=0.1)
    change = read_pass(out, "comp", 1001) - read_pass(
        render(moved, "pasted", method="paste"), "comp", 1001
    )
    assert abs(change[:, 70:]).max() > 0.01
    if not method:
        before, after = (1 - read_pass(each, "shadow", 1003)[..., 1] for each in (approved, out))
        # The shadow goes along, and leans a little more, as the camera sees it from the side.
        moved_by = np.subtract(center_of_mass(after), center_of_mass(before))
        assert moved_by == pytest.approx((0, 63), abs=3)
        assert after.sum() == pytest.approx(before.sum(), rel=0.15)


@pytest.mark.parametrize("flattened", [False, True])
def test_a_slip_of_a_few_pixels_is_noticed(flattened, stage, render):
    for frame in stage.frames if flattened else ():
        write(stage.folder / f"plate/plate.{frame}.exr", stage.paste(frame))
    with pytest.raises(InputError, match="another pose"):
        render(stage.shot(keys={1001: stage.truth(1003)}))


def test_a_look_goes_to_its_namesake_or_else_by_order():
    looks = {name: Look(grade=Grade(gain=(n, n, n))) for n, name in enumerate(["a", "b", "c"])}
    book = Lookbook(working_space="x", keys={1: looks}).for_elements(["new", "a", "newer", "more"])
    gains = {name: look.grade.gain[0] for name, look in book.keys[1].items()}
    assert gains == {"new": 1, "a": 0, "newer": 2, "more": 2}


def test_a_folder_with_no_look_or_a_damaged_one(stage, render):
    shot = stage.shot()
    pasted = render(shot, "pasted", method="paste")
    with pytest.raises(InputError, match=r"holds no look\.json"):
        render(shot, look=str(pasted))
    (pasted / "look.json").write_text("{")
    with pytest.raises(InputError, match=r"look\.json: .*JSON"):
        render(shot, look=str(pasted))


def test_a_stored_format_1_look_opens_whole():
    path = STORED / "look_1.json"
    opened = load_lookbook(path).model_dump(mode="json", exclude_unset=True)
    assert opened == json.loads(path.read_bytes())


def test_a_patch_blends_inside_its_range_and_keeps_the_rest(tmp_path, render, method):
    stage = Stage(tmp_path, frames=9)
    old = render(stage.shot(), "old", **method)
    noted = stage.shot(keys={1005: stage.truth(1005, darkening=0.2)}, name="noted")
    flags = [x for name, value in method.items() for x in (f"--{name}", value)]
    cli("render", noted, "-o", tmp_path / "new", "--patch", old, "--frames", "1003-1007", *flags)
    new, whole = tmp_path / "new", render(noted, "whole", **method)
    for path in old.rglob("*.exr"):
        kept = (new / path.relative_to(old)).read_bytes() == path.read_bytes()
        assert kept or 1003 <= int(path.suffixes[0][1:]) <= 1007
    for frame, share in zip(range(1003, 1008), [1 / 3, 2 / 3, 1, 2 / 3, 1 / 3], strict=True):
        before, after = (read_pass(each, "shadow", frame) for each in (old, whole))
        np.testing.assert_allclose(
            read_pass(new, "shadow", frame), before + share * (after - before), atol=2e-3
        )
        assert_passes_rebuild(new, frame, stage.plate(frame))
    shutil.rmtree(old)
    assert report(new)["frames"] == [[1001, 1009]]
    assert (new / "review.mp4").is_file()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "needs --frames"),
        (["--frames", "1002", "--split"], r"split/box0/shadow.*missing"),
        (["--frames", "1002", "-o", "old"], "holds the version to patch"),
    ],
)
def test_what_cannot_be_patched(flags, message, stage, render, monkeypatch):
    shot = stage.shot("--method", "paste")
    render(shot, "old")
    monkeypatch.chdir(stage.folder)
    with pytest.raises(InputError, match=message):
        cli("render", shot, "-o", "new", "--patch", "old", *flags)


@pytest.fixture
def patch(tmp_path, engine):
    """Render `old` with a guessed look. Return a function that patches it on frames 1003-1005."""
    shot = Stage(tmp_path, frames=7).shot("--auto-key", keys={})
    mvoc.render(shot, tmp_path / "old", engine=engine)
    options = {"frames": "1003-1005", "adjust": {"grade.gain.green": 3}, "engine": engine}
    return lambda out, **more: (
        mvoc.render(shot, tmp_path / out, patch=tmp_path / "old", **options, **more).folder
    )


@pytest.mark.parametrize("has_record", [True, False])
def test_a_patch_knows_its_plate_by_the_picture(has_record, patch, tmp_path):
    if not has_record:
        (tmp_path / "old/.mvoc/plate.json").unlink()
    saved_again, replaced = (tmp_path / f"plate/plate.{frame}.exr" for frame in (1001, 1004))
    write(saved_again, read(saved_again), compression="rle")
    write(replaced, read(replaced) / 2)
    assert report(patch("new"))["frames"] == [[1001, 1007]]
    painted_out = read(saved_again)
    painted_out[5, 5] *= 1.05
    write(saved_again, painted_out)
    with pytest.raises(InputError, match=r"comp\.1001\.exr: was not made on this shot's plate"):
        patch("other")
    assert not (tmp_path / "other/comp").exists()


def test_a_patch_keeps_a_retouched_frame_and_refuses_a_damaged_one(patch, tmp_path):
    patch("before")
    frame = tmp_path / "old/comp/comp.1007.exr"
    retouched = write(frame, read(frame) / 2).read_bytes()
    with pytest.raises(InputError, match="a different render"):
        patch("before")
    assert (patch("new") / "comp" / frame.name).read_bytes() == retouched
    with pytest.raises(InputError, match="was retouched"):
        patch("png", format="png")
    frame.write_bytes(retouched[:-500])
    with pytest.raises(InputError, match=r"comp\.1007\.exr: is damaged"):
        patch("damaged")


def test_a_patched_version_can_be_had_in_another_format(patch, tmp_path):
    exr, png = patch("exr"), patch("png", format="png")
    shutil.rmtree(tmp_path / "old")
    png.rename(tmp_path / "old")
    again = patch("again")
    for frame in range(1001, 1008):
        comp = read_pass(exr, "comp", frame)
        np.testing.assert_allclose(
            read_pass(tmp_path / "old", "comp", frame), comp.clip(0, 1), atol=2e-3
        )
        if frame not in (1003, 1005):
            np.testing.assert_allclose(read_pass(again, "comp", frame), comp, atol=2e-3)
