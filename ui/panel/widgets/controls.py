"""The small widgets that the panes are made of. Setting one from the model never fires it."""

import html
from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from mvoc.ui.panel.widgets import theme

_SLIDER_STEPS = 1000


def label(text: str = "", kind: str = "", wraps: bool = False) -> QLabel:
    """Qt would take a file name with a tag in it for HTML."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wraps)
    made.setObjectName(kind)
    return made


def tip(text: str) -> str:
    """As a paragraph, which wraps."""
    return f"<p>{html.escape(text)}</p>" if text else ""


def finish_typing() -> None:
    """Buttons and menus take no focus, so a field would not hear that it was left."""
    if isinstance(field := QApplication.focusWidget(), QLineEdit | QAbstractSpinBox):
        field.clearFocus()


def button(text: str, tooltip: str, pressed: Callable[[], object]) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip(tooltip))
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.clicked.connect(finish_typing)
    made.clicked.connect(lambda: pressed())
    return made


def row(*parts: QWidget | QLayout | None, margin: int = 0) -> QBoxLayout:
    """None is a gap that stretches."""
    return _filled(QHBoxLayout(), parts, margin)


def column(*parts: QWidget | QLayout | None, margin: int = 0) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin)


def form() -> QFormLayout:
    made = QFormLayout()
    made.setContentsMargins(0, 0, 0, 0)
    made.setVerticalSpacing(2)
    made.setLabelAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    made.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return made


def boxed(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    return made


def scrolled(widget: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(widget)
    return area


def _filled(
    layout: QBoxLayout, parts: Iterable[QWidget | QLayout | None], margin: int
) -> QBoxLayout:
    layout.setContentsMargins(*[margin] * 4)
    layout.setSpacing(4)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


class Strip(QWidget):
    """With a rule along its top."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("strip")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)


class DropDown(QComboBox):
    def __init__(self, tooltip: str, chosen: Callable[[Any], object], letters: int = 8) -> None:
        super().__init__()
        self._choices: dict[str, Any] = {}
        self.setToolTip(tip(tooltip))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(letters)
        self.setMaxVisibleItems(24)
        self.currentTextChanged.connect(lambda text: chosen(self._choices[text]))

    def offer(self, choices: dict[str, Any] | Iterable[str], current: Any) -> None:
        """Values by their labels; or labels that are their own values."""
        choices = choices if isinstance(choices, dict) else {each: each for each in choices}
        with QSignalBlocker(self):
            if list(choices) != list(self._choices):
                self.clear()
                self.addItems(list(choices))
                self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)
            self._choices, values = choices, list(choices.values())
            self.setCurrentIndex(values.index(current) if current in values else -1)

    def paintEvent(self, _event: QPaintEvent) -> None:
        """Flat, as the buttons are. A style sheet would need a picture file for the arrow."""
        is_on, box = self.isEnabled(), QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        x, y = box.right() - 10, box.center().y()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.LINE))
            painter.setBrush(QColor(theme.RAISED if is_on else theme.SUNK))
            painter.drawRoundedRect(box, 3, 3)
            painter.setPen(QColor(theme.TEXT if is_on else theme.FAINT))
            painter.drawPolyline([QPointF(x - 3, y - 1), QPointF(x, y + 2), QPointF(x + 3, y - 1)])
            room = self.rect().adjusted(6, 0, -18, 0)
            text = self.fontMetrics().elidedText(
                self.currentText(), Qt.TextElideMode.ElideMiddle, room.width()
            )
            painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, text)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """The wheel scrolls the pane, and changes nothing on its way."""
        event.ignore()


class Number(QDoubleSpinBox):
    def __init__(
        self, low: float, high: float, decimals: int, entered: Callable[[float], object]
    ) -> None:
        super().__init__(decimals=decimals, minimum=low, maximum=high)
        self.setKeyboardTracking(False)
        self.setSingleStep(10 ** -min(decimals, 2))
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumWidth(46)
        self.valueChanged.connect(entered)
        # Or it would go on taking the viewer's keys.
        self.editingFinished.connect(self.clearFocus)

    def display(self, value: float) -> None:
        if not self.hasFocus():
            with QSignalBlocker(self):
                self.setValue(value)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class _Track(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Slider(QWidget):
    """With a field for typing. `moved` takes the value, and an object that is new for each drag."""

    def __init__(
        self, low: float, high: float, tooltip: str, moved: Callable[[float, object], object]
    ) -> None:
        super().__init__()
        self._low, self._span, self._gesture = low, high - low, object()
        self.track = _Track(Qt.Orientation.Horizontal)
        self.track.setRange(0, _SLIDER_STEPS)
        self.track.setPageStep(_SLIDER_STEPS // 20)
        self.track.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.number = Number(low, high, 0 if self._span > 100 else 2, lambda v: moved(v, None))
        self.number.setFixedWidth(48)
        self.track.sliderPressed.connect(lambda: setattr(self, "_gesture", object()))
        self.track.valueChanged.connect(lambda step: self._slid(step, moved))
        self.setToolTip(tip(tooltip))
        self.setLayout(row(self.track, self.number))

    def display(self, value: float) -> None:
        if not self.track.isSliderDown():
            self.number.display(value)
            with QSignalBlocker(self.track):
                self.track.setValue(round((value - self._low) / self._span * _SLIDER_STEPS))

    def _slid(self, step: int, moved: Callable[[float, object], object]) -> None:
        value = round(self._low + self._span * step / _SLIDER_STEPS, 4)
        self.number.display(value)
        moved(value, self._gesture if self.track.isSliderDown() else None)
