"""The window: it lays the panes out, and has them follow the model."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QSplitter, QTabWidget

from mvoc.ui.panel.dialogs import Dialogs
from mvoc.ui.panel.menus import add_menus
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.panes.layers import LayersPane
from mvoc.ui.panel.panes.look import LookPane
from mvoc.ui.panel.panes.render import RenderPane
from mvoc.ui.panel.panes.settings import SettingsPane
from mvoc.ui.panel.panes.status import StatusStrip
from mvoc.ui.panel.panes.viewer import ViewerPane
from mvoc.ui.panel.widgets.controls import boxed, column, scrolled

_TICK_INTERVAL_MS = 500
_WIDTHS = [240, 750, 290]


class _Mailbox(QObject):
    """Carries calls from any thread to the window's."""

    posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.is_open = True
        self.posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def post(self, call: Callable[[], None]) -> None:
        if self.is_open:
            self.posted.emit(call)

    def _deliver(self, call: Callable[[], None]) -> None:
        if self.is_open:
            call()


class PanelWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self._mailbox, self._may_close = _Mailbox(), False
        # However many changes come at once, the panes follow once.
        self._refresher = QTimer(self, singleShot=True, interval=0)
        self._refresher.timeout.connect(self.refresh)
        self.session = session = Session(self._mailbox.post, self._schedule)
        self.dialogs = dialogs = Dialogs(self, session)
        self.layers, self.viewer_pane = LayersPane(session, dialogs), ViewerPane(session)
        self.look, self.settings = LookPane(session, dialogs), SettingsPane(session)
        self.render_pane, self.status = RenderPane(session, dialogs), StatusStrip(session)
        self._lay_out()
        self.commands = add_menus(self)
        self._ticker = QTimer(self, interval=_TICK_INTERVAL_MS)
        self._ticker.timeout.connect(session.tick)
        self._ticker.start()
        self.setAcceptDrops(True)
        self.viewer_pane.viewer.setFocus()
        self.refresh()

    def refresh(self) -> None:
        document = self.session.document
        name = document.file.path.name if document.file else "untitled"
        self.setWindowTitle(f"{name}{' *' * document.is_dirty} – mvoc")
        for verb, step in (("Undo", document.history.to_undo), ("Redo", document.history.to_redo)):
            self.commands[verb].setText(f"{verb} {step}".strip().replace("&", "&&"))
            self.commands[verb].setEnabled(bool(step))
        panes = (
            self.viewer_pane,
            self.layers,
            self.look,
            self.settings,
            self.render_pane,
            self.status,
        )
        for pane in panes:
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
        """Saving takes a moment, so the window closes on a second try."""
        if self._may_close:
            return
        event.ignore()
        self.dialogs.once_let_go(lambda: QTimer.singleShot(0, self.shut))

    def shut(self) -> None:
        """With no question asked. Unsaved work is there again when the shot is next opened."""
        if not self._may_close:
            self._may_close, self._mailbox.is_open = True, False
            self._ticker.stop()
            self.session.close()
            self.close()

    def _schedule(self) -> None:
        if not self._refresher.isActive():
            self._refresher.start()

    def _lay_out(self) -> None:
        self.tabs = QTabWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.addTab(scrolled(self.look), "Look")
        self.tabs.addTab(scrolled(self.settings), "Settings")
        splitter = QSplitter(childrenCollapsible=False, handleWidth=2)
        for pane in (self.layers, self.viewer_pane, boxed(column(self.tabs, self.render_pane))):
            splitter.addWidget(pane)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes(_WIDTHS)
        whole = column(splitter, self.status)
        whole.setSpacing(0)
        whole.setStretchFactor(splitter, 1)
        self.setCentralWidget(boxed(whole))
