"""The timebar, which shows the playhead, the keys, the trust, and the finished frames."""

from collections.abc import Iterable

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QWidget

from mvoc.bridge.base.frames import FrameRange, frame_runs
from mvoc.ui.panel.model.editing.edits import all_key_frames
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets import theme
from mvoc.ui.panel.widgets.controls import tip

_HEIGHT, _MARGIN, _LABEL_ROOM = 40, 6, 52
_LEGEND = (
    "Diamonds are keys (hollow if dialled). Green frames are cached, and grey are rendered. Red "
    "rises where the keys' paint is losing trust, and a cross marks where a key would help most."
)
# The bar of a frame that has lost all trust is this many pixels high.
_DOUBT_HEIGHT = 18
_STEPS = [each * 10**power for power in range(6) for each in (1, 2, 5)]


class Timebar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._viewer = session, session.viewer
        self.setFixedHeight(_HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setToolTip(tip(_LEGEND))

    def cell(self, frame: int) -> QRectF:
        frames = self._viewer.frames or FrameRange.starting(frame, 1)
        width = (self.width() - 2 * _MARGIN) / frames.count
        return QRectF(_MARGIN + (frame - frames.first) * width, 0, width, _HEIGHT)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if frames := self._viewer.frames:
            first = self.cell(frames.first)
            offset = int((event.position().x() - first.left()) // first.width())
            self._viewer.play(0)
            self._viewer.go_to(frames.first + offset)

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.WELL))
            if frames := self._viewer.frames:
                version = self._session.outputs.versions.get(self._viewer.a)
                self._draw_bar(painter, version.frames if version else (), theme.DIM)
                self._draw_bar(painter, self._viewer.loader.cached_frames(), theme.CACHED)
                self._draw_trust(painter)
                self._draw_ticks(painter, frames)
                self._draw_playhead(painter)
                self._draw_keys(painter)

    def _draw_bar(self, painter: QPainter, frames: Iterable[int], colour: str) -> None:
        for run in frame_runs(frames):
            span = self.cell(run.first).united(self.cell(run.last))
            painter.fillRect(span.adjusted(0, _HEIGHT - 3, 0, 0), QColor(colour))

    def _draw_trust(self, painter: QPainter) -> None:
        if (report := self._session.preview.fit.carry) is None:
            return
        colour = QColor(theme.ERROR)
        colour.setAlphaF(0.35)
        for frame, trust in report.trust.items():
            top = _HEIGHT - 3 - _DOUBT_HEIGHT * (1 - trust)
            painter.fillRect(self.cell(frame).adjusted(0, top, 0, -3), colour)
        if report.next_key is not None:
            x = round(self.cell(report.next_key).center().x())
            for arm in (QRectF(x - 4, 28, 10, 2), QRectF(x, 24, 2, 10)):
                painter.fillRect(arm, QColor(theme.KEY))

    def _draw_ticks(self, painter: QPainter, frames: FrameRange) -> None:
        width = self.cell(frames.first).width()
        # Choose the smallest steps, in frames, that leave room between ticks and between labels.
        tick, label = (next(s for s in _STEPS if s * width >= room) for room in (6, _LABEL_ROOM))
        for frame in frames.numbers[-frames.first % tick :: tick]:
            x, has_label = self.cell(frame).center().x(), frame % label == 0
            painter.fillRect(QRectF(round(x), 18, 1, 8 if has_label else 4), QColor(theme.FAINT))
            if has_label and abs(x - self.cell(self._viewer.frame).center().x()) > 36:
                painter.setPen(QColor(theme.DIM))
                painter.drawText(self._tag(x), Qt.AlignmentFlag.AlignCenter, str(frame))

    def _draw_playhead(self, painter: QPainter) -> None:
        x = self.cell(self._viewer.frame).center().x()
        painter.fillRect(QRectF(round(x) - 0.5, 16, 2, _HEIGHT - 16), QColor(theme.ACCENT))
        painter.setPen(QColor(theme.ACCENT))
        painter.drawText(self._tag(x), Qt.AlignmentFlag.AlignCenter, str(self._viewer.frame))

    def _draw_keys(self, painter: QPainter) -> None:
        shot = self._session.shot
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(theme.KEY))
        for frame in all_key_frames(shot) if shot else ():
            x = self.cell(frame).center().x() + 0.5
            painter.setBrush(QColor(theme.KEY if shot and frame in shot.key_frames else theme.WELL))
            corners = ((0, -5), (5, 0), (0, 5), (-5, 0))
            painter.drawPolygon(QPolygonF([QPointF(x + dx, 29 + dy) for dx, dy in corners]))

    def _tag(self, x: float) -> QRectF:
        return QRectF(min(max(x - 22, 0), self.width() - 44), 1, 44, 16)
