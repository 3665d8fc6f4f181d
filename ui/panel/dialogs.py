"""The few questions that the panel asks."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from mvoc.bridge.base.errors import LayerId
from mvoc.bridge.shot.footage import IMAGE_EXTENSIONS, MOVIE_EXTENSIONS
from mvoc.bridge.shot.shot import Role
from mvoc.ui.panel.model.editing import edits
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets.controls import finish_typing

_SHOTS = "Shots (*.otio)"
_FOOTAGE = f"Footage ({' '.join(f'*{each}' for each in IMAGE_EXTENSIONS + MOVIE_EXTENSIONS)})"
_Answer = QMessageBox.StandardButton


class Dialogs:
    def __init__(self, window: QWidget, session: Session) -> None:
        self._window, self._session, self._document = window, session, session.document

    def add_footage(self, role: Role | None = None) -> None:
        title = f"Add {role or 'footage'}: for a sequence, any one frame"
        names, _ = QFileDialog.getOpenFileNames(self._window, title, self._near(), _FOOTAGE)
        if names:
            self._session.drop([Path(name) for name in names], role)

    def open(self, path: Path | None = None) -> None:
        name = path or QFileDialog.getOpenFileName(self._window, "Open", self._near(), _SHOTS)[0]
        if name:
            self.once_let_go(lambda: self._session.open(Path(name)))

    def save(self, then: Callable[[], None] = lambda: None) -> None:
        if self._document.file:
            self._document.save(then=then)
        else:
            self.save_as(then)

    def save_as(self, then: Callable[[], None] = lambda: None) -> None:
        if (shot := self._session.shot) is None:
            return
        offered = str(Path(self._near(), f"{shot.name}.otio"))
        name, _ = QFileDialog.getSaveFileName(self._window, "Save the shot", offered, _SHOTS)
        if name.lower().endswith(".otio"):
            self._document.save(Path(name), then)
        elif name:
            # The dialog has not asked about a file of this name.
            self._document.save(Path(f"{name}.otio"), then, replace=False)

    def once_saved(self, then: Callable[[], None]) -> None:
        """For what needs a folder, and so needs the shot to have a file."""
        if self._document.work_folder:
            then()
        else:
            self.save_as(then)

    def once_let_go(self, then: Callable[[], None]) -> None:
        finish_typing()
        if not self._may_stop_work():
            return
        if not self._document.is_dirty:
            then()
            return
        choices = _Answer.Save | _Answer.Discard | _Answer.Cancel
        answer = QMessageBox.question(
            self._window, "mvoc", "Save the changes to this shot?", choices
        )
        if answer == _Answer.Save:
            self.save(then)
        elif answer == _Answer.Discard:
            self._document.discard()
            then()

    def _may_stop_work(self) -> bool:
        if self._session.outputs.task is None:
            return True
        question = "Stop the render? Its finished frames are kept."
        return QMessageBox.question(self._window, "mvoc", question) == _Answer.Yes

    def paint(self) -> None:
        shot, frame = self._session.shot, self._session.viewing.frame
        key = shot and edits.clip_of(shot, LayerId("key", str(frame)))
        # Dials would overrule what is painted, so they go into a new file.
        if shot and key and frame not in shot.look_keys:
            self._hand_over(key.files()[0])
        else:
            self.once_saved(lambda: self._session.make_key(propose=False, then=self._hand_over))

    def _hand_over(self, path: Path) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(path))
        self._session.say(f"Paint on {path} and save it flattened. Each save is read again.")

    def _near(self) -> str:
        file, shot = self._document.file, self._session.shot
        if file or shot is None:
            return str(file.path.parent) if file else ""
        footage = shot.plate.footage
        return str(footage.path.parents[footage.kind == "sequence"])
