"""The fake Nuke's nodes. A class or a knob that is not listed here does not exist."""

import re
from itertools import count

import fake_nuke_pixels as pixels
from fake_nuke_knobs import Array_Knob, Enumeration_Knob, File_Knob, String_Knob

_FILES = {"file", "project_directory", "OCIOConfigPath", "customOCIOConfigPath"}
_EVERY = {"name": "", "label": "", "help": "", "onCreate": "", "xpos": 0, "ypos": 0}
_EVERY |= {"selected": False, "tile_color": 0, "postage_stamp": False}
_SWITCH = {"disable": False}
_ENDS = ("hold", "loop", "bounce", "black")
_EXPRESSIONS = {f"expr{index}": "" for index in range(4)} | _SWITCH
# A tuple stands for a menu, and None for the menu of colour spaces.
CLASSES = {
    "Read": {"file": "", "first": 1, "last": 1, "origfirst": 1, "origlast": 1, "origset": False}
    | {"frame_mode": ("expression", "start at", "offset"), "frame": "", "colorspace": None}
    | {"before": _ENDS, "after": _ENDS, "raw": False, "premultiplied": False, "auto_alpha": False}
    | {"format": ""}
    | _SWITCH,
    "Write": {"file": "", "file_type": (" ", "exr"), "channels": ("rgb", "rgba"), "raw": False},
    "Merge2": {"operation": ("over", "multiply", "plus"), "output": ("rgba", "rgb"), "mix": 1}
    | {"bbox": ("union", "intersection", "A", "B")}
    | _SWITCH,
    "Dissolve": {"which": 0, "channels": ("all", "rgba")} | _SWITCH,
    "Switch": {"which": 0} | _SWITCH,
    "Transform": {"translate": [0, 0]} | _SWITCH,
    "Multiply": {"value": 1} | _SWITCH,
    "Expression": _EXPRESSIONS,
    "MergeExpression": _EXPRESSIONS,
    "OCIOColorSpace": {"in_colorspace": None, "out_colorspace": None} | _SWITCH,
    "RotoPaint": _SWITCH,
    "Group": {"window": 0} | _SWITCH,
    "Input": {"number": 0},
    "BackdropNode": {"bdwidth": 100, "bdheight": 80},
    "Output": {},
    "NoOp": {},
    "Dot": {},
    "Root": {"first_frame": 1, "last_frame": 100, "fps": 24, "format": "", "proxy": False}
    | {"colorManagement": ("Nuke", "OCIO"), "OCIO_config": ("nuke-default", "aces", "custom")}
    | {"OCIOConfigPath": "", "customOCIOConfigPath": "", "project_directory": ""}
    | {"workingSpaceLUT": None},
}


class _SpaceMenu(Enumeration_Knob):
    """A menu of the colour spaces in the script's current config."""

    def values(self):
        return self._node._nuke._spaces()

    def setValue(self, value):
        self._items = self.values()
        super().setValue(value)


def _knob(name, default):
    if default is None:
        return _SpaceMenu(name, name, ["default (scene_linear)"])
    if isinstance(default, tuple):
        return Enumeration_Knob(name, name, default)
    text = File_Knob if name in _FILES else String_Knob
    return (text if isinstance(default, str) else Array_Knob)(name, name, default)


