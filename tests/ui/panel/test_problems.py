"""How the panel sorts a shot's problems by layer."""

import numpy as np
from support import write

import mvoc
from mvoc.bridge.shot.settings import Settings
from mvoc.ui.panel.model.problems import usable_job


def test_the_viewer_goes_on_without_each_broken_holdout(stage):
    lost, kept = (write(stage.folder / name, np.ones((64, 96))) for name in ("a.png", "b.png"))
    layers = stage.folder / "plate", [stage.folder / "box0"]
    shot = mvoc.new_shot(stage.folder / "s.otio", *layers, holdouts=[lost, kept, lost])
    lost.unlink()
    job, problems = usable_job(shot, Settings())
    assert [clip.footage.path for clip in job.shot.holdouts] == [kept]
    assert {layer: each[0].code for layer, each in problems.items()} == {
        ("holdout", "1"): "missing_footage",
        ("holdout", "3"): "missing_footage",
    }
