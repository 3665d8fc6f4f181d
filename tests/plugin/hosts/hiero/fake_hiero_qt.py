"""A fake of the small part of PySide that the plugin uses."""

import re
from enum import Flag
from types import SimpleNamespace

Qt = SimpleNamespace(
    TextFormat=SimpleNamespace(PlainText=0, AutoText=2),
    TextInteractionFlag=SimpleNamespace(TextSelectableByMouse=1),
)


def _keeping(field):
    return lambda self, value: setattr(self, field, value)


class Signal:
    def __init__(self):
        self._slots = []

    def connect(self, slot):
        self._slots.append(slot)

    def emit(self):
        for slot in self._slots:
            slot()


class QWidget:
    def __init__(self, parent=None):
        self._parent, self._children, self._name, self._visible = parent, [], "", True
        if parent:
            parent._children.append(self)

    setObjectName, setToolTip = _keeping("_name"), _keeping("_tooltip")
    setVisible, setMinimumWidth = _keeping("_visible"), _keeping("_width")
    setWindowTitle = _keeping("_title")

    def show(self):
        self._visible = True

    def deleteLater(self):
        self._parent._children.remove(self)

    def _find(self, kind, name=""):
        """Return this widget if it matches, or else the first match inside it."""
        if isinstance(self, kind) and self._name == name:
            return self
        return next(filter(None, (child._find(kind, name) for child in self._children)), None)


class QDialog(QWidget):
    def __init__(self, parent):
        super().__init__(parent)
        self._visible, self._result = False, None

    def accept(self):
        self._result = 1

    def reject(self):
        self._result = 0

    def exec_(self):
        """Have the main window's `_artist` fill in the dialog. It must press a button."""
        self._parent._artist(self)
        assert self._result is not None
        return self._result


class QVBoxLayout:
    def __init__(self, owner):
        self._owner = owner

    def addWidget(self, widget):
        self._owner._children.append(widget)


class QFormLayout(QVBoxLayout):
    def addRow(self, label, widget):
        self.addWidget(widget)


class QTabWidget(QWidget):
    def addTab(self, page, title):
        self._children.append(page)


class QLabel(QWidget):
    _text, _format = "", Qt.TextFormat.AutoText
    setText, setTextFormat = _keeping("_text"), _keeping("_format")
    setWordWrap, setTextInteractionFlags = _keeping("_wraps"), _keeping("_interaction")

    def _shown(self):
        is_plain = self._format == Qt.TextFormat.PlainText
        return self._text if is_plain else re.sub("<[^>]*>", "", self._text)


class QProgressBar(QWidget):
    def setValue(self, value):
        assert isinstance(value, int)
        self._value = value


class QPushButton(QWidget):
    def __init__(self, text):
        super().__init__()
        self.clicked = Signal()

    setAutoDefault = _keeping("_default")


class QDialogButtonBox(QWidget):
    StandardButton = Flag("StandardButton", "Ok Cancel")

    def __init__(self, buttons):
        super().__init__()
        self.accepted, self.rejected = Signal(), Signal()


class QComboBox(QWidget):
    def addItems(self, texts):
        self._texts, self._value = texts, texts[0]

    def setCurrentText(self, text):
        self._value = text if text in self._texts else self._value

    def currentText(self):
        return self._value

    _enter = setCurrentText


class QCheckBox(QWidget):
    _value = False
    setChecked = _enter = _keeping("_value")

    def isChecked(self):
        return self._value


class QLineEdit(QWidget):
    def __init__(self, text):
        super().__init__()
        self._value = text

    def text(self):
        return self._value

    _enter = _keeping("_value")


class QSpinBox(QWidget):
    _range, _decimals, _value = (0, 99), None, 0

    def setRange(self, lowest, highest):
        self._range = lowest, highest

    def setValue(self, value):
        self._value = round(min(max(value, self._range[0]), self._range[1]), self._decimals)

    def value(self):
        return self._value

    _enter = setValue


class QDoubleSpinBox(QSpinBox):
    _decimals = 2
    setDecimals = _keeping("_decimals")


class QAction:
    def __init__(self):
        self.triggered, self._enabled = Signal(), True

    setEnabled = _keeping("_enabled")


class QMenu:
    def __init__(self):
        self._entries = {}

    def addMenu(self, title):
        return self._entries.setdefault(title, QMenu())

    def addAction(self, text):
        return self._entries.setdefault(text, QAction())