class Node:
    def __init__(self, nuke, kind, parent):
        self._alive, self._nuke, self._class, self._parent = True, nuke, kind, parent
        self._inputs, self._knobs, self._children = {}, {}, []
        for name, default in (_EVERY | CLASSES[kind]).items():
            self.addKnob(_knob(name, default))
        if parent is not None:
            names = (f"{kind}{number}" for number in count(1))
            self["name"]._value = next(name for name in names if parent.node(name) is None)

    def __getattribute__(self, name):
        if not name.startswith("_") and not self._is_attached():
            raise ValueError("A PythonObject is not attached to a node")
        return super().__getattribute__(name)

    def _is_attached(self):
        return self._alive and (self._parent is None or self._parent._is_attached())

    def __getitem__(self, name):
        if name == "datatype" and self._class == "Write" and self["file_type"].value() == "exr":
            self._knobs.setdefault(name, _knob(name, ("16 bit half", "32 bit float")))
        if self.knob(name) is None:
            raise NameError(f"knob {name} does not exist")
        return self._knobs[name]

    def Class(self):
        return self._class

    def name(self):
        return self["name"].getText()

    def fullName(self):
        nested = self._parent is not None and self._parent._parent is not None
        return f"{self._parent.fullName()}.{self.name()}" if nested else self.name()

    def parent(self):
        return self._parent

    def knob(self, name):
        return self._knobs.get(name)

    def knobs(self):
        return dict(self._knobs)

    def addKnob(self, knob):
        """Add a knob. As in Nuke, this cannot be undone."""
        assert knob.name() not in self._knobs
        knob._node, self._knobs[knob.name()] = self, knob

    def writeKnobs(self, flags):
        changed = [k for k in self._knobs.values() if k.isAnimated() or k._value != k._initial]
        quoted = {k._name: k.toScript().replace("\n", "\\n") for k in changed}
        braced = {name: re.sub(r"^\[(.*\d)\]$", r"{\1}", text) for name, text in quoted.items()}
        return "".join(f"\n{name} {text}" for name, text in braced.items())

    def input(self, index):
        return self._inputs.get(index)

    def inputs(self):
        return max(self._inputs, default=-1) + 1

    def maxOutputs(self):
        return 0 if self._class in ("BackdropNode", "Output") else 2**31 - 1

    def canSetInput(self, index, node):
        return node._parent is self._parent and not node._depends_on(self)

    def _depends_on(self, other):
        return self is other or any(each._depends_on(other) for each in self._inputs.values())

    def setInput(self, index, node):
        if node is not None and not self.canSetInput(index, node):
            return False
        before = self._inputs
        self._inputs = {i: each for i, each in (before | {index: node}).items() if each is not None}
        self._nuke._changed(lambda: setattr(self, "_inputs", before))
        return True

    def dependencies(self, what):
        assert what == self._nuke.EXPRESSIONS
        linked = any("parent." in (knob._expression or "") for knob in self._knobs.values())
        return [self._parent] if linked else []

    def xpos(self):
        return self["xpos"].value()

    def ypos(self):
        return self["ypos"].value()

    def setXYpos(self, x, y):
        if not isinstance(x, int) or not isinstance(y, int):
            raise TypeError("integer argument expected")
        self["xpos"].setValue(x)
        self["ypos"].setValue(y)

    def showControlPanel(self):
        self._nuke._panels.append(self)

    def forceValidate(self):
        if self._class == "Read" and not self["origset"].value():
            self["origset"]._value = True

    def channels(self):
        colours = ["rgba.red", "rgba.green", "rgba.blue"]
        return [*colours, "rgba.alpha"] if pixels.has_alpha(self) else colours

    def firstFrame(self):
        return self._end("first")

    def lastFrame(self):
        return self._end("last")

    def _end(self, which):
        if self._class == "Read":
            return self[which].value() - pixels.offset(self)
        source = None if self._class == "Root" else pixels.upstream(self, self._nuke.frame())
        return source._end(which) if source else self._nuke.root()[f"{which}_frame"].value()


class Group(Node):
    def __enter__(self):
        self._nuke._groups.append(self)
        return self

    def __exit__(self, *_):
        self._nuke._groups.pop()

    def nodes(self):
        return [each for each in self._children if each._alive]

    def node(self, name):
        return next((each for each in self.nodes() if each.name() == name), None)

    def selectedNodes(self):
        return [each for each in reversed(self.nodes()) if each["selected"].value()]

    def _output(self):
        return next((each for each in self.nodes() if each._class == "Output"), None)


class Root(Group):
    _modified = False

    def name(self):
        return self["name"].getText() or "Root"

    def fps(self):
        return float(self["fps"].value())

    def proxy(self):
        return self["proxy"].value()

    def setProxy(self, on):
        self["proxy"].setValue(on)

    def modified(self):
        return self._modified

    def setModified(self, modified):
        self._modified = modified
