"""Notes on a shot: shares and ranges of --adjust, and keys that are painted on the result."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Stage, cli, encode, read, read_pass, run, seeded, write

import mvoc
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.shot.controls import overrides_from_controls
from mvoc.bridge.shot.look import Look
from mvoc.bridge.shot.notes import Note, as_typed, notes_in
from mvoc.bridge.shot.settings import override, validated

SHOT = FrameRange(first=-20, last=60)
ranges = st.builds(FrameRange.starting, st.integers(-19, 30), st.integers(1, 30))


def darkening(out, frame):
    return float((1 - read_pass(out, "shadow", frame)).sum())


def test_a_ranged_share_eases_inside_its_frames_and_leaves_the_others_alone(tmp_path, render):
    stage = Stage(tmp_path, frames=12)
    plain = render(shot := stage.shot(), "plain")
    cli(
        "render",
        shot,
        "-o",
        noted := tmp_path / "noted",
        "--adjust",
        "shadow.density=50%@1003-1010",
    )
    for frame in (1001, 1002, 1011, 1012):
        files = (out / f"comp/comp.{frame}.exr" for out in (plain, noted))
        assert len({path.read_bytes() for path in files}) == 1
    shares = [darkening(noted, x) / darkening(plain, x) for x in range(1003, 1011)]
    assert shares == pytest.approx([0.87, 0.63, 0.5, 0.5, 0.5, 0.5, 0.63, 0.87], abs=0.07)
    assert (plain / "look.json").read_bytes() == (noted / "look.json").read_bytes()


@seeded
@given(ranges, st.integers(-20, 60))
def test_a_notes_weight_is_symmetric_full_in_the_middle_and_zero_outside(frames, frame):
    note = Note("shadow.density", "50%", frames)
    assert (note.weight(frame, SHOT) > 0) == (frame in frames)
    assert note.weight(frame, SHOT) == note.weight(frames.first + frames.last - frame, SHOT)
    assert note.weight((frames.first + frames.last) // 2, SHOT) == 1


@seeded
@given(ranges, st.sampled_from(["", "a@b.", "é 1."]), st.sampled_from(["12.5%", 0.25]))
def test_an_entry_survives_a_hosts_text_field(frames, owner, amount):
    adjust = {f"{owner}shadow.density@{frames}": amount, "shadow.density": 0.5}
    text = ", ".join(as_typed(*entry) for entry in adjust.items())
    assert validated(overrides_from_controls({"adjust": text})) == {"adjust": adjust}


def test_shares_apply_to_set_values_and_stay_within_bounds():
    stored = {
        "adjust": {"shadow.density": 0.8, "a.shadow.length@1-9": 4, "shadow.direction@1-9": 350}
    }
    flags = {"adjust": {"shadow.density": "200%@1-9", "shadow.length": "50%"}}
    look = Look().adjusted("a", {"shadow.density": 0.8})
    for note in notes_in(validated(override(stored, flags))["adjust"]):
        look = note.applied(look, "a", 0.5 if "direction" in note.target else 1)
    assert (look.shadow.density, look.shadow.length, look.shadow.direction) == ((1, 1, 1), 2, -5)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("shadow.density=half", "must be a number, or a share"),
        ("shadow.density=-5%", "a share from 0%"),
        ("shadow.density=nan%", "a share from 0%"),
        ("shadow.density=50%@later", "not a frame range"),
        ("shadow.density=50%@1004-1002", "run backwards"),
        ("shadow.density=50%@10-20", "is for 10-20, and the shot has frames 1001-1004"),
        ("shadow.density=3@1002", "must be at most 1"),
        ("shadow.dense=50%", "no such value"),
    ],
)
def test_a_bad_note_is_refused_with_its_cause(entry, message, tmp_path):
    with pytest.raises(mvoc.InputError, match=message):
        Stage(tmp_path).shot("--adjust", entry)


@pytest.mark.parametrize("name", ["fix.exr", "fix.png"])
def test_an_exported_result_changes_nothing_until_it_is_painted(name, tmp_path, render, engine):
    stage = Stage(tmp_path)
    out, path = render(shot := stage.shot("--adjust", "shadow.length=0.3")), tmp_path / name
    mvoc.export_key(shot, path, frame=1003, engine=engine)
    comp, before = read_pass(out, "comp", 1003), shot.read_bytes()
    np.testing.assert_allclose(read(path), comp if name == "fix.exr" else encode(comp), atol=1e-3)

    # A paint program saves the file again, with fewer bits.
    write(path, picture := read(path))
    assert "no paint on it" in run("key", shot, "--frame", 1003, "--add", path).stdout
    assert shot.read_bytes() == before

    picture[5:9, 70:74] = 0.1
    assert mvoc.add_key(shot, write(path, picture), frame=1003, engine=engine) == 1003
    cli("key", shot, "--frame", 1002, "--export", tmp_path / "bare.exr", "--paste")
    np.testing.assert_allclose(read(tmp_path / "bare.exr"), stage.paste(1002), atol=1e-3)


def test_a_fix_on_a_reused_look_takes_its_place(tmp_path, render, engine):
    stage, path = Stage(tmp_path), tmp_path / "fix.exr"
    shot = stage.shot("--look", render(stage.shot()), keys={}, name="reused")
    mvoc.export_key(shot, path, engine=engine)
    picture = read(path)
    assert (picture < 0.7 * stage.paste(1001)).any()
    picture[5:12, 70:80] = 0.05
    mvoc.add_key(shot, write(path, picture), engine=engine)
    assert read_pass(render(shot, "fixed"), "comp", 1003)[8, 75].max() < 0.1
