import os

import pytest
from support import Stage

# Where there is no screen, and so that no window pops up where there is one.
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def own_account(tmp_path, monkeypatch):
    monkeypatch.setenv("MVOC_CONFIG", str(tmp_path / "config"))


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path / "show é <b>", frames=6, elements=2)
