"""The `diffusion` method through the engine, on a model with random weights."""

import numpy as np
import pytest
from support import (
    Stage,
    assert_passes_rebuild,
    encode,
    exhaustive,
    read,
    read_pass,
    report,
    run,
    write,
)

from mvoc.bridge.base.frames import FrameRange

KEY_DEPTHS = {"float": "key.exr", "half": "key.exr", "uint16": "key.png", "uint8": "key.png"}


def change(out, stage, frame):
    return np.abs(read_pass(out, "comp", frame) - stage.paste(frame)).max(axis=2)


def window_facts(out):
    return [facts for name, facts in report(out)["analysis"].items() if name.startswith("window")]


@pytest.mark.parametrize(
    ("elements", "sources"), [(1, "comp"), (2, "layers"), *exhaustive((4, "comp"), (4, "layers"))]
)
def test_any_number_of_elements_goes_through_the_engine(
    elements, sources, tmp_path, render, tiny_model
):
    stage = Stage(tmp_path, frames=2, elements=elements)
    flags = {"steps": 2, "window": 2, "resolution": 96, "sources": sources}
    out = render(stage.shot(), model=tiny_model, **flags)
    assert_passes_rebuild(out, 1002, stage.plate(1002))
    assert change(out, stage, 1002).max() > 2e-3
    assert (report(out)["method"], report(out)["elements"]) == ("diffusion", stage.names)


def test_all_ones_costs_no_extra_pass(tmp_path, render, tiny_model):
    shot = Stage(tmp_path, elements=2).shot(
        "--model", tiny_model, "--sampler", "plain", "--guidance", "2"
    )

    def sampling_passes(name, **strength):
        out = render(shot, name, strength=strength)
        return report(out)["model_passes"] - window_facts(out)[0]["inversion_passes"]

    # In each of two steps: one source, then a conditional and an unconditional pass for each term.
    assert (
        sampling_passes("default")
        == sampling_passes("ones", plate=1, box0=1, box1=1)
        == 2 * (1 + 2)
    )
    assert sampling_passes("half", box1=0.5) == 2 * (1 + 2 * 2)


