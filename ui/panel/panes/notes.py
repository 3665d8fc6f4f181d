"""The Notes tab: changes for a range of frames, and what differs between two versions."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QWidget

from mvoc.bridge.shot.look import Look
from mvoc.bridge.shot.notes import Note, as_typed
from mvoc.ui.panel.model.editing import dialling
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets.controls import DropDown, button, column, form, label, row, tip

_TARGETS = [f"{group}.{name}" for group, values in Look().model_dump().items() for name in values]
_NO_VERSIONS = "Choose two versions as A and B to list what differs."


class NotesPane(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._names = session, list[str]()
        self.target = DropDown("The value that the note changes.", lambda _name: None)
        self.target.offer(_TARGETS, "shadow.density")
        self.amount = _text("50%", "A share of the value as it is now, such as 50%, or a number.")
        self.frames = _text("", "Frames such as 1010-1020. The note eases in and out inside them.")
        self.frames.setPlaceholderText("all")
        self.scope = label(kind="dim", wraps=True)
        self.add = button("Add note", "Change this value on these frames only.", self._add)
        self.remove = button("Remove", "Remove the selected note.", self._remove)
        self.list = QListWidget()
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setFixedHeight(90)
        self.differences = label(wraps=True)
        self.differences.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        entry = form(value=self.target, amount=self.amount, frames=self.frames)
        notes = label("Notes", "heading"), entry, self.scope, row(self.add, self.remove), self.list
        versions = label("From A to B", "heading"), self.differences
        self.setLayout(column(*notes, *versions, None, margin=6))

    def refresh(self) -> None:
        session = self._session
        adjust = session.shot.settings.get("adjust", {}) if session.shot else {}
        notes = {x: as_typed(x, y) for x, y in adjust.items() if not Note.of(x, y).is_plain}
        if [*notes.values()] != [self.list.item(n).text() for n in range(self.list.count())]:
            self.list.clear()
            self.list.addItems([*notes.values()])
        self._names = list(notes)
        self.scope.setText(f"For {session.element or 'all elements'}.")
        self.add.setEnabled(bool(session.shot and session.shot.elements))
        self.remove.setEnabled(bool(notes))
        found = session.outputs.differences
        lines = _NO_VERSIONS if found is None else "\n".join(map(str, found))
        self.differences.setText(lines or "Their settings, keys and layers are the same.")

    def _add(self) -> None:
        target = ".".join(filter(None, [self._session.element, self.target.currentText()]))
        typed = target, self.amount.text(), self.frames.text()
        self._session.edit("Add note", lambda shot: dialling.with_note(shot, *typed))

    def _remove(self) -> None:
        name = self._names[self.list.currentRow()]
        self._session.edit("Remove note", partial(dialling.without_entry, name=name))


def _text(text: str, tooltip: str) -> QLineEdit:
    field = QLineEdit(text)
    field.setToolTip(tip(tooltip))
    field.editingFinished.connect(field.clearFocus)
    return field
