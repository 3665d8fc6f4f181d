import os

import psutil
import pytest
from desk import Desk
from support import Stage, alive, wait_for

# Draw offscreen, so that the tests need no display and open no windows.
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def own_account(tmp_path, monkeypatch):
    monkeypatch.setenv("MVOC_CONFIG", str(tmp_path / "config"))


@pytest.fixture
def artist(qapp, qtbot, tmp_path, monkeypatch):
    """Open a window whose dialogs always answer Save, and choose `shot.otio` in `tmp_path`."""
    # Import these late, as the model's tests must run where Qt's system libraries are missing.
    from artist import Artist
    from PySide6.QtWidgets import QFileDialog, QMessageBox

    from mvoc.ui.panel.widgets.theme import apply_theme
    from mvoc.ui.panel.window import PanelWindow

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "shot"), ""))
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Save)
    apply_theme(qapp)
    others, window = psutil.Process().children(), PanelWindow()
    window.resize(1280, 720)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    yield Artist(window, others)
    engines = set(psutil.Process().children()) - set(others)
    window.shut()
    wait_for(lambda: not alive(engines), 20)


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path / "show é <b>", frames=6, elements=2)


@pytest.fixture
def open_desk():
    desks = []
    yield lambda path=None: desks.append(Desk(path)) or desks[-1]
    for desk in desks:
        desk.session.close()
