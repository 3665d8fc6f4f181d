"""The status bar: the latest message, and the progress of the current background task."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar

from mvoc.ui.panel.model.matte_tool import fetch_tracker
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets import theme
from mvoc.ui.panel.widgets.controls import Strip, button, label, row


class StatusStrip(Strip):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.message, self.task_label = session, label(wraps=True), label(kind="dim")
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setFixedWidth(140)
        self.cancel = button("Cancel", "Stop the task. Finished frames are kept.", session.cancel)
        self.download = button(
            "Download", "Get the matte model (0.16 GB).", partial(fetch_tracker, session)
        )
        widgets = self.message, self.download, self.task_label, self.bar, self.cancel
        parts = row(*widgets, stretch=self.message)
        parts.setContentsMargins(8, 2, 4, 2)
        self.setMinimumHeight(self.cancel.sizeHint().height() + 6)
        self.setLayout(parts)

    def refresh(self) -> None:
        session = self._session
        task = next(iter(session.tasks), None)
        if self.message.text() != session.message:
            colour = theme.ERROR if session.message_is_error else theme.DIM
            self.message.setText(session.message)
            self.message.setStyleSheet(f"color: {colour}")
        self.download.setVisible(session.waiting_for_tracker is not None)
        self.task_label.setText(str(task or ""))
        self.bar.setVisible(task is not None)
        self.bar.setValue(round(1000 * task.progress.done) if task and task.progress else 0)
        self.cancel.setVisible(task is not None and task is not session.preview.fitting)
