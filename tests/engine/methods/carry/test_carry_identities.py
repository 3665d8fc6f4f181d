"""Identities that the carry's building blocks keep for any input."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import seeded

from mvoc.engine.methods.carry.draw.editor import PassEditor
from mvoc.engine.methods.carry.parts import Paint, load_parts, packed
from mvoc.engine.methods.carry.ratios import lit
from mvoc.engine.methods.carry.span import KeySpan
from mvoc.engine.methods.carry.track.runs import plan_runs
from mvoc.engine.pixels.boxes import Box
from mvoc.engine.pixels.grain import Grain
from mvoc.engine.pixels.passes import Passes

BOX = Box(2, 1, 7, 6)


def pictures(seed, count, low, high, channels=3):
    return (
        np.random.default_rng(seed).uniform(low, high, (count, 8, 9, channels)).astype(np.float32)
    )


@seeded
@given(st.integers(-50, 50), st.integers(0, 100), st.integers(0, 100))
def test_runs_reach_every_other_frame_once_and_each_starts_where_the_last_ended(key, back, on):
    runs = list(plan_runs(key, key - back, key + on))
    reached = sorted([key, *(frame for run in runs for frame in run.frames)])
    assert reached == list(range(key - back, key + on + 1))
    ends, span = {run.name: run.frames[-1] for run in runs}, KeySpan(key, key - back, key + on)
    for run in runs:
        assert run.frames[0] - run.frames.step == ends.get(run.after, key)
        assert {span.run_on(frame) for frame in run.frames} == {run}


@seeded
@given(st.integers(0, 2**32 - 1))
def test_edited_passes_rebuild_the_edited_comp(seed):
    (plate, light, change), (shadow, gain) = pictures(seed, 3, -0.1, 2), pictures(seed + 1, 2, 0, 1)
    plate[2, 3] = 0
    passes = Passes(shadow, light, {"a": pictures(seed + 2, 1, 0, 1, 4)[0]})
    before, editor = passes.comp(plate), PassEditor(plate, passes)
    editor.light_floor(BOX, (4 * gain - 2)[BOX.slices])
    floor = lit(passes.floor(plate, BOX), (4 * gain - 2)[BOX.slices])
    np.testing.assert_allclose(editor.passes().floor(plate, BOX), floor, rtol=1e-3, atol=1e-5)
    expected = editor.passes().comp(plate)
    expected[BOX.slices] += change[BOX.slices]
    editor.add_to_comp(BOX, change[BOX.slices])
    np.testing.assert_allclose(editor.passes().comp(plate), expected, rtol=1e-3, atol=1e-3)
    assert 0 <= editor.passes().shadow.min() <= editor.passes().shadow.max() <= 1
    np.testing.assert_array_equal(passes.comp(plate), before)


@seeded
@given(st.text(min_size=1))
def test_a_part_is_stored_under_any_elements_name(name):
    gain = pictures(0, 1, -1, 1)[0]
    paint = Paint(BOX, gain, gain[..., 0], 1.5, Grain(0.01, 0.5, 1))
    ((loaded_name, loaded),) = load_parts(packed({f"element/{name}": paint})).items()
    assert loaded_name == f"element/{name}"
    np.testing.assert_equal(loaded, paint)
