"""The render controls: the model, where to run, wedges, and sending a version to the host."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLineEdit

from mvoc.bridge.models.locate import MODEL_NAMES
from mvoc.ui.panel.dialogs import Dialogs
from mvoc.ui.panel.model.editing.sliders import SLIDERS
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.panes.settings import CONTROLS, set_setting
from mvoc.ui.panel.widgets.controls import DropDown, Strip, button, column, form, label, row, tip

_MODEL_TIP = "Choose a model to render by diffusion. The preview still uses fit, which is quick."
_SEND_TIP = "Send the version that the viewer shows as A to your host, or else the latest version."
_EXPORT_TIP = "Write the version that the viewer shows as A, or else the latest, in any format."
_LOOK_VALUES = {slider.target: f"adjust.{slider.target}" for slider in SLIDERS}
_WEDGE_TARGETS = _LOOK_VALUES | {control["label"]: name for name, control in CONTROLS.items()}


class RenderPane(Strip):
    def __init__(self, session: Session, dialogs: Dialogs) -> None:
        super().__init__()
        self._session, outputs = session, session.outputs
        self.model = DropDown(_MODEL_TIP, partial(set_setting, session, "model"))
        self.target = DropDown("Where to render. `mvoc connect` adds more.", outputs.set_target)
        render = partial(dialogs.ensure_saved, outputs.render)
        self.start = button("Render", "Render the shot as its next version (F7).", render)
        self.start.setObjectName("main")
        self.send = button("Send to host", _SEND_TIP, self._send)
        self.export = button("Export…", _EXPORT_TIP, dialogs.export)
        self.varied = DropDown("The setting that Wedge varies.", lambda _name: None)
        self.varied.offer(_WEDGE_TARGETS, "adjust.shadow.density")
        self.values = QLineEdit("0.3, 0.6, 0.9")
        self.values.setToolTip(tip("The values for Wedge to try, separated by commas."))
        self.values.editingFinished.connect(self.values.clearFocus)
        wedge = partial(dialogs.ensure_saved, self._wedge)
        self.wedge = button("Wedge", "Render this frame once for each of the values.", wedge)
        self.on_farm = label(kind="dim", wraps=True)
        rows = form(model=self.model)
        rows.addRow("run on", self.target)
        wedging = row(self.varied, self.values, self.wedge)
        wedging.setStretch(0, 3)
        wedging.setStretch(1, 2)
        self.setLayout(
            column(rows, wedging, self.on_farm, row(self.start, self.export, self.send), margin=6)
        )

    def refresh(self) -> None:
        shot, outputs = self._session.shot, self._session.outputs
        model = shot.settings.get("model", "") if shot else ""
        named = {Path(each).name: each for each in (*MODEL_NAMES, model) if each}
        self.model.offer({"none: fit": ""} | named, model)
        self.model.setEnabled(shot is not None)
        self.target.offer({each.label: each for each in outputs.targets}, outputs.target)
        for each in (self.start, self.wedge):
            each.setEnabled(bool(shot and shot.elements) and outputs.task is None)
        self.start.setText("Submit" if outputs.target.farm else "Render")
        self.send.setEnabled(outputs.to_send is not None)
        self.export.setEnabled(outputs.to_send is not None)
        self.on_farm.setText("\n".join(" ".join(each) for each in outputs.on_farm.items()))
        self.on_farm.setVisible(bool(outputs.on_farm))

    def copy_tree(self, host: str) -> None:
        self._session.outputs.copy_tree(host, QGuiApplication.clipboard().setText)

    def _wedge(self) -> None:
        name = _WEDGE_TARGETS[self.varied.currentText()]
        self._session.outputs.wedge(f"{name}={self.values.text()}")

    def _send(self) -> None:
        def copy(timeline: str) -> None:
            QGuiApplication.clipboard().setText(timeline)
            self._session.notify(f"Import {timeline} in your host. Its path is on the clipboard.")

        self._session.outputs.send(copy)
