"""The main window. It lays out the panes, and refreshes them whenever the model changes."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QSplitter, QTabWidget

from mvoc.ui.panel.dialogs import Dialogs
from mvoc.ui.panel.menus import add_menus
from mvoc.ui.panel.model.runner import Callback
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.panes.layers import LayersPane
from mvoc.ui.panel.panes.look import LookPane
from mvoc.ui.panel.panes.notes import NotesPane
from mvoc.ui.panel.panes.render import RenderPane
from mvoc.ui.panel.panes.settings import SettingsPane
from mvoc.ui.panel.panes.status import StatusStrip
from mvoc.ui.panel.panes.viewer import ViewerPane
from mvoc.ui.panel.widgets.controls import boxed, column, scrolled

_TICK_INTERVAL_MS = 500
_WIDTHS = [240, 750, 290]


class PanelWindow(QMainWindow):
    # This signal carries calls from any thread to the UI thread.
    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._is_shut = False
        self._posted.connect(self._run_posted, Qt.ConnectionType.QueuedConnection)
        # This timer merges a burst of changes into one refresh.
        self._refresher = QTimer(self, singleShot=True, interval=0)
        self._refresher.timeout.connect(self.refresh)
        self.session = session = Session(self._post, self._schedule_refresh)
        self.dialogs = dialogs = Dialogs(self, session)
        self.layers, self.viewer_pane = LayersPane(session, dialogs), ViewerPane(session)
        self.look, self.settings = LookPane(session, dialogs), SettingsPane(session)
        self.render_pane, self.status = RenderPane(session, dialogs), StatusStrip(session)
        self.notes = NotesPane(session)
        self._lay_out()
        self.commands = add_menus(self)
        self._ticker = QTimer(self, interval=_TICK_INTERVAL_MS)
        self._ticker.timeout.connect(session.tick)
        self._ticker.start()
        self.setAcceptDrops(True)
        self.viewer_pane.canvas.setFocus()
        self.refresh()

    def refresh(self) -> None:
        document = self.session.document
        name = document.file.path.name if document.file else "untitled"
        self.setWindowTitle(f"{name} * – mvoc" if document.is_dirty else f"{name} – mvoc")
        history = document.history
        for verb, step in (("Undo", history.undo_label), ("Redo", history.redo_label)):
            self.commands[verb].setText(f"{verb} {step}".strip().replace("&", "&&"))
            self.commands[verb].setEnabled(bool(step))
        tab = (self.look, self.notes, self.settings)[self.tabs.currentIndex()]
        for pane in (self.viewer_pane, self.layers, tab, self.render_pane, self.status):
            pane.refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if len(paths) == 1 and paths[0].suffix.lower() == ".otio":
            self.dialogs.open(paths[0])
        elif paths:
            self.session.drop(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        """Put off closing until the artist has answered and any save has finished."""
        if not self._is_shut:
            event.ignore()
            self.dialogs.confirm_close(lambda: QTimer.singleShot(0, self.shut))

    def shut(self) -> None:
        """Close without asking. Unsaved work is recovered when the shot is next opened."""
        if not self._is_shut:
            self._is_shut = True
            self._ticker.stop()
            self.session.close()
            self.close()

    def _post(self, call: Callback) -> None:
        if not self._is_shut:
            self._posted.emit(call)

    def _run_posted(self, call: Callback) -> None:
        if not self._is_shut:
            call()

    def _schedule_refresh(self) -> None:
        if not self._refresher.isActive():
            self._refresher.start()

    def _lay_out(self) -> None:
        self.tabs = QTabWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.addTab(scrolled(self.look), "Look")
        self.tabs.addTab(scrolled(self.notes), "Notes")
        self.tabs.addTab(scrolled(self.settings), "Settings")
        # A hidden tab is not kept up to date.
        self.tabs.currentChanged.connect(self.refresh)
        splitter = QSplitter(childrenCollapsible=False, handleWidth=2)
        for pane in (self.layers, self.viewer_pane, boxed(column(self.tabs, self.render_pane))):
            splitter.addWidget(pane)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes(_WIDTHS)
        self.setCentralWidget(boxed(column(splitter, self.status, spacing=0, stretch=splitter)))
