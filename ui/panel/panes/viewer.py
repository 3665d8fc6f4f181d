"""The viewer with its controls above, and the transport below."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from mvoc.bridge.work.preview import WIDEST_PREVIEW
from mvoc.ui.panel.model.preview.scene import PROXY_SIDE
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets.controls import DropDown, Number, button, column, label, row, tip
from mvoc.ui.panel.widgets.theme import glyph
from mvoc.ui.panel.widgets.timebar import Timebar
from mvoc.ui.panel.widgets.viewer import Viewer

_SIDES = {"proxy": PROXY_SIDE, "2K": WIDEST_PREVIEW}


class ViewerPane(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, viewing = session, session.viewing
        self.viewer, self.timebar = Viewer(session), Timebar(session)
        self.a = DropDown(
            "What to show. Up and Down step through them.", lambda x: viewing.show(a=x)
        )
        self.b = DropDown("What to wipe it against.", lambda name: viewing.show(b=name))
        self.wipe = button(
            "Wipe", "Compare A with B (W).", lambda: viewing.wipe(not viewing.is_wiping)
        )
        self.wipe.setCheckable(True)
        self.solo = DropDown("Show one pass alone.", lambda name: viewing.show(solo=name))
        self.exposure = Number(-16, 16, 1, lambda stops: viewing.see_as(exposure=stops))
        self.exposure.setToolTip(tip("The viewer's exposure, in stops (comma and full stop)."))
        self.view = DropDown(
            "The OpenColorIO view.", lambda name: viewing.see_as(view=name), letters=10
        )
        self.side = DropDown(
            "The size of previews: at most 960 or 2048 pixels.", session.set_side, 4
        )
        self.frame = Number(-(2**31), 2**31, 0, lambda frame: viewing.go_to(round(frame)))
        self.frame.setFixedWidth(60)
        self.facts, self.readout = label(kind="dim"), label(kind="dim")
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.readout.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._beat = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._beat.timeout.connect(viewing.advance)
        self.viewer.looked.connect(self._describe)
        self._lay_out()

    def refresh(self) -> None:
        viewing, shot = self._session.viewing, self._session.shot
        views = viewing.scene.job.colours.views() if viewing.scene else []
        self.a.offer(viewing.sources, viewing.a)
        self.b.offer(viewing.sources, viewing.b)
        self.wipe.setChecked(viewing.is_wiping)
        self.solo.offer(viewing.passes, viewing.solo)
        self.exposure.display(viewing.display.exposure)
        self.view.offer(
            {"shot's view": None} | {each: each for each in views}, viewing.display.view
        )
        self.side.offer(_SIDES, self._session.side)
        self.frame.display(viewing.frame)
        for direction, play in self._plays.items():
            play.setChecked(viewing.playing == direction)
        if not (viewing.playing and shot):
            self._beat.stop()
        elif not self._beat.isActive():
            self._beat.start(round(1000 / shot.rate))
        self._describe()
        self.viewer.update()
        self.timebar.update()

    def _describe(self) -> None:
        viewing, facts = self._session.viewing, []
        if viewing.scene:
            plate = viewing.scene.job.plate_header
            zoom = self.viewer.zoom * self.devicePixelRatioF()
            facts = [f"{plate.width}×{plate.height}", f"{zoom:.0%}", viewing.display.channel or ""]
        self.facts.setText("   ".join(facts))
        self.readout.setText(self.viewer.readout())

    def _lay_out(self) -> None:
        viewing = self._session.viewing
        self._plays = {
            way: _tool("play", way, "Play (J, L)", viewing.toggle_play) for way in (-1, 1)
        }
        for play in self._plays.values():
            play.setCheckable(True)
        back, forth = (
            [
                self._plays[way],
                _tool("step", way, "One frame (Left, Right)", viewing.step),
                _tool("key", way, "To a key (Alt+Left, Alt+Right)", viewing.step_to_key),
                _tool("end", way, "To the end (Home, End)", viewing.step_to_end),
            ]
            for way in (-1, 1)
        )
        sources = label("A", "dim"), self.a, self.wipe, label("B", "dim"), self.b, self.solo
        top = row(*sources, None, label("EV", "dim"), self.exposure, self.view, self.side, margin=4)
        transport = row(*reversed(back), self.frame, *forth, self.facts, self.readout, margin=4)
        transport.setStretchFactor(self.readout, 1)
        transport.insertSpacing(transport.indexOf(self.facts), 8)
        whole = column(top, self.viewer, self.timebar, transport)
        whole.setSpacing(0)
        whole.setStretchFactor(self.viewer, 1)
        self.setLayout(whole)


def _tool(name: str, way: int, tooltip: str, act: Callable[[int], None]) -> QToolButton:
    made = QToolButton()
    made.setIcon(glyph(name, backwards=way < 0))
    made.setIconSize(made.iconSize().scaled(12, 12, Qt.AspectRatioMode.KeepAspectRatio))
    made.setToolTip(tooltip)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.clicked.connect(lambda: act(way))
    return made
