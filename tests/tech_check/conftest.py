"""A studio's tech check: one test for each kind of fault, for every method where that matters."""

import pytest
from support import cli, report


@pytest.fixture(params=["paste", "fit", "diffusion"])
def method(request, tiny_model):
    """Return each method's render flags. Diffusion runs one cheap step, on random weights."""
    if request.param == "diffusion":
        return {"model": tiny_model, "steps": 1, "guidance": 1, "resolution": 32}
    return {"method": request.param}


@pytest.fixture
def compose(tmp_path, render, method):
    """Make and render a shot whose key is its own paste, so the key must change nothing."""
    names = iter(range(100))

    def run(*args, **flags):
        name = f"shot{next(names)}"
        shot = tmp_path / f"{name}.otio"
        cli("new", shot, *args)
        if method.get("method") != "paste":
            pasted = render(shot, f"{name}_paste", method="paste", format="exr")
            key = min((pasted / "comp").iterdir(), key=lambda path: int(path.suffixes[-2][1:]))
            space = report(pasted)["colour"]["comp"]
            cli("new", shot, *args, "--key", key, "--colour-space", space, "--force")
        return render(shot, name, **method, **flags)

    return run


@pytest.fixture
def paste(tmp_path, render):
    """Render with `paste`, for checks of what happens before any method sees the layers."""

    def run(plate, element, *flags):
        cli("new", tmp_path / "s.otio", "--plate", plate, "--element", element, *flags)
        return render(tmp_path / "s.otio", method="paste")

    return run
