"""The Look tab: the buttons that make a key, the sliders, and every value of the look."""

from functools import partial
from itertools import groupby

from PySide6.QtWidgets import QWidget

from mvoc.ui.panel.dialogs import Dialogs
from mvoc.ui.panel.model.editing.sliders import SLIDERS, LookSlider
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.panes.values import LookValues
from mvoc.ui.panel.widgets.controls import Slider, button, column, form, label, row

_PROPOSE_TIP = "Guess a key for this frame from the plate's light, with a soft contact shadow."
_KEY_TIP = "Make the sliders change only a key on this frame, and so animate the look (S)."
_PAINT_TIP = "Open this frame as a key in your paint program. The panel reloads it when you save."


class LookPane(QWidget):
    def __init__(self, session: Session, dialogs: Dialogs) -> None:
        super().__init__()
        self._session, self.hint = session, label(kind="dim", wraps=True)
        self.sliders = {
            spec: Slider(spec.low, spec.high, spec.tooltip, partial(self._adjust, spec))
            for spec in SLIDERS
        }
        propose = partial(dialogs.ensure_saved, partial(session.make_key, propose=True))
        self.propose = button("Propose key", _PROPOSE_TIP, propose)
        self.paint = button("Paint…", _PAINT_TIP, dialogs.paint)
        self.key_frame = button("Key frame", _KEY_TIP, session.toggle_frame_key, checkable=True)
        self.values = LookValues(session)
        self.carried = label(kind="dim", wraps=True)
        rows = form()
        for group, specs in groupby(SLIDERS, lambda spec: spec.group):
            rows.addRow(label(group, "heading"))
            for spec in specs:
                rows.addRow(spec.label, self.sliders[spec])
        buttons, every = (
            row(self.propose, self.paint, self.key_frame),
            label("Every value", "heading"),
        )
        self.setLayout(
            column(buttons, self.hint, self.carried, rows, every, self.values, None, margin=6)
        )

    def refresh(self) -> None:
        session, look = self._session, self._session.look
        self.hint.setText(session.slider_hint)
        report = session.preview.fit.carry
        self.carried.setText(report.about(session.viewer.frame) if report else "")
        self.carried.setVisible(report is not None)
        for each in (self.propose, self.paint):
            each.setEnabled(bool(session.preview.job and session.preview.job.shot.elements))
        self.key_frame.setEnabled(look is not None)
        self.key_frame.setChecked(session.is_frame_keyed)
        self.values.refresh()
        for spec, slider in self.sliders.items():
            slider.setEnabled(look is not None)
            if look:
                slider.display(spec.read(look))

    def _adjust(self, spec: LookSlider, value: float, gesture: object) -> None:
        self._session.set_look(lambda look: spec.write(look, value), gesture)
