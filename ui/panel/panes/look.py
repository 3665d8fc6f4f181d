"""The Look tab: the sliders and buttons that make a key on the current frame."""

from functools import partial
from itertools import groupby

from PySide6.QtWidgets import QWidget

from mvoc.ui.panel.dialogs import Dialogs
from mvoc.ui.panel.model.editing.sliders import SLIDERS, LookSlider
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets.controls import Slider, button, column, form, label, row


class LookPane(QWidget):
    def __init__(self, session: Session, dialogs: Dialogs) -> None:
        super().__init__()
        self._session, self.state = session, label(kind="dim", wraps=True)
        self.sliders = {
            spec: Slider(spec.low, spec.high, spec.tooltip, partial(self._adjust, spec))
            for spec in SLIDERS
        }
        self.propose = button(
            "Propose key",
            "A first try on this frame: the plate's own light, and a soft contact shadow.",
            lambda: dialogs.ensure_saved(lambda: session.make_key(propose=True)),
        )
        self.paint = button(
            "Paint…",
            "Open this frame as a key in your paint program. Each save of it is read again.",
            dialogs.paint,
        )
        rows = form()
        for group, specs in groupby(SLIDERS, lambda spec: spec.group):
            rows.addRow(label(group, "heading"))
            for spec in specs:
                rows.addRow(spec.label, self.sliders[spec])
        self.setLayout(column(row(self.propose, self.paint), self.state, rows, None, margin=6))

    def refresh(self) -> None:
        session, look = self._session, self._session.look
        self.state.setText(session.slider_hint)
        for each in (self.propose, self.paint):
            each.setEnabled(bool(session.preview.job and session.preview.job.shot.elements))
        for spec, slider in self.sliders.items():
            slider.setEnabled(look is not None)
            if look:
                slider.display(spec.read(look))

    def _adjust(self, spec: LookSlider, value: float, gesture: object) -> None:
        self._session.set_look(lambda look: spec.write(look, value), gesture)
