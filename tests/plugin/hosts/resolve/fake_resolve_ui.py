"""The fake Resolve's Fusion side: the data that scripts share, and Studio's windows."""

from collections import defaultdict
from functools import partialmethod
from types import SimpleNamespace

from fake_resolve_base import Remote

_COMMON = {"ID", "Weight", "ToolTip"}
_ATTRIBUTES = {
    "Label": {"Text": "", "WordWrap": False},
    "Button": {"Text": ""},
    "LineEdit": {"Text": ""},
    "CheckBox": {"Checked": False},
    "ComboBox": {"CurrentIndex": -1},
    "HGroup": {},
    "VGroup": {},
}


class Fusion(Remote):
    def __init__(self, app):
        super().__init__(app)
        self._data, self._windows = {}, []

    def GetData(self, name):
        return self._data.get(name)

    def SetData(self, name, value):
        self._data[name] = value

    @property
    def UIManager(self):
        """The free edition answers with an advertisement, behind which all later calls fail."""
        self._app._dialog |= not self._app._studio
        return UIManager(self._windows) if self._app._studio else None


class Widget:
    def __init__(self, kind, *arguments):
        given = arguments[0] if isinstance(arguments[0], dict) else {}
        self._children = arguments[-1] if isinstance(arguments[-1], list) else []
        self._choices = []
        assert set(given) <= _COMMON | set(_ATTRIBUTES[kind]), given
        vars(self).update({"ID": None, **_ATTRIBUTES[kind], **given})

    def AddItem(self, text):
        self._choices.append(text)

    def _all(self):
        return [self, *(each for child in self._children for each in child._all())]


class UIManager:
    def __init__(self, windows):
        self._windows = windows

    def _make(self, kind, *arguments):
        return Widget(kind, *arguments)


for _kind in _ATTRIBUTES:
    setattr(UIManager, _kind, partialmethod(UIManager._make, _kind))


class Window:
    def __init__(self, frame, contents):
        self._name, self._contents = frame["ID"], contents
        self._events, self._is_shown = [], False
        self.On = defaultdict(SimpleNamespace)

    def GetItems(self):
        return {widget.ID: widget for widget in self._contents._all() if widget.ID}

    def Show(self):
        self._is_shown = True

    def Hide(self):
        self._is_shown = False

    def _click(self, text):
        (button,) = (w for w in self._contents._all() if w.ID and getattr(w, "Text", "") == text)
        self._events.append((button.ID, "Clicked"))


class UIDispatcher:
    """Events wait until the script steps its loop."""

    def __init__(self, ui):
        self._ui, self._own = ui, []

    def AddWindow(self, frame, contents):
        self._own.append(window := Window(frame, contents))
        self._ui._windows.append(window)
        return window

    def StepLoop(self):
        for window in self._own:
            while window._events:
                name, event = window._events.pop(0)
                getattr(window.On[name], event)({"who": name})
