"""The rows of the Layers pane for a layer's role, an element's treatment and a holdout's reach."""

from functools import partial
from typing import Any, get_args

from PySide6.QtWidgets import QCheckBox, QFormLayout, QWidget

from mvoc.bridge.shot.shot import HoldoutClip, Role
from mvoc.bridge.shot.treatment import Treatment
from mvoc.ui.panel.model.editing import edits
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets.controls import DropDown, Number, boxed, column, tip

_ROLE_TIP = "What the layer is for. To replace the plate, give another layer that role."


class LayerProperties:
    """Adds its rows to a form, and shows those that suit the selected layer."""

    def __init__(self, session: Session, rows: QFormLayout) -> None:
        self._session, self._rows = session, rows
        self.role = DropDown(_ROLE_TIP, session.set_role)
        self.treatment = {name: self._field(name) for name in Treatment.model_fields}
        self.hides: dict[str, QCheckBox] = {}
        self._boxes = column()
        self._hides_row = boxed(self._boxes)
        rows.insertRow(0, "role", self.role)
        for name, field in self.treatment.items():
            field.setToolTip(tip(Treatment.model_fields[name].description or ""))
            rows.addRow(name, field)
        rows.addRow("hides", self._hides_row)

    def refresh(self) -> None:
        shot, layer = self._session.shot, self._session.selected
        clip = edits.clip_of(shot, layer) if shot and layer else None
        role = layer.role if layer and clip else ""
        self._rows.setRowVisible(self.role, role not in ("", "plate"))
        self.role.offer(get_args(Role), role)
        for field in self.treatment.values():
            self._rows.setRowVisible(field, role == "element")
        self._rows.setRowVisible(self._hides_row, role == "holdout")
        if shot and layer and role == "element":
            for name, value in edits.element(shot, layer.name).treatment:
                field = self.treatment[name]
                field.display(value) if isinstance(field, Number) else field.setChecked(value)
        if shot and isinstance(clip, HoldoutClip):
            self._show_hides(shot.element_names, clip)

    def _field(self, name: str) -> Number | QCheckBox:
        rules, entered = (
            Treatment.model_json_schema()["properties"][name],
            partial(self._treat, name),
        )
        if rules["type"] == "boolean":
            box = QCheckBox()
            box.clicked.connect(lambda: entered(box.isChecked()))
            return box
        return Number(rules["minimum"], rules["maximum"], int(rules["type"] == "number"), entered)

    def _treat(self, field: str, value: Any) -> None:
        if name := self._session.element:
            change = partial(edits.with_treatment, name=name, field=field, value=value)
            self._session.edit(f"{field.capitalize()} {name}", change)

    def _show_hides(self, names: list[str], holdout: HoldoutClip) -> None:
        if names != list(self.hides):
            old: QWidget
            for old in self.hides.values():
                old.setParent(None)
            self.hides = {name: QCheckBox(name.replace("&", "&&")) for name in names}
            for box in self.hides.values():
                box.clicked.connect(self._set_hides)
                self._boxes.addWidget(box)
        for name, box in self.hides.items():
            box.setChecked(holdout.is_over(name))

    def _set_hides(self) -> None:
        if layer := self._session.selected:
            names = [name for name, box in self.hides.items() if box.isChecked()]
            self._session.edit("Set holdout", partial(edits.with_hides, layer=layer, names=names))
