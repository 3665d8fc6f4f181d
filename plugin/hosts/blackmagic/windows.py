"""The progress and settings windows, for Fusion and for Resolve Studio.

In the free Resolve, asking for a window opens an advertisement that blocks every later API call.
"""

from __future__ import annotations

import html
import time
from collections.abc import Callable
from typing import Any

from ...compose import POLL_INTERVAL_S
from ...host import ComposeError
from ...installation import Control
from .texts import Texts, as_text


class ScriptWindow:
    """A window whose events are polled by `step`, as some Resolve versions fire no timers."""

    def __init__(self, ui: Any, bmd: Any, title: str, size: list[int], rows: list[Any]) -> None:
        self._dispatcher = bmd.UIDispatcher(ui)
        frame = {"ID": "mvoc", "WindowTitle": title, "Geometry": [300, 200, *size]}
        self._window = self._dispatcher.AddWindow(frame, ui.VGroup(rows))
        self.widgets = self._window.GetItems()
        self.dismissed = False
        self._window.On["mvoc"].Close = self._dismiss
        self._window.On["dismiss"].Clicked = self._dismiss
        self._window.Show()

    def on_click(self, button: str, action: Callable[[], None]) -> None:
        self._window.On[button].Clicked = lambda _event: action()

    def set_message(self, text: str) -> None:
        # Always send escaped HTML, since a label may mistake a plain path for markup.
        self.widgets["message"].Text = "<p>" + html.escape(text).replace("\n", "<br>") + "</p>"

    def step(self) -> None:
        self._dispatcher.StepLoop()

    def wait(self) -> None:
        while not self.dismissed:
            self.step()
            time.sleep(POLL_INTERVAL_S / 5)

    def close(self) -> None:
        self._window.Hide()

    def _dismiss(self, _event: Any) -> None:
        self.dismissed = True


def progress_window(ui: Any, bmd: Any) -> ScriptWindow:
    rows = [_message(ui), ui.Button({"ID": "dismiss", "Text": "Cancel", "Weight": 0})]
    return ScriptWindow(ui, bmd, "mvoc", [520, 160], rows)


def ask_settings(
    ui: Any, bmd: Any, controls: list[Control], texts: Texts, save: Callable[[Texts], None]
) -> None:
    """Show the settings window. If `save` raises, show the error and keep the window open."""
    columns = [
        ui.VGroup([_row(ui, each) for each in controls if each.advanced == advanced])
        for advanced in (False, True)
    ]
    labels = {"dismiss": "Cancel", "save": "Save"}
    buttons = [ui.Button({"ID": name, "Text": label}) for name, label in labels.items()]
    rows = [ui.HGroup(columns), _message(ui), ui.HGroup({"Weight": 0}, buttons)]
    window = ScriptWindow(ui, bmd, "mvoc settings", [860, 680], rows)

    def try_to_save() -> None:
        try:
            save({each.name: _text_of(window.widgets[each.name], each) for each in controls})
            window.dismissed = True
        except ComposeError as error:
            window.set_message(str(error))

    try:
        for each in controls:
            text = texts.get(each.name) or as_text(each.default)
            _fill(window.widgets[each.name], each, text)
        window.on_click("save", try_to_save)
        window.wait()
    finally:
        window.close()


def _message(ui: Any) -> Any:
    return ui.Label({"ID": "message", "Text": "", "WordWrap": True})


def _row(ui: Any, control: Control) -> Any:
    make = {"choice": ui.ComboBox, "bool": ui.CheckBox}.get(control.kind, ui.LineEdit)
    label = ui.Label({"Text": control.label, "ToolTip": control.tooltip, "Weight": 1})
    widget = make({"ID": control.name, "ToolTip": control.tooltip, "Weight": 2})
    return ui.HGroup({"Weight": 0}, [label, widget])


def _fill(widget: Any, control: Control, text: str) -> None:
    if control.kind == "choice":
        for choice in control.choices:
            widget.AddItem(choice)
        choices = [choice.lower() for choice in control.choices]
        widget.CurrentIndex = choices.index(text.lower()) if text.lower() in choices else 0
    elif control.kind == "bool":
        widget.Checked = text.lower() in ("on", "true")
    else:
        widget.Text = text


def _text_of(widget: Any, control: Control) -> str:
    if control.kind == "choice":
        return control.choices[int(widget.CurrentIndex)]
    return as_text(bool(widget.Checked)) if control.kind == "bool" else widget.Text.strip()
