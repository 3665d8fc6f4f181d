"""The viewer's canvas. It draws the picture, and turns mouse input into zooms, pans and drags."""

from collections.abc import Callable, Iterator
from typing import Literal

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QWidget

from mvoc.bridge.base.errors import LayerId
from mvoc.ui.panel.model import matte_tool
from mvoc.ui.panel.model.handles import Grip, Handles, Point
from mvoc.ui.panel.model.preview.loader import Picture
from mvoc.ui.panel.model.scene_handles import SceneGrip, SceneHandles
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets import theme
from mvoc.ui.panel.widgets.overlay import Overlay, draw_dot, draw_wipe
from mvoc.ui.panel.widgets.scene_overlay import SceneOverlay, marker_area

_HINT = "Drop a plate here, then elements, mattes and keys.\nMovies, stills, sequences and folders."
_MARGIN, _WIPE_REACH = 10, 6
_CURSORS = {
    "move": Qt.CursorShape.SizeAllCursor,
    "scale": Qt.CursorShape.SizeFDiagCursor,
    "rotate": Qt.CursorShape.PointingHandCursor,
    "shadow": Qt.CursorShape.PointingHandCursor,
    "light": Qt.CursorShape.PointingHandCursor,
    "horizon": Qt.CursorShape.SplitVCursor,
    "wipe": Qt.CursorShape.SplitHCursor,
    "matte": Qt.CursorShape.CrossCursor,
}
_AnyGrip = Grip | SceneGrip | Literal["matte", "wipe"]
# Where handles overlap, the pointer takes the first of these: points, then lines, then the box.
_GRIP_ORDER: tuple[_AnyGrip, ...] = (
    "shadow",
    "rotate",
    "scale",
    "light",
    "wipe",
    "horizon",
    "move",
)


