"""Number fields for every value of a look, in a fold for each group."""

from functools import partial

from PySide6.QtWidgets import QWidget

from mvoc.bridge.shot.look import CHANNELS, Look, bounds_of
from mvoc.ui.panel.model.session import Session
from mvoc.ui.panel.widgets.controls import Number, boxed, column, fold, form, row

_FARTHEST = 1e4


class LookValues(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        # Each field is listed under the name that `--adjust` uses.
        self._session, self.fields, self.folds = session, dict[str, Number](), {}
        parts: list[QWidget] = []
        for group, values in Look().model_dump().items():
            rows = form()
            for name, default in values.items():
                channels = [f".{each}" for each in CHANNELS] if isinstance(default, tuple) else [""]
                fields = (self._field(group, name, channel) for channel in channels)
                rows.addRow(name.replace("_", " "), row(*fields, spacing=2))
            contents = boxed(rows)
            self.folds[group] = fold(group.replace("_", " ").capitalize(), contents)
            self.folds[group].toggled.connect(self.refresh)
            parts += [self.folds[group], contents]
        self.setLayout(column(*parts, spacing=0))

    def refresh(self) -> None:
        look = self._session.look
        self.setEnabled(look is not None)
        for target, field in self.fields.items() if look else ():
            group, name, *channel = target.split(".")
            if self.folds[group].isChecked():
                value = getattr(getattr(look, group), name)
                field.display(value[CHANNELS[channel[0]]] if channel else value)

    def _field(self, group: str, name: str, channel: str) -> Number:
        target, (lowest, highest) = f"{group}.{name}{channel}", bounds_of(group, name)
        limits = max(lowest, -_FARTHEST), min(highest, _FARTHEST)
        self.fields[target] = field = Number(*limits, 3, partial(self._set, target))
        field.setToolTip(target)
        return field

    def _set(self, target: str, value: float) -> None:
        self._session.set_look(lambda _look: {target: value})
