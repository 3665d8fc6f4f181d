"""The viewer pane: the canvas, with its controls above and the timebar and playback below."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from mvoc.bridge.work.preview import MAX_PREVIEW_SIDE
from mvoc.ui.panel.model.preview.content import PROXY_SIDE
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets.canvas import ViewerCanvas
from mvoc.ui.panel.widgets.controls import DropDown, Number, button, column, label, row, tip
from mvoc.ui.panel.widgets.theme import glyph
from mvoc.ui.panel.widgets.timebar import Timebar

_SIDES = {"proxy": PROXY_SIDE, "2K": MAX_PREVIEW_SIDE}
_SIDE_TIP = "The preview's longer side: at most 960 pixels (proxy), or 2048 (2K)."


class ViewerPane(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, viewer = session, session.viewer
        self.canvas, self.timebar = ViewerCanvas(session), Timebar(session)
        self.a = DropDown("The picture to show. The Up and Down keys change it.", viewer.show)
        self.b = DropDown("The picture to compare with A.", lambda name: viewer.show(b=name))
        wipe, subtract = (partial(viewer.toggle_comparison, x) for x in ("wipe", "difference"))
        self.wipe = button("Wipe", "Wipe from A to B (W).", wipe, checkable=True)
        self.difference = button(
            "Diff", "Show the difference of A and B (D).", subtract, checkable=True
        )
        self.solo = DropDown("Show one pass alone.", lambda name: viewer.show(solo=name))
        self.exposure = Number(-16, 16, 1, lambda stops: viewer.set_display(exposure=stops))
        self.exposure.setToolTip(tip("The viewer's exposure, in stops (keys: comma, full stop)."))
        self.view = DropDown("The OpenColorIO view.", lambda x: viewer.set_display(view=x), 10)
        self.side = DropDown(_SIDE_TIP, session.set_side, letters=4)
        self.frame = Number(-(2**31), 2**31, 0, lambda frame: viewer.go_to(round(frame)))
        self.frame.setFixedWidth(60)
        self.info, self.readout = label(kind="dim"), label(kind="dim")
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.readout.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._play_timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._play_timer.timeout.connect(self._play_on)
        self.canvas.view_changed.connect(self._refresh_labels)
        self._lay_out()

    def refresh(self) -> None:
        viewer, shot = self._session.viewer, self._session.shot
        views = viewer.content.job.colours.views() if viewer.content else []
        self.a.offer(viewer.sources, viewer.a)
        self.b.offer(viewer.sources, viewer.b)
        self.wipe.setChecked(viewer.is_wiping)
        self.difference.setChecked(viewer.comparison == "difference")
        self.solo.offer(viewer.passes, viewer.solo)
        self.exposure.display(viewer.display.exposure)
        self.view.offer({"shot's view": None} | {x: x for x in views}, viewer.display.view)
        self.side.offer(_SIDES, self._session.side)
        self.frame.display(viewer.frame)
        for direction, play in self._plays.items():
            play.setChecked(viewer.playing == direction)
        if not (viewer.playing and shot):
            self._play_timer.stop()
        elif not self._play_timer.isActive():
            self._play_timer.start(round(1000 / shot.rate))
        self._refresh_labels()
        self.canvas.update()
        self.timebar.update()

    def _play_on(self) -> None:
        # A timer counts whole milliseconds, so aim each tick at the shot's next frame on the clock.
        if shot := self._session.shot:
            period = 1000 / float(shot.rate)
            late = (1000 * time.monotonic() + period / 2) % period - period / 2
            self._play_timer.setInterval(round(period - late))
        self._session.viewer.advance()

    def _refresh_labels(self) -> None:
        viewer, info = self._session.viewer, []
        if viewer.content:
            plate = viewer.content.job.plate_header
            zoom = self.canvas.zoom * self.devicePixelRatioF()
            info = [f"{plate.width}×{plate.height}", f"{zoom:.0%}", viewer.display.channel or ""]
        self.info.setText("   ".join(info))
        self.readout.setText(self.canvas.readout())

    def _lay_out(self) -> None:
        viewer = self._session.viewer
        self._plays, buttons = dict[int, QToolButton](), {}
        for way in (-1, 1):
            play = self._plays[way] = _tool("play", way, "Play (J, L)", viewer.toggle_play)
            play.setCheckable(True)
            step = _tool("step", way, "Step one frame (Left, Right)", viewer.step)
            key = _tool("key", way, "Go to a key (Alt+Left, Alt+Right)", viewer.step_to_key)
            end = _tool("end", way, "Go to the start or end (Home, End)", viewer.step_to_end)
            # The backward buttons are in reverse order, to mirror the forward buttons.
            buttons[way] = [play, step, key, end][::way]
        sources = (
            label("A", "dim"),
            self.a,
            label("B", "dim"),
            self.b,
            self.wipe,
            self.difference,
            self.solo,
        )
        top = row(*sources, None, label("EV", "dim"), self.exposure, self.view, self.side, margin=4)
        widgets = *buttons[-1], self.frame, *buttons[1], self.info, self.readout
        bottom = row(*widgets, margin=4, stretch=self.readout)
        bottom.insertSpacing(bottom.indexOf(self.info), 8)
        parts = top, self.canvas, self.timebar, bottom
        self.setLayout(column(*parts, spacing=0, stretch=self.canvas))


def _tool(name: str, way: int, tooltip: str, act: Callable[[int], None]) -> QToolButton:
    tool = QToolButton()
    tool.setIcon(glyph(name, backwards=way < 0))
    tool.setIconSize(tool.iconSize().scaled(12, 12, Qt.AspectRatioMode.KeepAspectRatio))
    tool.setToolTip(tooltip)
    tool.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    tool.clicked.connect(lambda: act(way))
    return tool