class ViewerCanvas(QWidget):
    view_changed = Signal()
    painted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._viewer = session, session.viewer
        # `_zoom` is in widget pixels per plate pixel. If it is None, the picture fits the widget.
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
    def transform(self) -> QTransform:
        """Return the transform from plate pixels to widget pixels."""
        width, height, aspect = self._format()
        middle = self._middle if self._zoom else QPointF(width / 2, height / 2)
        centred = QTransform.fromTranslate(self.width() / 2, self.height() / 2)
        return centred.scale(self.zoom * aspect, self.zoom).translate(-middle.x(), -middle.y())

    @property
    def scene(self) -> SceneHandles | None:
        area = marker_area(self.transform, self._visible_rect())
        return SceneHandles.of(self._session, area) if self.shows_handles else None

    def toggle_handles(self) -> None:
        self.shows_handles = not self.shows_handles
        self.update()

    def fit(self) -> None:
        self._zoom = None
        self._redraw()

    def zoom_to(self, zoom: float, anchor: QPointF | None = None) -> None:
        anchor = anchor or QRectF(self.rect()).center()
        before = QPointF(*self._on_plate(anchor))
        self._zoom = min(max(zoom, 0.02), 64)
        self._middle += before - QPointF(*self._on_plate(anchor))
        self._redraw()

    def readout(self) -> str:
        """Describe the pixel under the pointer: its position (y up) and its linear values."""
        (width, height, _), pictures = self._format(), self._viewer.pictures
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
            painter.fillRect(self.rect(), theme.VIEWER)
            if self._viewer.content:
                self._draw_pictures(painter)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self._draw_tools(painter)
            else:
                self._draw_text(painter, QRectF(self.rect()), "" if self._session.shot else _HINT)
        self.painted.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_to(self.zoom * 1.2 ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, keys = event.position(), event.modifiers()
        if event.button() == Qt.MouseButton.MiddleButton or keys & Qt.KeyboardModifier.AltModifier:
            self._drag = self._pan(point)
        elif event.button() == Qt.MouseButton.LeftButton and self._viewer.content:
            self._press(point, has_control=bool(keys & Qt.KeyboardModifier.ControlModifier))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        if self._drag:
            self._drag(self._pointer)
        else:
            grip = self._grip(self._pointer) or ""
            self.setCursor(_CURSORS.get(grip, Qt.CursorShape.ArrowCursor))
        self.view_changed.emit()

    def mouseReleaseEvent(self, _event: QMouseEvent) -> None:
        self._drag = None

    def _press(self, point: QPointF, has_control: bool) -> None:
        grip, (x, y) = self._grip(point), self._on_plate(point)
        if grip == "matte":
            matte_tool.click(self._session, x, self._format()[1] - y, exclude=has_control)
        elif grip == "wipe":
            self._drag = self._move_wipe
        elif grip and (follow := self._start_drag(grip, (x, y))):
            self._drag = lambda to: follow(self._on_plate(to))
        else:
            boxes = ((name, *each.box) for name, each in reversed(self._viewer.guides.items()))
            hits = (name for name, x0, y0, x1, y1 in boxes if x0 <= x <= x1 and y0 <= y <= y1)
            self._session.select(next((LayerId("element", name) for name in hits), None))

    def _start_drag(self, grip: Grip | SceneGrip, start: Point) -> Callable[[Point], None] | None:
        if grip in ("horizon", "light"):
            return scene.drag(grip) if (scene := self.scene) else None
        return handles.drag(grip, start) if (handles := Handles.of(self._session)) else None

    def _grip(self, point: QPointF) -> _AnyGrip | None:
        if self._session.matting:
            return "matte"
        on_wipe = self._viewer.is_wiping and abs(point.x() - self._wipe_x()) <= _WIPE_REACH
        under = {"wipe" if on_wipe else None, *(each.grip_at(point) for each in self._overlays())}
        return next((grip for grip in _GRIP_ORDER if grip in under), None)

    def _pan(self, start: QPointF) -> Callable[[QPointF], None]:
        # A picture that is sized to fit the widget cannot pan, so fix the zoom as it is now.
        self.zoom_to(self.zoom)
        anchor = QPointF(*self._on_plate(start))

        def pan(to: QPointF) -> None:
            self._middle += anchor - QPointF(*self._on_plate(to))
            self._redraw()

        return pan

    def _move_wipe(self, to: QPointF) -> None:
        self.wipe_share = min(max(self._on_plate(to)[0] / self._format()[0], 0), 1)
        self.update()

    def _redraw(self) -> None:
        self.update()
        self.view_changed.emit()

    def _draw_pictures(self, painter: QPainter) -> None:
        frame, viewer = self._picture_rect(), self._viewer
        parts = [frame, frame.adjusted(self._wipe_x() - frame.left(), 0, 0, 0)]
        names = viewer.a, viewer.b
        for name, picture, part in zip(names, viewer.pictures, parts, strict=False):
            painter.setClipRect(part)
            if picture:
                self._draw_picture(painter, picture, frame)
            else:
                painter.fillRect(part, "black")
                self._draw_text(painter, part, viewer.placeholder_text(name))
        painter.setClipping(False)

    def _draw_picture(self, painter: QPainter, picture: Picture, frame: QRectF) -> None:
        rows, columns = picture.codes.shape[:2]
        image = QImage(picture.codes.data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
        # When zoomed far in, show sharp pixels rather than smoothing them.
        is_close = self._zoom is not None and frame.height() > 3 * rows
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not is_close)
        # Qt scales this format several times faster.
        painter.drawImage(frame, image.convertToFormat(QImage.Format.Format_RGB32))

    def _draw_tools(self, painter: QPainter) -> None:
        viewer, matting = self._viewer, self._session.matting
        if viewer.is_wiping:
            draw_wipe(painter, self._visible_rect(), self._wipe_x(), viewer.a, viewer.b)
        for overlay in () if viewer.playing else self._overlays():
            overlay.draw(painter)
        for click in matting.clicks if matting else ():
            if click.frame == viewer.frame:
                x, y = click.points[0]
                colour = theme.CACHED if click.kind == "click" else theme.ERROR
                draw_dot(painter, self.transform.map(QPointF(x, self._format()[1] - y)), colour)

    def _draw_text(self, painter: QPainter, where: QRectF, text: str) -> None:
        painter.setPen(theme.DIM)
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(where.adjusted(20, 0, -20, 0), flags, text)

    def _overlays(self) -> Iterator[SceneOverlay | Overlay]:
        if scene := self.scene:
            yield SceneOverlay(scene, self.transform, self._visible_rect())
        if self.shows_handles and (handles := Handles.of(self._session)):
            yield Overlay(handles, self.transform, QRectF(self.rect()))

    def _format(self) -> tuple[int, int, float]:
        if (content := self._viewer.content) is None:
            return 16, 9, 1
        header = content.job.plate_header
        return header.width, header.height, header.pixel_aspect

    def _picture_rect(self) -> QRectF:
        return self.transform.mapRect(QRectF(0, 0, *self._format()[:2]))

    def _visible_rect(self) -> QRectF:
        return self._picture_rect().intersected(QRectF(self.rect()))

    def _wipe_x(self) -> float:
        return self._picture_rect().left() + self.wipe_share * self._picture_rect().width()

    def _on_plate(self, point: QPointF) -> Point:
        mapped = self.transform.inverted()[0].map(point)
        return mapped.x(), mapped.y()
