"""Draws the handles, matte clicks and wipe line over the picture, and hit-tests the handles."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QTransform

from mvoc.ui.panel.model.handles import Grip, Handles
from mvoc.ui.panel.widgets import theme

_GRAB_RADIUS = 9
_ROTATE_HANDLE_OFFSET = 22


class Overlay:
    """An element's handles in widget pixels. `view` maps plate pixels to widget pixels."""

    def __init__(self, handles: Handles, view: QTransform, bounds: QRectF) -> None:
        self._corners = [view.map(QPointF(*each)) for each in handles.corners]
        self._box = QRectF(self._corners[0], self._corners[2])
        self._foot = view.map(QPointF(*handles.guide.foot))
        self._knob = QPointF(self._box.center().x(), self._box.top() - _ROTATE_HANDLE_OFFSET)
        tip = handles.shadow_tip
        self._tip = _within(self._foot, view.map(QPointF(*tip)), bounds) if tip else None

    def grip_at(self, point: QPointF) -> Grip | None:
        grips: list[tuple[Grip, QPointF | None]] = [("shadow", self._tip), ("rotate", self._knob)]
        grips += [("scale", corner) for corner in self._corners]
        near = (grip for grip, at in grips if at and QLineF(at, point).length() <= _GRAB_RADIUS)
        return next(near, "move" if self._box.contains(point) else None)

    def draw(self, painter: QPainter) -> None:
        # Draw a dark line under each light one, so that the handles show on any picture.
        for colour, width in ((QColor(0, 0, 0, 110), 3), (None, 1)):
            painter.setPen(QPen(colour or QColor(255, 255, 255, 190), width))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(self._box)
            painter.drawLine(self._knob, self._knob + QPointF(0, _ROTATE_HANDLE_OFFSET))
            if self._tip:
                painter.setPen(QPen(colour or QColor(theme.ACCENT), width + 0.5))
                painter.drawLine(self._foot, self._tip)
        painter.setPen(QPen(QColor(0, 0, 0, 160), 1))
        painter.setBrush(QColor("white"))
        for corner in self._corners:
            painter.drawRect(QRectF(corner.x() - 3, corner.y() - 3, 6, 6))
        painter.drawEllipse(self._knob, 4, 4)
        if self._tip:
            draw_dot(painter, self._tip, theme.ACCENT)


def draw_dot(painter: QPainter, point: QPointF, colour: str) -> None:
    painter.setPen(QPen(QColor(0, 0, 0, 180), 1.5))
    painter.setBrush(QColor(colour))
    painter.drawEllipse(point, 5.5, 5.5)


def draw_wipe(painter: QPainter, area: QRectF, x: float, a: str, b: str) -> None:
    painter.setPen(QColor(255, 255, 255, 200))
    painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
    for name, on_left in ((a, True), (b, False)):
        width = painter.fontMetrics().horizontalAdvance(name) + 12
        tag = QRectF(x - width - 4 if on_left else x + 4, area.top() + 4, width, 18)
        painter.fillRect(tag, QColor(0, 0, 0, 150))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, name)


def _within(foot: QPointF, tip: QPointF, bounds: QRectF) -> QPointF:
    """Return the shadow's `tip`, moved towards the element's `foot` until it is inside `bounds`."""
    inner = bounds.adjusted(_GRAB_RADIUS, _GRAB_RADIUS, -_GRAB_RADIUS, -_GRAB_RADIUS)
    nearer = (foot + (tip - foot) * (share / 50) for share in range(50, 0, -1))
    return next(filter(inner.contains, nearer), tip)
