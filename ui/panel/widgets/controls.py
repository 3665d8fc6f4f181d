"""Small widgets and layout helpers. `display` and `offer` update a widget without its callback."""

import html
from collections.abc import Callable, Iterable
from functools import partial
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
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSlider,
    QToolButton,
    QWidget,
)

from mvoc.ui.panel.model.runner import Callback
from mvoc.ui.panel.widgets import theme

_SLIDER_STEPS = 1000


def label(text: str = "", kind: str = "", wraps: bool = False) -> QLabel:
    """Make a plain-text label, so that Qt never reads a file name as HTML."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wraps)
    widget.setObjectName(kind)
    return widget


def tip(text: str) -> str:
    """Format a tooltip as an HTML paragraph, which Qt wraps."""
    return f"<p>{html.escape(text)}</p>" if text else ""


def finish_typing() -> None:
    """Commit any half-typed field. Buttons and menus take no focus, so they do not commit it."""
    if isinstance(field := QApplication.focusWidget(), QLineEdit | QAbstractSpinBox):
        field.clearFocus()


def button(text: str, tooltip: str, pressed: Callback, checkable: bool = False) -> QPushButton:
    widget = QPushButton(text)
    widget.setCheckable(checkable)
    widget.setToolTip(tip(tooltip))
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.clicked.connect(finish_typing)
    widget.clicked.connect(lambda: pressed())
    return widget


def _box(
    direction: QBoxLayout.Direction,
    *parts: QWidget | QLayout | None,
    margin: int = 0,
    spacing: int = 4,
    stretch: QWidget | None = None,
) -> QBoxLayout:
    """Lay out `parts` in a line. Spare room goes to the `stretch` widget, or to a None part."""
    layout = QBoxLayout(direction)
    layout.setContentsMargins(*[margin] * 4)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part, stretch=int(part is stretch))
    return layout


row = partial(_box, QBoxLayout.Direction.LeftToRight)
column = partial(_box, QBoxLayout.Direction.TopToBottom)


def form(**rows: QWidget) -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(2)
    layout.setLabelAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for text, widget in rows.items():
        layout.addRow(text, widget)
    return layout


def boxed(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def fold(title: str, contents: QWidget) -> QToolButton:
    """Make a heading that shows and hides `contents`."""
    toggle = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    toggle.setText(title)
    toggle.setCheckable(True)
    toggle.setObjectName("fold")
    toggle.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def unfold(is_open: bool) -> None:
        contents.setVisible(is_open)
        toggle.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)

    toggle.toggled.connect(unfold)
    unfold(False)
    return toggle


def scrolled(widget: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(widget)
    return area


class Strip(QWidget):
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
        """Set the choices (a label-to-value dict, or plain strings), and select `current`."""
        choices = choices if isinstance(choices, dict) else {each: each for each in choices}
        with QSignalBlocker(self):
            if list(choices) != list(self._choices):
                self.clear()
                self.addItems(list(choices))
                self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)
            self._choices, values = choices, list(choices.values())
            self.setCurrentIndex(values.index(current) if current in values else -1)

    def paintEvent(self, _event: QPaintEvent) -> None:
        """Paint a flat box by hand, since a style sheet would need an image file for the arrow."""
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
            elide = Qt.TextElideMode.ElideMiddle
            text = self.fontMetrics().elidedText(self.currentText(), elide, room.width())
            painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, text)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Pass the wheel on, so that scrolling a pane never changes a value."""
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
        # Release the focus, or the field would keep swallowing the viewer's shortcuts.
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
    """A slider with a number field.

    It calls `moved(value, gesture)`. `gesture` is one object for a whole drag, and otherwise None.
    """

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
        self.track.valueChanged.connect(lambda step: self._on_slide(step, moved))
        self.setToolTip(tip(tooltip))
        self.setLayout(row(self.track, self.number))

    def display(self, value: float) -> None:
        if not self.track.isSliderDown():
            self.number.display(value)
            with QSignalBlocker(self.track):
                self.track.setValue(round((value - self._low) / self._span * _SLIDER_STEPS))

    def _on_slide(self, step: int, moved: Callable[[float, object], object]) -> None:
        value = round(self._low + self._span * step / _SLIDER_STEPS, 4)
        self.number.display(value)
        moved(value, self._gesture if self.track.isSliderDown() else None)
