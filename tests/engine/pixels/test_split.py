"""`--split`: each element's own shadow, light and ungraded self."""

import numpy as np
import pytest
from support import Stage, read_pass


@pytest.mark.parametrize("method", ["fit", "diffusion"])
def test_the_parts_make_up_the_combined_passes(method, tmp_path, render, tiny_model):
    stage = Stage(tmp_path, frames=2, elements=3)
    out = render(stage.shot(), split=True, **({"model": tiny_model} if method != "fit" else {}))
    shadows, lights, ungraded = (
        [read_pass(out, f"split/{name}/{part}", 1002) for name in stage.names]
        for part in ("shadow", "light", "ungraded")
    )
    assert max(shadow.min() for shadow in shadows) < 0.99
    np.testing.assert_allclose(np.prod(shadows, axis=0), read_pass(out, "shadow", 1002), atol=2e-3)
    np.testing.assert_allclose(sum(lights), read_pass(out, "light", 1002), rtol=2e-3, atol=1e-6)
    np.testing.assert_array_equal(ungraded, [stage.element(name, 1002) for name in stage.names])


def test_a_finished_render_gains_them_and_each_shadow_is_its_elements_own(tmp_path, render):
    stage = Stage(tmp_path, frames=2, elements=2)
    shot = stage.shot()
    comp = read_pass(render(shot), "comp", 1002)
    out = render(shot, split=True)
    np.testing.assert_array_equal(read_pass(out, "comp", 1002), comp)
    for name, other in (stage.names, stage.names[::-1]):
        left, _, right, foot = stage.box(name, 1002)
        below = foot + 1, (left + right) // 2, 0
        assert read_pass(out, f"split/{name}/shadow", 1002)[below] < 0.7
        assert read_pass(out, f"split/{other}/shadow", 1002)[below] > 0.99
