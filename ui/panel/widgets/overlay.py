"""Draws handles and clicks over the picture, and says which handle is under the pointer."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QTransform

from mvoc.ui.panel.model.handles import Grip, Handles
from mvoc.ui.panel.widgets import theme

_REACH = 9
_STALK = 22


class Overlay:
    """`view` maps the plate's pixels to the widget's."""

    def __init__(self, handles: Handles, view: QTransform, bounds: QRectF) -> None:
        self._corners = [view.map(QPointF(*each)) for each in handles.corners]
        self._box = QRectF(self._corners[0], self._corners[2])
        self._foot = view.map(QPointF(*handles.guide.foot))
        self._knob = QPointF(self._box.center().x(), self._box.top() - _STALK)
        tip = handles.shadow_tip
        self._tip = _within(self._foot, view.map(QPointF(*tip)), bounds) if tip else None

    def grip_at(self, point: QPointF) -> Grip | None:
        grips: list[tuple[Grip, QPointF | None]] = [("shadow", self._tip), ("rotate", self._knob)]
        grips += [("scale", corner) for corner in self._corners]
        near = (grip for grip, at in grips if at and QLineF(at, point).length() <= _REACH)
        return next(near, "move" if self._box.contains(point) else None)

    def draw(self, painter: QPainter) -> None:
        # A dark line under each light one shows on any picture.
        for colour, width in ((QColor(0, 0, 0, 110), 3), (None, 1)):
            painter.setPen(QPen(colour or QColor(255, 255, 255, 190), width))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(self._box)
            painter.drawLine(self._knob, self._knob + QPointF(0, _STALK))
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


def _within(foot: QPointF, tip: QPointF, bounds: QRectF) -> QPointF:
    """A long shadow's handle stops short of the edge, where it can still be reached."""
    inner = bounds.adjusted(_REACH, _REACH, -_REACH, -_REACH)
    nearer = (foot + (tip - foot) * (share / 50) for share in range(50, 0, -1))
    return next(filter(inner.contains, nearer), tip)
