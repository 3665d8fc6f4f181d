"""The Settings tab. Its controls are generated from the declarations in `Settings`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from mvoc.bridge.shot import settings
from mvoc.bridge.shot.controls import control_value, controls
from mvoc.ui.panel.model.editing import edits
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets.controls import DropDown, Number, boxed, column, fold, form, label, tip

CONTROLS = {control["name"]: control for control in controls(left_out=())}


class Knob(NamedTuple):
    widget: QWidget
    display: Callable[[Any], None]


class SettingsPane(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.knobs, self._labels = session, dict[str, Knob](), dict[str, QWidget]()
        everyday, advanced = form(), form()
        for name, control in CONTROLS.items():
            self.knobs[name] = _knob(control, partial(set_setting, session, name))
            self._labels[name] = label(control["label"])
            for each in (self._labels[name], self.knobs[name].widget):
                each.setToolTip(tip(control["tooltip"]))
            rows = advanced if control["advanced"] else everyday
            rows.addRow(self._labels[name], self.knobs[name].widget)
        self.advanced = boxed(advanced)
        self.fold = fold("Advanced", self.advanced)
        self.setLayout(column(everyday, self.fold, self.advanced, None, margin=6))

    def refresh(self) -> None:
        shot = self._session.shot
        chosen = shot.settings if shot else {}
        has_model = settings.resolve(chosen).method == "diffusion"
        for name, knob in self.knobs.items():
            knob.display(control_value(CONTROLS[name], chosen))
            for each in (knob.widget, self._labels[name]):
                each.setEnabled(bool(shot) and (has_model or name in (*settings.GENERAL, "model")))


def set_setting(session: Session, name: str, value: Any) -> None:
    change = partial(edits.with_setting, name=name, value=value)
    session.edit(f"Set {CONTROLS[name]['label']}", change)


def _knob(control: dict[str, Any], entered: Callable[[Any], None]) -> Knob:
    kind = control["kind"]
    if kind == "choice":
        menu = DropDown("", entered)
        return Knob(menu, partial(menu.offer, control["choices"]))
    if kind == "bool":
        box = QCheckBox()
        box.clicked.connect(entered)
        return Knob(box, box.setChecked)
    if kind == "text":
        return _text(entered)
    low, high = control["lowest"], control["highest"]
    if kind == "int":
        number = Number(low, high, 0, lambda value: entered(round(value)))
    else:
        number = Number(low, high, 2, entered)
    return Knob(number, number.display)


def _text(entered: Callable[[Any], None]) -> Knob:
    field = QLineEdit()

    def finish() -> None:
        if field.isModified():
            field.setModified(False)
            entered(field.text())
        field.clearFocus()

    def display(text: str) -> None:
        if not field.isModified() and text != field.text():
            field.setText(text)

    field.editingFinished.connect(finish)
    return Knob(field, display)
