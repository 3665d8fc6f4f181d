"""`mvoc matte` with no model: prompts, checks, corrections, edges and the output folder."""

import json

import cv2
import numpy as np
import pytest
from support import WHITE, cli, over, run, write, write_movie

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.media.lineup.specs import FootageSpec
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.work.matte import Prompt, prepare_matte
from mvoc.engine.matte.correction import corrected, with_doubtful_parts
from mvoc.engine.matte.edge import soft_matte
from mvoc.engine.matte.folder import replacing
from mvoc.engine.matte.fringe import cut_out
from mvoc.engine.matte.points import Label, PromptPoint, to_points

RED, GREEN = np.float32([0.6, 0.08, 0.05]), np.float32([0.05, 0.5, 0.1])


@pytest.fixture
def model(tmp_path):
    """Make just enough of a model's folder to pass the checks."""
    folder = tmp_path / "sam"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "sam2_video"}))
    (folder / "model.safetensors").write_text("cut short")
    return str(folder)


@pytest.fixture
def clip(tmp_path):
    for frame in (11, 12, 13):
        write(tmp_path / f"clip/clip.{frame:04d}.exr", WHITE)
    return tmp_path / "clip"


def order_for(footage, model, *prompts, out="hero"):
    parsed = [Prompt.parse(*prompt) for prompt in prompts or [("click", "5,5")]]
    return prepare_matte(
        FootageSpec(str(footage)), None, parsed, footage.parent / out, model, Settings()
    )


def test_prompts_count_up_from_the_bottom_and_a_box_takes_any_two_corners():
    typed = [Prompt.parse("exclude", "-3:50,25"), Prompt.parse("box", "300,75,20,50")]
    prompts = [prompt.resolved(1) for prompt in typed]
    assert [prompt.frame for prompt in typed] == [-3, None]
    assert to_points(prompts, (200, 100)) == [
        PromptPoint(0.1, 0.25, Label.TOP_LEFT),
        PromptPoint(1, 0.5, Label.BOTTOM_RIGHT),
        PromptPoint(0.25, 0.75, Label.EXCLUDE),
    ]


def test_results_are_numbered_as_a_shot_numbers_their_source(tmp_path, clip, model):
    movie = write_movie(tmp_path / "take.mp4", [WHITE] * 3)
    still = write(tmp_path / "photo.png", WHITE)
    jobs = [order_for(footage, model) for footage in (clip, movie, still)]
    names = [request.element.file(request.start).name for request in jobs]
    assert names == ["hero.0011.exr", "hero.1001.exr", "hero.exr"]


