"""A render repeats only the analysis that a change touches, and starts before that has all run."""

import shutil
from collections import Counter

import numpy as np
import pytest
from support import Stage, job_for, put_aside, read_pass, results, write

from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.kinds import Render
from mvoc.engine.methods.carry import stage as carry
from mvoc.engine.methods.fit import looks
from mvoc.engine.methods.fit.tracking import shot as tracking
from mvoc.engine.render import run

WORK = {"measure": tracking, "learn_floors": looks, "analyse_key": carry, "track_run": carry}


@pytest.fixture
def work_done(tmp_path, monkeypatch):
    """Render in this process, and return how often each kind of analysis ran."""
    calls = Counter()

    def counted(name, function):
        return lambda *args: calls.update([name]) or function(*args)

    def render(shot, out, frames=None, **flags):
        calls.clear()
        run.render(Render(job=job_for(shot, tmp_path / out, flags, frames)), Reporter(None))
        return dict(calls)

    monkeypatch.setenv("MVOC_CACHE", str(tmp_path / "cache"))
    for name, module in WORK.items():
        monkeypatch.setattr(module, name, counted(name, getattr(module, name)))
    return render


def test_a_slider_repeats_nothing_and_a_repainted_key_tracks_nothing(
    work_done, tmp_path, monkeypatch
):
    stage, everything = Stage(tmp_path, frames=3), dict.fromkeys(WORK, 1)
    shot = stage.shot()
    assert work_done(shot, "out") == everything
    first = put_aside(tmp_path / "out")
    assert work_done(shot, "adjusted", adjust={"shadow.length": 2}, carry=0.5, split=True) == {}
    assert (work_done(shot, "out"), results(tmp_path / "out")) == ({}, first)
    with monkeypatch.context() as patch:
        patch.setenv("MVOC_CACHE", str(tmp_path / "another machine"))
        shutil.rmtree(tmp_path / "out")
        assert (work_done(shot, "out"), results(tmp_path / "out")) == (everything, first)
    write(tmp_path / "shot_key_1001.exr", stage.truth(1001, darkening=0.4))
    assert work_done(shot, "repainted") == {"learn_floors": 1, "analyse_key": 1}
    assert read_pass(tmp_path / "repainted", "shadow", 1003).min() == pytest.approx(0.6, abs=0.1)
    write(tmp_path / "box0/box0.1003.exr", stage.element("box0", 1001))
    assert work_done(shot, "reanimated") == everything


@pytest.mark.parametrize("flags", [["--choke", 1], ["--colour-space", "ACEScg"], ["--move", "1,0"]])
def test_another_reading_of_an_element_is_tracked_again(flags, work_done, tmp_path):
    stage = Stage(tmp_path, frames=2)
    work_done(stage.shot(keys={}), "first", auto_key=True)
    assert work_done(stage.shot(*flags, keys={}, name="b"), "second", auto_key=True)["measure"]


def test_a_long_shot_is_tracked_outwards_from_its_key_with_no_seam(work_done, tmp_path):
    stage = Stage(tmp_path, frames=260, size=(64, 48))
    shot = stage.shot(keys={1121: stage.truth(1121)})
    near = work_done(shot, "out", FrameRange.parse("1121"))
    assert (near["measure"], near["track_run"]) == (6, 2)
    work_done(shot, "out")
    pieces = put_aside(tmp_path / "out")
    work_done(shot, "out")
    assert results(tmp_path / "out") == pieces
    # The box sways with a period of 20 frames, so its shadow must repeat across every seam.
    shadows = np.array([read_pass(tmp_path / "out", "shadow", x) for x in stage.frames])
    assert abs(shadows[20:] - shadows[:-20]).sum(axis=(1, 2, 3)).max() < 0.15 * np.sum(
        1 - shadows[0]
    )
