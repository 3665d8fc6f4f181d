"""The picture: zoom and pan, the wipe, and whatever the pointer does to the shot."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from mvoc.bridge.base.errors import LayerId
from mvoc.ui.panel.model.handles import Handles, Point
from mvoc.ui.panel.model.preview.loader import Picture
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets import theme
from mvoc.ui.panel.widgets.overlay import Overlay, draw_dot

_EMPTY = (
    "Drop a plate here, then elements, mattes and keys.\nMovies, stills, sequences and folders."
)
_MARGIN, _WIPE_REACH = 10, 6
_CURSORS = {
    "move": Qt.CursorShape.SizeAllCursor,
    "scale": Qt.CursorShape.SizeFDiagCursor,
    "rotate": Qt.CursorShape.PointingHandCursor,
    "shadow": Qt.CursorShape.PointingHandCursor,
    "wipe": Qt.CursorShape.SplitHCursor,
    "matte": Qt.CursorShape.CrossCursor,
}


class Viewer(QWidget):
    # The zoom, or the place of the pointer, has changed.
    looked = Signal()
    painted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._viewing = session, session.viewing
        # None fits the picture. Else widget pixels to a plate pixel, and the point in the middle.
        self._zoom: float | None = None
        self._middle, self.wipe_share, self.shows_handles = QPointF(), 0.5, True
        self._pointer: QPointF | None = None
        self._drag: Callable[[QPointF], None] | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(320, 180)

    @property
    def zoom(self) -> float:
        width, height, aspect = self._format()
        room = self.width() - 2 * _MARGIN, self.height() - 2 * _MARGIN
        return self._zoom or min(room[0] / (width * aspect), room[1] / height)

    @property
    def view(self) -> QTransform:
        """From the plate's pixels to the widget's."""
        width, height, aspect = self._format()
        middle = self._middle if self._zoom else QPointF(width / 2, height / 2)
        centred = QTransform.fromTranslate(self.width() / 2, self.height() / 2)
        return centred.scale(self.zoom * aspect, self.zoom).translate(-middle.x(), -middle.y())

    def fit(self) -> None:
        self._zoom = None
        self._moved()

    def zoom_to(self, zoom: float, about: QPointF | None = None) -> None:
        about = about or QRectF(self.rect()).center()
        fixed = QPointF(*self._on_plate(about))
        self._zoom = min(max(zoom, 0.02), 64)
        self._middle += fixed - QPointF(*self._on_plate(about))
        self._moved()

    def readout(self) -> str:
        """The pixel under the pointer, with y up as in Nuke, in linear light."""
        (width, height, _), pictures = self._format(), self._viewing.pictures
        if self._pointer is None:
            return ""
        x, y = self._on_plate(self._pointer)
        picture = pictures[-1 if x > self.wipe_share * width else 0]
        if picture is None or not (0 <= x < width and 0 <= y < height):
            return ""
        rows, columns = picture.linear.shape[:2]
        values = picture.linear[int(y * rows / height), int(x * columns / width)]
        listed = "  ".join(f"{c} {v:.4f}" for c, v in zip("RGBA", values.tolist(), strict=False))
        return f"x {int(x)}  y {height - 1 - int(y)}     {listed}"

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.VIEWER))
            if self._viewing.scene:
                self._draw_pictures(painter)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self._draw_tools(painter)
            else:
                self._write(painter, QRectF(self.rect()), "" if self._session.shot else _EMPTY)
        self.painted.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_to(self.zoom * 1.2 ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, keys = event.position(), event.modifiers()
        if event.button() == Qt.MouseButton.MiddleButton or keys & Qt.KeyboardModifier.AltModifier:
            self._drag = self._pan(point)
        elif event.button() == Qt.MouseButton.LeftButton and self._viewing.scene:
            self._press(point, is_with_control=bool(keys & Qt.KeyboardModifier.ControlModifier))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        if self._drag:
            self._drag(self._pointer)
        else:
            self.setCursor(
                _CURSORS.get(self._grip(self._pointer) or "", Qt.CursorShape.ArrowCursor)
            )
        self.looked.emit()

    def mouseReleaseEvent(self, _event: QMouseEvent) -> None:
        self._drag = None

    def _press(self, point: QPointF, is_with_control: bool) -> None:
        grip, (x, y), handles = self._grip(point), self._on_plate(point), Handles.of(self._session)
        if grip == "matte":
            self._session.click(x, self._format()[1] - y, is_on_it=not is_with_control)
        elif grip == "wipe":
            self._drag = self._move_wipe
        elif handles and (own := self._overlay(handles).grip_at(point)) and self.shows_handles:
            follow = handles.drag(own, (x, y))
            self._drag = lambda to: follow(self._on_plate(to))
        else:
            under = (
                n for n, each in reversed(self._viewing.guides.items()) if _holds(each.box, x, y)
            )
            self._session.select(next((LayerId("element", name) for name in under), None))

    def _grip(self, point: QPointF) -> str | None:
        if self._session.matting:
            return "matte"
        handles = Handles.of(self._session) if self.shows_handles else None
        grip = self._overlay(handles).grip_at(point) if handles else None
        on_wipe = self._viewing.is_wiping and abs(point.x() - self._wipe_x()) <= _WIPE_REACH
        return "wipe" if on_wipe and grip in (None, "move") else grip

    def _pan(self, start: QPointF) -> Callable[[QPointF], None]:
        self.zoom_to(self.zoom)
        held = QPointF(*self._on_plate(start))

        def pan(to: QPointF) -> None:
            self._middle += held - QPointF(*self._on_plate(to))
            self._moved()

        return pan

    def _move_wipe(self, to: QPointF) -> None:
        self.wipe_share = min(max(self._on_plate(to)[0] / self._format()[0], 0), 1)
        self.update()

    def _moved(self) -> None:
        self.update()
        self.looked.emit()

    def _draw_pictures(self, painter: QPainter) -> None:
        frame, viewing = self._frame(), self._viewing
        parts = [frame, frame.adjusted(self._wipe_x() - frame.left(), 0, 0, 0)]
        for name, picture, part in zip(
            (viewing.a, viewing.b), viewing.pictures, parts, strict=False
        ):
            painter.setClipRect(part)
            painter.fillRect(part, QColor("black"))
            if picture:
                self._draw_picture(painter, picture, frame)
            else:
                self._write(painter, part, viewing.absence(name))
        painter.setClipping(False)

    def _draw_picture(self, painter: QPainter, picture: Picture, frame: QRectF) -> None:
        rows, columns = picture.codes.shape[:2]
        image = QImage(picture.codes.data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
        # Someone who has zoomed far in wants to see the pixels.
        is_close = self._zoom is not None and frame.height() > 3 * rows
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not is_close)
        painter.drawImage(frame, image)

    def _draw_tools(self, painter: QPainter) -> None:
        viewing, matting = self._viewing, self._session.matting
        if viewing.is_wiping:
            self._draw_wipe(painter)
        if self.shows_handles and not viewing.playing and (handles := Handles.of(self._session)):
            self._overlay(handles).draw(painter)
        for click in matting.clicks if matting else ():
            if click.frame == viewing.frame:
                x, y = click.points[0]
                colour = theme.CACHED if click.kind == "click" else theme.ERROR
                draw_dot(painter, self.view.map(QPointF(x, self._format()[1] - y)), colour)

    def _draw_wipe(self, painter: QPainter) -> None:
        seen, x = self._frame().intersected(QRectF(self.rect())), self._wipe_x()
        painter.setPen(QColor(255, 255, 255, 200))
        painter.drawLine(QPointF(x, seen.top()), QPointF(x, seen.bottom()))
        for name, on_left in ((self._viewing.a, True), (self._viewing.b, False)):
            width = painter.fontMetrics().horizontalAdvance(name) + 12
            tag = QRectF(x - width - 4 if on_left else x + 4, seen.top() + 4, width, 18)
            painter.fillRect(tag, QColor(0, 0, 0, 150))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, name)

    def _write(self, painter: QPainter, where: QRectF, text: str) -> None:
        painter.setPen(QColor(theme.DIM))
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(where.adjusted(20, 0, -20, 0), flags, text)

    def _overlay(self, handles: Handles) -> Overlay:
        return Overlay(handles, self.view, QRectF(self.rect()))

    def _format(self) -> tuple[int, int, float]:
        if (scene := self._viewing.scene) is None:
            return 16, 9, 1
        header = scene.job.plate_header
        return header.width, header.height, header.pixel_aspect

    def _frame(self) -> QRectF:
        return self.view.mapRect(QRectF(0, 0, *self._format()[:2]))

    def _wipe_x(self) -> float:
        return self._frame().left() + self.wipe_share * self._frame().width()

    def _on_plate(self, point: QPointF) -> Point:
        mapped = self.view.inverted()[0].map(point)
        return mapped.x(), mapped.y()


def _holds(box: tuple[float, float, float, float], x: float, y: float) -> bool:
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]
