"""The trained miniature: diffusion must really carry a shadow, and not drift."""

import numpy as np
from support import read_pass, report

from mvoc.engine.methods.diffusion.windows.anchor import KeyChange, anchored
from scripts.benchmarks.diffusion_scores import TruthShot, frozen_key, read_comp


def test_a_shadow_follows_its_shape_better_than_a_frozen_key(tmp_path, render):
    carried, frozen = [], []
    for seed in range(3):
        shot = TruthShot(seed, 6, tmp_path / str(seed))
        carried.append(shot.removed(read_comp(render(shot.path, model="mini")))[1])
        frozen.append(shot.removed(frozen_key(shot))[1])
    assert np.mean(carried) > 0.5 > np.mean(frozen) + 0.2


def test_the_shadow_outlasts_five_windows_and_shows_no_seam(tmp_path, render):
    shot = TruthShot(1, 22, tmp_path)
    out = render(shot.path, model="mini")
    assert sum(name.startswith("window") for name in report(out)["analysis"]) == 5
    amounts = np.array([(1 - read_pass(out, "shadow", frame)).sum() for frame in range(1001, 1023)])
    assert amounts[-4:].mean() > 0.4 * amounts[0]
    assert np.abs(np.diff(amounts)).max() < 0.3 * amounts[0]


def test_a_cast_and_a_faded_shadow_are_drawn_back_to_the_key():
    def edit(left, cast, shadow):
        matte = np.zeros((24, 40), np.float32)
        matte[6:12, left : left + 6] = 1
        change = np.zeros((24, 40, 3), np.float32) + np.float32(cast)
        change[12:15, left : left + 6] -= shadow
        change[matte > 0] += np.float32([0.1, 0, -0.1]) + np.float32(cast)
        return KeyChange(change, [matte])

    held = anchored(edit(25, [0.05, 0, 0], shadow=0.1), edit(5, 0, shadow=0.3))
    np.testing.assert_allclose(held, edit(25, 0, shadow=0.2).change, atol=1e-6)
