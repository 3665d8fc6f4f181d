"""A test driver that works the panel's widgets with the pointer and keys, as an artist would."""

import time

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QStyle

from mvoc.ui.panel.model.editing.sliders import SLIDERS
from mvoc.ui.panel.model.handles import Handles

LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Artist:
    def __init__(self, window, others=()):
        """Wrap `window`. `others` lists the child processes that existed before it opened."""
        self.window, self.session, self.others = window, window.session, others
        self.canvas, self.viewer = window.viewer_pane.canvas, window.session.viewer

    def until(self, condition, timeout_s=90):
        deadline = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline, (self.session.message, self.session.problems)
            QApplication.processEvents()
            time.sleep(0.003)
        QApplication.processEvents()

    def settle(self):
        """Wait until no task is running and the viewer is up to date."""
        self.until(lambda: self.session.is_idle)
        self.window.refresh()

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        details = QPointF(400, 300), Qt.DropAction.CopyAction, data, LEFT, NO_KEYS
        for kind in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(self.window, kind(*details))
        self.settle()

    def press(self, keys):
        QTest.keySequence(self.window, QKeySequence(keys))
        QApplication.processEvents()

    def click(self, widget, at=None, keys=NO_KEYS):
        assert widget.isEnabled()
        QTest.mouseClick(widget, LEFT, keys, at or widget.rect().center())
        QApplication.processEvents()

    def type_in(self, field, text):
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, f"{text}\r")
        QApplication.processEvents()

    def choose(self, menu, text):
        assert menu.findText(text) >= 0, [menu.itemText(index) for index in range(menu.count())]
        menu.setCurrentText(text)
        QApplication.processEvents()

    def select(self, title):
        layers = self.window.layers.list
        index = [row.title for row in layers.rows].index(title)
        self.click(
            layers.viewport(), layers.visualItemRect(layers.item(index)).topLeft() + QPoint(40, 8)
        )

    def drag_row(self, title, onto):
        """Send the list only the drop event, since a real drag needs a window system."""
        self.select(title)
        layers, data = self.window.layers.list, QMimeData()
        under = layers.item([row.title for row in layers.rows].index(onto))
        point = layers.visualItemRect(under).topLeft() + QPoint(40, 2)
        layers.dropEvent(QDropEvent(point, Qt.DropAction.MoveAction, data, LEFT, NO_KEYS))

    def drag(self, widget, start, end):
        QTest.mousePress(widget, LEFT, NO_KEYS, start)
        for share in (0.3, 0.6, 1):
            QTest.mouseMove(widget, start + (end - start) * share)
            QApplication.processEvents()
        QTest.mouseRelease(widget, LEFT, NO_KEYS, end)

    def on_viewer(self, x, y):
        """Convert a point on the plate, with y down, to canvas pixels."""
        return self.canvas.transform.map(QPointF(x, y)).toPoint()

    def drag_in_viewer(self, start, end):
        self.drag(self.canvas, self.on_viewer(*start), self.on_viewer(*end))
        self.settle()

    @property
    def handles(self):
        return Handles.of(self.session)

    def slider(self, group, name):
        return self.window.look.sliders[
            next(x for x in SLIDERS if (x.group, x.label) == (group, name))
        ]

    def slide(self, group, name, share):
        track = self.slider(group, name).track
        start, end = (
            QPoint(
                3 + QStyle.sliderPositionFromValue(0, 1000, value, track.width() - 7),
                track.height() // 2,
            )
            for value in (track.value(), round(1000 * share))
        )
        self.drag(track, start, end)
        self.settle()

    @property
    def seen(self):
        """Return the linear pixels of source A."""
        return self.viewer.pictures[0].linear.astype("float32")

    @property
    def problems(self):
        return {row.title: row.problem for row in self.window.layers.list.rows if row.problem}
