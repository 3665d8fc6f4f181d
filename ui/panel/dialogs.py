"""The panel's file dialogs and confirmations, and the actions that may need one first."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

from mvoc.bridge.base.errors import LayerId
from mvoc.bridge.models.locate import DEFAULT_EDITOR
from mvoc.bridge.shot.footage import IMAGE_EXTENSIONS, MOVIE_EXTENSIONS
from mvoc.bridge.shot.shot import Role
from mvoc.bridge.work.inpaint import Inpainter
from mvoc.ui.panel.model.editing import edits
from mvoc.ui.panel.model.runner import Callback
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets.controls import finish_typing

_SHOTS = "Shots (*.otio)"
_FOOTAGE = f"Footage ({' '.join(f'*{each}' for each in IMAGE_EXTENSIONS + MOVIE_EXTENSIONS)})"
_DELIVERIES = {
    "A folder of EXR frames (*)": "exr",
    "A folder of DPX frames (*)": "dpx",
    "A folder of PNG frames (*)": "png",
    "A ProRes 4444 movie (*.mov)": "prores",
}
_Answer = QMessageBox.StandardButton


class Dialogs:
    def __init__(self, window: QWidget, session: Session) -> None:
        self._window, self._session, self._document = window, session, session.document

    def add_footage(self, role: Role | None = None) -> None:
        title = f"Add {role or 'footage'}: for a sequence, choose any frame"
        names, _ = QFileDialog.getOpenFileNames(self._window, title, self._start_folder(), _FOOTAGE)
        if names:
            self._session.drop([Path(name) for name in names], role)

    def choose_shot(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self._window, "Open", self._start_folder(), _SHOTS)
        if name:
            self.open(Path(name))

    def open(self, path: Path) -> None:
        self.confirm_close(lambda: self._session.open(path))

    def save(self, on_done: Callback = lambda: None) -> None:
        if self._document.file:
            self._document.save(on_done=on_done)
        else:
            self.save_as(on_done)

    def save_as(self, on_done: Callback = lambda: None) -> None:
        if (shot := self._session.shot) is None:
            return
        offered = str(Path(self._start_folder(), f"{shot.name}.otio"))
        name, _ = QFileDialog.getSaveFileName(self._window, "Save the shot", offered, _SHOTS)
        if name.lower().endswith(".otio"):
            self._document.save(Path(name), on_done)
        elif name:
            # The dialog checked only the name without ".otio", so refuse to overwrite a file.
            self._document.save(Path(f"{name}.otio"), on_done, replace=False)

    def ensure_saved(self, on_done: Callback) -> None:
        """Call `on_done` once the shot has a file. If it has none yet, show Save As first."""
        if self._document.work_folder:
            on_done()
        else:
            self.save_as(on_done)

    def confirm_close(self, on_done: Callback) -> None:
        """Ask about any running render and unsaved changes. Call `on_done` unless cancelled."""
        finish_typing()
        ask = partial(QMessageBox.question, self._window, "mvoc")
        is_rendering = self._session.outputs.task is not None
        if is_rendering and ask("Stop the render? Its finished frames are kept.") != _Answer.Yes:
            return
        if not self._document.is_dirty:
            on_done()
            return
        choices = _Answer.Save | _Answer.Discard | _Answer.Cancel
        answer = ask("Save the changes to this shot?", choices)
        if answer == _Answer.Save:
            self.save(on_done)
        elif answer == _Answer.Discard:
            self._document.delete_backup()
            on_done()

    def paint(self) -> None:
        shot, frame = self._session.shot, self._session.viewer.frame
        key = shot and edits.clip_of(shot, LayerId("key", str(frame)))
        # Reuse this frame's painted key, unless the frame also has dialled values. Those would
        # override the painting, so write a new key image that includes them.
        if shot and key and frame not in shot.dialled_keys:
            self._open_for_painting(key.files()[0])
        else:
            self.ensure_saved(lambda: self._session.make_key(False, self._open_for_painting))

    def export(self) -> None:
        if (version := self._session.outputs.to_send) and (shot := self._session.shot):
            offered = str(Path(self._start_folder(), f"{shot.name}_{version.name}"))
            title, filters = f"Export {version.name}", ";;".join(_DELIVERIES)
            name, chosen = QFileDialog.getSaveFileName(self._window, title, offered, filters)
            if name:
                is_movie = name.lower().endswith(".mov") or _DELIVERIES[chosen] == "prores"
                path = Path(f"{name.removesuffix('.mov')}.mov" if is_movie else name)
                self._session.outputs.export(path, "prores" if is_movie else _DELIVERIES[chosen])

    def propose_from_instruction(self) -> None:
        question = "What should change? Leave this empty to relight the elements and add shadows."
        prompt, is_accepted = QInputDialog.getText(self._window, "Propose a key", question)
        if is_accepted:
            model = Inpainter(model=DEFAULT_EDITOR, prompt=prompt)
            self.ensure_saved(partial(self._session.make_key, model))

    def _open_for_painting(self, path: Path) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(path))
        self._session.notify(
            f"Paint on {path} and save it flattened. The panel then reads it as the key."
        )

    def _start_folder(self) -> str:
        file, shot = self._document.file, self._session.shot
        if file or shot is None:
            return str(file.path.parent) if file else ""
        footage = shot.plate.footage
        folder = footage.path.parent
        return str(folder.parent if footage.kind == "sequence" else folder)