@pytest.mark.parametrize(
    ("length", "size", "depth", "finish", "flags"),
    [
        (1, (67, 45), "float", "light", {}),
        (1, (45, 67), "uint8", "frame", {"feature_ratio": 0.5, "noise_ratio": 0.3}),
        (2, (67, 45), "half", "pixels", {"sources": "layers", "inversion_steps": 2}),
        (2, (131, 75), "uint16", "frame", {"strength": {"box0": 0.5}, "prompt": "a box"}),
        (17, (67, 45), "uint8", "light", {"guidance": 3}),
        *exhaustive(
            (17, (67, 45), "half", "frame", {"inversion_steps": 2}),
            (40, (67, 45), "uint8", "pixels", {"window": 16}),
        ),
    ],
)
def test_an_unedited_key_changes_nothing(
    length, size, depth, finish, flags, tmp_path, render, tiny_model
):
    stage = Stage(tmp_path, frames=length, size=size)
    frame, path = stage.frames[length // 3], tmp_path / KEY_DEPTHS[depth]
    paste = stage.paste(frame)
    write(path, paste if path.suffix == ".exr" else encode(paste), depth)
    out = render(stage.shot(keys={frame: path}), model=tiny_model, finish=finish, **flags)
    assert max(change(out, stage, each).max() for each in stage.frames) < 2e-3
    assert report(out)["model_passes"] >= sum(x["inversion_passes"] + 3 for x in window_facts(out))


def with_splash(stage, frame):
    """Return the true frame with a bright patch beside the element, which `fit` cannot draw."""
    key, (left, _, _, foot) = stage.truth(frame).copy(), stage.box("box0", frame)
    key[foot - 4 : foot + 4, left - 7 : left - 1] *= [1.5, 2.5, 2.5]
    return key


def test_what_fit_misses_reaches_every_frame_and_stays_near_the_element(
    tmp_path, render, tiny_model
):
    stage = Stage(tmp_path, frames=11, size=(262, 150))
    shot = stage.shot("--carry", "0", keys={1009: with_splash(stage, 1009)})
    out, fitted = render(shot, model=tiny_model), render(shot, "fit")
    for frame in stage.frames:
        assert_passes_rebuild(out, frame, stage.plate(frame))
        added = abs(read_pass(out, "comp", frame) - read_pass(fitted, "comp", frame)).max(axis=2)
        assert added.max() > 1e-3
        assert not added[:, -40:].any()


def test_the_model_sees_only_a_crop_around_the_elements(tmp_path, render, tiny_model):
    out = render(Stage(tmp_path, frames=2, size=(262, 150)).shot(), model=tiny_model, carry=0)
    left, top, right, bottom = report(out)["analysis"]["framing"]["crop"]
    assert (right - left) * (bottom - top) < 0.75 * 262 * 150


def test_a_look_alone_is_drawn_by_fit_and_runs_no_model(tmp_path, render, tiny_model):
    stage = Stage(tmp_path, frames=2)
    look = str(render(shot := stage.shot(), "first"))
    fitted, out = (
        render(shot, x, look=look, **y) for x, y in [("fit", {}), ("out", {"model": tiny_model})]
    )
    np.testing.assert_array_equal(*(read_pass(x, "comp", 1002) for x in (fitted, out)))
    assert report(out)["model_passes"] == 0
    assert any("the model did not run" in each for each in report(out)["notices"])


def test_only_finish_frame_keeps_a_change_to_the_sky(tmp_path, render, tiny_model):
    stage = Stage(tmp_path)
    shot = stage.shot("--model", tiny_model, keys={1001: stage.truth(1001) * [1.5, 1, 0.5]})
    light, whole = render(shot, "light"), render(shot, "frame", finish="frame")
    assert not read_pass(light, "effect", 1003)[:, 60:].any()
    assert change(whole, stage, 1003)[:, 60:].max() > 2e-3
    assert_passes_rebuild(whole, 1003, stage.plate(1003))


def test_change_edits_by_text_where_prompt_does_not(tmp_path, render, tiny_model):
    stage = Stage(tmp_path, frames=2)
    shot = stage.shot("--model", tiny_model, "--prompt", "a box", keys={1001: stage.paste(1001)})
    assert change(render(shot, "described"), stage, 1002).max() < 5e-4
    edited = render(shot, "changed", change="on fire")
    assert change(edited, stage, 1002).max() > 2e-3
    keyless = render(
        stage.shot(keys={}, name="bare"),
        "keyless",
        model=tiny_model,
        change="on fire",
        finish="frame",
    )
    assert change(keyless, stage, 1002)[:, 70:].max() > 2e-3


def test_the_paper_preset_keeps_the_raw_picture_and_still_rebuilds(tmp_path, render, tiny_model):
    stage = Stage(tmp_path, frames=3)
    out = render(stage.shot(), model=tiny_model, preset="paper", steps=2, inversion_steps=4)
    assert read_pass(out, "effect", 1002).all()
    assert_passes_rebuild(out, 1002, stage.plate(1002), atol=5e-4)
    assert report(out)["settings"]["sampler"] == "plain"


def test_moving_an_element_needs_no_new_inversion_of_its_layers(tmp_path, render, tiny_model):
    stage = Stage(tmp_path, size=(90, 62))
    flags, render.keeps_cache = {"model": tiny_model, "sources": "layers", "change": "wet"}, True
    flags["inversion_steps"] = 2
    first = render(stage.shot(), "first", **flags)
    placed = stage.shot("--move", "30,-9", "--rotate", "20", name="moved")
    moved = render(placed, "moved", look=str(first), **flags)
    assert [window_facts(out)[0]["inversion_passes"] for out in (first, moved)] == [4, 0]


def test_a_few_frames_cost_only_their_windows(tmp_path, render, tiny_model):
    out = render(
        Stage(tmp_path, frames=20).shot(), model=tiny_model, frames=FrameRange.starting(1002, 2)
    )
    assert len(window_facts(out)) == 1


def test_a_wedge_renders_each_value_and_a_contact_sheet(tmp_path, tiny_model):
    stage, out = Stage(tmp_path), tmp_path / "wedge"
    shot = stage.shot("--model", tiny_model, keys={1001: with_splash(stage, 1001)})
    assert run("render", shot, "-o", out, "--wedge", "strength=0, 0.5,1").returncode == 0
    variants = [out / f"strength_{value}" for value in ("0", "0.5", "1")]
    assert [report(each)["settings"]["strength"] for each in variants] == [
        {"box0": x} for x in (0, 0.5, 1)
    ]
    rows = np.split(read(out / "wedge.png"), 3)
    assert rows[0].shape[1] > 4 * 96
    assert not np.array_equal(rows[0][:24], rows[1][:24])
    for wedge, message in [
        ("colour=1,2", "choose one of"),
        ("seed=1,2", "not this wedge's"),
        ("steps=1,x", "steps"),
    ]:
        assert message in run("render", shot, "-o", out, "--wedge", wedge).stderr
