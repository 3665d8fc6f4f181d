"""Runs the panel until its window is closed."""

import signal
import sys
import traceback
from pathlib import Path

from PySide6.QtWidgets import QApplication

from mvoc.bridge.base.errors import explain
from mvoc.bridge.base.process import debugging
from mvoc.bridge.work.preview import MAX_PREVIEW_SIDE
from mvoc.ui.panel.widgets.theme import apply_theme
from mvoc.ui.panel.window import PanelWindow

_LARGEST = 1600, 950
# On a screen this many pixels wide or more, the default preview looks soft, so start with 2K.
_DENSE_WIDTH = 2500


def run_panel(path: Path | None, shot: str | None) -> None:
    application = QApplication(["mvoc"])
    screen = application.primaryScreen()
    apply_theme(application)
    window = PanelWindow()

    def report(_kind: object, error: BaseException, _trace: object) -> None:
        """Show an uncaught error in the status bar, as a panel opened by a host has no terminal."""
        if debugging():
            traceback.print_exception(error)
        if isinstance(error, Exception):
            window.session.notify(explain(error))

    sys.excepthook = report
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: window.shut())
    room = screen.availableGeometry()
    window.resize(min(room.width(), _LARGEST[0]), min(room.height(), _LARGEST[1]))
    if screen.devicePixelRatio() * room.width() >= _DENSE_WIDTH:
        window.session.set_side(MAX_PREVIEW_SIDE)
    window.session.open(path, shot)
    window.show()
    application.exec()
    window.shut()
