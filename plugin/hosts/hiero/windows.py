"""The progress window and the settings dialog in Hiero."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from hiero import ui

from ... import installation
from . import qt

_WIDTH = 440
_DECIMALS = 4


class ProgressWindow:
    """A non-modal window that shows progress. Closing it does not cancel the task."""

    def __init__(self, cancel: Callable[[], None]) -> None:
        widgets, flags = qt.module("QtWidgets"), qt.module("QtCore").Qt
        self._dialog = _dialog("mvoc")
        self._label, self._bar = widgets.QLabel(), widgets.QProgressBar()
        # Messages quote names and paths, which Qt would otherwise read as HTML.
        self._label.setTextFormat(flags.TextFormat.PlainText)
        self._label.setTextInteractionFlags(flags.TextInteractionFlag.TextSelectableByMouse)
        self._label.setWordWrap(True)
        self._cancel = widgets.QPushButton("Cancel")
        # Without this, a Return key that was meant for the timeline would press Cancel.
        self._cancel.setAutoDefault(False)
        self._cancel.clicked.connect(lambda: cancel())
        layout = widgets.QVBoxLayout(self._dialog)
        for widget in (self._label, self._bar, self._cancel):
            layout.addWidget(widget)

    def show(self) -> None:
        self._dialog.show()

    def report(self, text: str, done: float | None) -> None:
        """Show a message and the fraction done, which is None once the task has ended."""
        self._label.setText(text)
        self._bar.setValue(round(100 * (done or 0)))
        self._bar.setVisible(done is not None)
        self._cancel.setVisible(done is not None)
        if done is None:
            self.show()


def ask_settings(values: dict[str, Any]) -> dict[str, Any] | None:
    """Show the settings dialog. Return the new values, or None if the artist cancels."""
    widgets, dialog = qt.module("QtWidgets"), _dialog("mvoc settings")
    tabs, forms, readers = widgets.QTabWidget(), {}, {}
    for advanced, title in ((False, "Settings"), (True, "Advanced")):
        page = widgets.QWidget()
        forms[advanced] = widgets.QFormLayout(page)
        tabs.addTab(page, title)
    for control in installation.controls():
        widget, readers[control.name] = _field(control, values[control.name])
        widget.setObjectName(control.name)
        widget.setToolTip(control.tooltip)
        forms[control.advanced].addRow(control.label, widget)
    kinds = widgets.QDialogButtonBox.StandardButton
    buttons = widgets.QDialogButtonBox(kinds.Ok | kinds.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    layout = widgets.QVBoxLayout(dialog)
    layout.addWidget(tabs)
    layout.addWidget(buttons)
    # PySide2 and PySide6 both have `exec_`, but only PySide6 has `exec`.
    chosen = {name: read() for name, read in readers.items()} if dialog.exec_() else None
    dialog.deleteLater()
    return chosen


def _dialog(title: str) -> Any:
    dialog = qt.module("QtWidgets").QDialog(ui.mainWindow())
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(_WIDTH)
    return dialog


def _field(control: installation.Control, value: Any) -> tuple[Any, Callable[[], Any]]:
    """Return a widget for the control, and a function that reads the widget's value."""
    widgets = qt.module("QtWidgets")
    if control.kind == "choice":
        menu = widgets.QComboBox()
        menu.addItems(list(control.choices))
        menu.setCurrentText(value)
        return menu, menu.currentText
    if control.kind == "bool":
        box = widgets.QCheckBox()
        box.setChecked(value)
        return box, box.isChecked
    if control.kind == "text":
        line = widgets.QLineEdit(value)
        return line, line.text
    spin = widgets.QSpinBox() if control.kind == "int" else widgets.QDoubleSpinBox()
    if control.kind == "float":
        spin.setDecimals(_DECIMALS)
    spin.setRange(control.lowest, control.highest)
    spin.setValue(value)
    return spin, spin.value
