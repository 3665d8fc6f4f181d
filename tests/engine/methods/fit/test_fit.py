"""The `fit` method."""

import numpy as np
import pytest
from support import Stage, encode, read_pass, report, write

from mvoc.bridge.base.errors import InputError


def error_left(out, stage, frame):
    def error(picture):
        return np.mean((encode(picture) - encode(stage.truth(frame))) ** 2)

    return error(read_pass(out, "comp", frame)) / error(stage.paste(frame))


@pytest.mark.parametrize("elements", [1, 2])
def test_grade_and_shadow_follow_the_element(elements, tmp_path, render):
    stage = Stage(tmp_path, frames=10, elements=elements, size=(192, 128))
    out = render(stage.shot(keys={1004: stage.truth(1004)}))
    assert max(error_left(out, stage, frame) for frame in stage.frames) < 0.05
    assert not read_pass(out, "effect", 1010)[:30].any()


def test_a_proxy_8_bit_key_gives_nearly_the_same(tmp_path, render):
    stage = Stage(tmp_path, size=(192, 128))
    proxy = stage.truth(1001).reshape(64, 2, 96, 2, 3).mean(axis=(1, 3))
    out = render(stage.shot(keys={1001: write(tmp_path / "key.png", encode(proxy))}))
    assert error_left(out, stage, 1004) < 0.1


def test_an_unedited_key_changes_nothing_even_where_it_clips(tmp_path, render):
    stage = Stage(tmp_path)
    for frame in stage.frames:
        write(tmp_path / f"box0/box0.{frame}.exr", stage.element("box0", frame) * [500, 4, 1, 1])
    pasted = render(stage.shot(keys={}, name="bare"), "pasted", method="paste")
    key = write(tmp_path / "key.png", encode(read_pass(pasted, "comp", 1001)))
    out = render(stage.shot(keys={1001: key}))
    np.testing.assert_array_equal(read_pass(out, "comp", 1003), read_pass(pasted, "comp", 1003))


def test_a_noisy_or_darker_key_invents_no_shadow(tmp_path, render):
    stage = Stage(tmp_path)
    noise = np.random.default_rng(0).normal(1, 0.03, (64, 96, 1))
    out = render(stage.shot(keys={1001: stage.paste(1001) * 0.8 * noise}))
    assert read_pass(out, "shadow", 1003).min() == 1
    np.testing.assert_allclose(read_pass(out, "comp", 1003), stage.paste(1003), rtol=0.02)
    assert "grades the whole plate, by 0.80" in report(out)["notices"][0]


def test_a_keys_alpha_is_ignored_but_a_bare_paint_layer_is_refused(tmp_path, render):
    stage = Stage(tmp_path, size=(192, 128))
    alpha = stage.element("box0", 1001)[..., 3:]
    out = render(stage.shot(keys={1001: np.dstack([stage.truth(1001), alpha])}))
    assert error_left(out, stage, 1003) < 0.05
    with pytest.raises(InputError, match="flatten it"):
        render(stage.shot(keys={1001: stage.element("box0", 1001)}, name="layer"), "other")


def test_keys_are_blended_over_time(tmp_path, render):
    stage = Stage(tmp_path, frames=5)
    out = render(stage.shot(keys={1001: stage.truth(1001, 0.2), 1005: stage.truth(1005, 0.8)}))
    cores = [read_pass(out, "shadow", frame).min() for frame in stage.frames]
    assert cores == sorted(cores, reverse=True)
    assert [cores[0], cores[-1]] == pytest.approx([0.8, 0.2], abs=0.06)


def test_an_element_that_is_off_screen_on_the_key_is_pasted_and_reported(tmp_path, render):
    stage = Stage(tmp_path)
    out = render(
        stage.shot("--move", "1001:-500,0", "--move", "1002:0,0", keys={1001: stage.plate(1001)})
    )
    np.testing.assert_allclose(read_pass(out, "comp", 1003), stage.paste(1003), rtol=1e-3)
    assert "box0 does not show on frame 1001" in report(out)["notices"][0]


def test_differences_far_from_the_element_are_no_part_of_the_fit(tmp_path, render):
    stage = Stage(tmp_path, size=(192, 128))
    key = stage.truth(1001)
    key[:20, 150:] *= 0.8
    out = render(stage.shot(keys={1001: key}), carry=0)
    assert not read_pass(out, "effect", 1001)[:30].any()
    assert not read_pass(out, "light", 1001).any()


def test_a_fitted_value_can_be_overruled_in_the_shot(tmp_path, render):
    stage = Stage(tmp_path, frames=2, elements=2, size=(144, 96))
    flags = "--adjust", "shadow.density=0", "--adjust", "box1.shadow.density.blue=0.5"
    out = render(
        stage.shot(*flags, "--adjust", "contact.ambient=0", "--adjust", "contact.density=0")
    )
    assert read_pass(out, "shadow", 1002).min(axis=(0, 1)) == pytest.approx([1, 1, 0.5], abs=0.06)
    fitted = report(out)["analysis"]["key_1001"]["box0"]
    assert fitted["grade"]["gain"] == pytest.approx(stage.GRADE, abs=0.08)


@pytest.mark.parametrize(
    ("target", "value", "message"),
    [
        ("shadow.lenght", 1, "shadow.length"),
        ("cat.shadow.length", 1, "choose one of box0"),
        ("shadow.length.red", 1, "no such value"),
        ("density", 1, r"shadow\.\*"),
        ("shadow.density", 2, "must be at most 1"),
    ],
)
def test_a_wrong_adjustment_is_named(target, value, message, tmp_path, render):
    with pytest.raises(InputError, match=message):
        render(Stage(tmp_path).shot(), adjust={target: value})


def test_with_no_key_it_names_the_choices_and_auto_key_grounds_the_element(tmp_path, render):
    stage = Stage(tmp_path, size=(192, 128))
    shot = stage.shot(keys={})
    with pytest.raises(InputError, match=r"mvoc key.*--look.*--auto-key"):
        render(shot)
    out = render(shot, auto_key=True)
    left, _, right, foot = stage.box("box0", 1003)
    shadow = read_pass(out, "shadow", 1003)[:, (left + right) // 2, 1]
    assert shadow[foot] < 0.8 < shadow[foot + 6] < shadow[-1] == 1