def test_tracking_starts_on_the_first_prompt_that_points_at_the_object(clip, model):
    prompts = ("exclude", "11:1,1"), ("click", "13:5,5"), ("click", "12:5,5")
    assert order_for(clip, model, *prompts).start == 13


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "say what to track"),
        ("--exclude 5,5", "say what to track"),
        ("--click 5", "write it like 440,210"),
        ("--click nan,5", "write it like"),
        ("--box 1,2,3", "write it like 320,40,560,350"),
        ("--click 1001:5,5", "the clip has frames 11-13"),
        ("--click 11:5,5 --frames 12-13", "the clip has frames 12-13"),
        ("--click 5,33", "bottom left to 48,32"),
        ("--box 5,5,5,9", "covers none of the picture"),
        ("--box 1,1,9,9 --box 11:2,2,8,8", "two boxes"),
        ("--click 5,5 --colour-space nope", "unknown colour space"),
        ("--click 5,5 --view nope", "unknown view"),
        ("--click 5,5 --model mini", "not one of sam2.1-tiny"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(flags, message, tmp_path, clip, model):
    with pytest.raises(InputError, match=message):
        cli("matte", clip, "-o", tmp_path / "out", "--model", model, *flags.split())
    assert not (tmp_path / "out").exists()


def test_a_model_is_not_downloaded_unasked(tmp_path, clip, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    result = run("matte", clip, "-o", tmp_path / "out", "--click", "5,5")
    assert result.returncode == 2
    assert "mvoc models --fetch sam2.1-tiny" in result.stderr


def bar(left, right):
    logits = np.full((40, 40), -8, np.float32)
    logits[10:30, left:right] = 8
    return logits


def test_an_exclusion_takes_its_part_away_with_no_sliver_and_spares_the_rest():
    def segment(points):
        picked, spared = points
        assert (picked.label, spared.label) == (Label.CLICK, Label.EXCLUDE)
        assert spared.x < 0.5
        return bar(20, 34)

    logits = corrected(bar(5, 35), [PromptPoint(0.7, 0.5, Label.EXCLUDE)], segment)
    np.testing.assert_array_equal(logits > 0, bar(5, 20) > 0)


@pytest.mark.parametrize(("x", "right"), [(0.7, 35), (0.3, 20)])
def test_a_click_adds_its_part_unless_it_is_on_the_object_already(x, right):
    part_and_look_alike = np.maximum(bar(20, 35), bar(37, 39))
    logits = corrected(
        bar(5, 20), [PromptPoint(x, 0.5, Label.CLICK)], lambda _: part_and_look_alike
    )
    np.testing.assert_array_equal(logits > 0, bar(5, right) > 0)


def test_a_box_takes_in_a_part_that_the_model_is_unsure_of_but_not_an_edge_or_an_exclusion():
    logits = bar(5, 15)
    logits[10:30, 4], logits[10:30, 15:35] = -1, -1
    box = [PromptPoint(0, 0, Label.TOP_LEFT), PromptPoint(0.61, 1, Label.BOTTOM_RIGHT)]
    np.testing.assert_array_equal(with_doubtful_parts(logits, box) > 0, bar(5, 25) > 0)
    exclusion, click = PromptPoint(0.5, 0.5, Label.EXCLUDE), PromptPoint(0.2, 0.5, Label.CLICK)
    for points in ([*box, exclusion], [click]):
        np.testing.assert_array_equal(with_doubtful_parts(logits, points), logits)


def red_on_green(softness=2.0):
    """Return a grainy picture, its true element, and tracker logits that are two pixels out."""
    radius = np.hypot(*np.ogrid[-128:128, -128:128]).astype(np.float32)
    alpha = (0.5 + (70 - radius) / softness).clip(0, 1)[..., None]
    element = np.dstack([RED * alpha, alpha])
    grain = np.random.default_rng(0).normal(0, 0.002, (256, 256, 3)).astype(np.float32)
    logits = cv2.resize(np.roll(70 - radius, 2, axis=1), (32, 32), interpolation=cv2.INTER_AREA)
    return over(element, GREEN) + grain, element, logits


@pytest.mark.parametrize(
    ("softness", "edge", "exposure"), [(2, None, 1), (2, None, 50), (14, 11, 1)]
)
def test_the_edge_moves_onto_the_object_and_is_as_soft_as_it(softness, edge, exposure):
    picture, element, logits = red_on_green(softness)
    matte, truth = soft_matte(picture * exposure, logits, edge), element[..., 3]
    assert abs(matte - truth).max() < 0.08
    assert set(matte[(truth == 0) | (truth == 1)]) == {0, 1}


def test_the_old_background_leaves_the_edge_and_the_core_is_untouched():
    picture, element, _ = red_on_green(6)
    matte = element[..., 3]
    cut = cut_out(picture, matte)
    assert abs(picture * matte[..., None] - element[..., :3]).max() > 0.1
    np.testing.assert_allclose(cut, element, atol=0.012)
    np.testing.assert_array_equal(cut[matte == 1, :3], picture[matte == 1])
    assert not cut[matte == 0].any()


@pytest.mark.parametrize("cover", [0, 1])
def test_an_object_may_be_absent_or_fill_the_frame(cover):
    picture, _, logits = red_on_green()
    cut = cut_out(picture, soft_matte(picture, np.full_like(logits, cover - 0.5)))
    np.testing.assert_array_equal(cut, cover * np.dstack([picture, np.ones((256, 256))]))


def test_an_object_that_the_frame_cuts_is_solid_up_to_the_border():
    picture, element, logits = red_on_green()
    matte = soft_matte(picture[128:, 128:], logits[16:, 16:])
    np.testing.assert_allclose(matte, element[128:, 128:, 3], atol=0.08)


def deliver(request, files, then=lambda: None):
    with replacing(request) as drafts:
        (drafts / "matte").mkdir()
        for name, text in files.items():
            (drafts / "matte" / name).write_text(text)
        then()


def delivered(request):
    return {path.name: path.read_text() for path in (request.out / "matte").iterdir()}


def test_a_new_track_replaces_the_last_one_whole_or_not_at_all(clip, model):
    request = order_for(clip, model)
    deliver(request, {"a": "old", "b": "old"})
    with pytest.raises(ZeroDivisionError):
        deliver(request, {"a": "new"}, then=lambda: 1 / 0)
    assert delivered(request) == {"a": "old", "b": "old"}
    deliver(request, {"a": "new"})
    assert delivered(request) == {"a": "new"}
    assert sorted(path.name for path in request.out.iterdir()) == ["matte", "matte.json"]


@pytest.mark.parametrize("name", ["a", "notes"])
def test_a_frame_that_was_painted_on_meanwhile_is_never_replaced(name, clip, model):
    request = order_for(clip, model)
    deliver(request, {"a": "old"})
    with pytest.raises(InputError, match=rf"matte/{name}, which was added or changed.*hero_v2"):
        deliver(request, {"a": "new"}, lambda: (request.out / "matte" / name).write_text("painted"))
    assert delivered(request) == {"a": "old", name: "painted"}


def test_other_files_and_the_matte_of_other_footage_are_refused(tmp_path, clip, model):
    with pytest.raises(InputError, match="not a matte's"):
        deliver(order_for(clip, model, out="clip"), {})
    deliver(order_for(clip, model), {"a": "old"})
    with pytest.raises(InputError, match="the matte of other footage"):
        deliver(order_for(write(tmp_path / "photo.png", WHITE), model), {})


def test_a_damaged_model_is_named(tmp_path, clip, model):
    with pytest.raises(InputError, match="the model is damaged"):
        cli("matte", clip, "-o", tmp_path / "out", "--model", model, "--click", "5,5")
