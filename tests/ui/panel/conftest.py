import os

import pytest
from support import Stage

# Draw offscreen, so that the tests need no display and open no windows.
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def own_account(tmp_path, monkeypatch):
    monkeypatch.setenv("MVOC_CONFIG", str(tmp_path / "config"))


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path / "show é <b>", frames=6, elements=2)
