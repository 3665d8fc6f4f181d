"""Tests the pictures that the panel shows for a slider until the engine's own arrive."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import seeded

from mvoc.ui.panel.model.editing.sliders import DENSITY, SLIDERS
from mvoc.ui.panel.model.preview.estimate import Dialled, Estimator, is_proportional

GAINS = [(None, f"box0.grade.gain.{channel}") for channel in ("red", "green", "blue")]
UNGRADED = np.random.default_rng(0).uniform(0.1, 1, (6, 8, 4))


def at(gains, rest=0):
    return Dialled(dict(zip(GAINS, map(float, gains), strict=True)), rest)


def graded(gains):
    return (UNGRADED * [*gains, 1]).astype(np.float16)


def holding(*gains):
    estimator = Estimator()
    for each in gains:
        estimator.hold(at(each), graded(each))
    return estimator


@seeded
@given(st.tuples(*[st.floats(0.5, 2)] * 3))
def test_each_channel_follows_its_own_gain_and_alpha_stays(gains):
    found = holding((1, 1, 1), (1.2, 0.8, 1.5)).estimate(at(gains))
    assert found == pytest.approx(graded(gains), abs=0.01)
    assert (found[..., 3] == graded(gains)[..., 3]).all()


@pytest.mark.parametrize(
    "wanted",
    [at((1.2, 1, 1), rest=1), at((1.2, 1.2, 1)), at((9, 1, 1)), Dialled({GAINS[0]: 1.2}, 0)],
    ids=["another edit", "a value that the pictures share", "too far", "other values"],
)
def test_there_is_no_estimate_where_the_pictures_do_not_lead(wanted):
    assert holding((1, 1, 1), (1.1, 1, 1)).estimate(wanted) is None


@pytest.fixture
def desk(open_desk, stage):
    desk = open_desk(stage.shot("--auto-key", keys={}))
    desk.until(lambda: desk.session.look and desk.session.is_idle)
    return desk


def slide(desk, slider, share):
    """Return the linear pixels before a move, at once after it, and when the engine answers."""
    session, value = desk.session, slider.low + share * (slider.high - slider.low)
    before = session.viewer.pictures[0]
    session.set_look(lambda look: slider.write(look, value))
    at_once = session.viewer.pictures[0]
    desk.until(lambda: session.is_idle)
    return [x.linear.astype(float) for x in (before, at_once, session.viewer.pictures[0])]


def test_a_slider_that_scales_an_effect_shows_at_once_and_the_others_wait(desk):
    for slider in SLIDERS:
        *_, (before, at_once, exact) = (slide(desk, slider, x) for x in (0.3, 0.4, 0.55))
        if not is_proportional(slider.target):
            assert (at_once == before).all(), slider
        elif slider.target != "shadow.merge":
            assert abs(at_once - exact).max() < 0.1 * abs(before - exact).max(), slider


def test_an_estimate_is_not_taken_from_another_frame_or_look(desk):
    def after(change):
        for share in (0.3, 0.4):
            slide(desk, DENSITY, share)
        change()
        desk.settle()
        before, at_once, exact = slide(desk, DENSITY, 0.5)
        return (at_once == before).all() and (exact != before).any()

    assert after(lambda: desk.session.viewer.step(2))
    assert after(lambda: desk.session.dial({"box0": {"shadow.direction": 200}}))
    assert after(desk.session.toggle_frame_key)
    assert not after(lambda: None)


def test_values_that_python_hashes_alike_give_different_pictures(desk):
    def seen(stops):
        desk.session.dial({"box0": {"light.side": stops}})
        desk.settle()
        return desk.session.viewer.pictures[0].linear

    assert (seen(-1.0) != seen(-2.0)).any()
