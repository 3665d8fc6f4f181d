"""The fake Nuke's knobs, with as much of TCL and of Nuke's expressions as the plugin needs."""

import re

import numpy as np


def tcl(text, nuke):
    """Apply TCL substitution. As in Nuke, an unknown command or variable is an error."""

    def substitute(found):
        if found[1]:
            return found[1]
        if found[2] == "frame":
            return str(nuke.frame())
        if found[2] == "file dirname [value root.name]":
            return nuke.root()["name"].getText().rpartition("/")[0]
        raise RuntimeError(f"TCL error in {found[0]}")

    return re.sub(r"\\(.)|\[((?:[^\[\]]|\[[^\]]*\])*)\]|\$\w+|\[", substitute, text)


def calculate(expression, **names):
    text = re.sub(r"\(([^?()]*)\?([^:]*):(.*)\)$", r"where(\1, \2, \3)", expression)
    functions = {
        "where": np.where,
        "min": np.minimum,
        "max": lambda *values: np.maximum.reduce(values),
        "clamp": lambda value: np.clip(value, 0, 1),
    }
    with np.errstate(all="ignore"):
        return eval(text.replace("&&", "and"), {"__builtins__": {}}, functions | names)


class Knob:
    _default = 0

    def __init__(self, name, label=None, value=None):
        self._name, self._label, self._node = name, label, None
        self._value = self._initial = self._default if value is None else value
        self._expression, self._keys, self._flags, self._tooltip = None, {}, 0, ""

    def _change(self, **fields):
        before = {name: getattr(self, name) for name in fields}
        vars(self).update(fields)
        if self._node is not None:
            self._node._nuke._changed(lambda: vars(self).update(before))

    def _at(self, frame):
        if self._expression:
            knobs = self._node._parent._knobs
            used = re.findall(r"parent\.(\w+)", self._expression)
            values = {name: knobs[name]._at(frame) for name in used}
            return calculate(self._expression.replace("parent.", ""), frame=frame, **values)
        if self._keys:
            return float(np.interp(frame, *zip(*sorted(self._keys.items()), strict=True)))
        return self._value

    def name(self):
        return self._name

    def value(self):
        return self._at(self._node._nuke.frame()) if self._node else self._value

    def setValue(self, value):
        self._change(_value=value)

    def isAnimated(self):
        return bool(self._expression or self._keys)

    def toScript(self):
        return str(self._expression or self._keys or self._value)

    def setTooltip(self, text):
        self._tooltip = text

    def setFlag(self, flag):
        self._flags |= flag

    def clearFlag(self, flag):
        self._flags &= ~flag


class Array_Knob(Knob):
    def setValue(self, value):
        if isinstance(value, str):
            raise TypeError(f"{self._name} takes numbers")
        super().setValue(value)

    def setExpression(self, expression):
        self._change(_expression=expression)

    def setValueAt(self, value, frame):
        self._change(_keys=self._keys | {frame: value})

    def setRange(self, lowest, highest):
        self._range = lowest, highest


class Double_Knob(Array_Knob):
    def setValue(self, value):
        super().setValue(value + 0.0)


class Int_Knob(Array_Knob):
    pass


class Boolean_Knob(Array_Knob):
    _default = False


class Enumeration_Knob(Knob):
    def __init__(self, name, label, items):
        super().__init__(name, label, items[0].partition("\t")[0])
        self._items = list(items)

    def values(self):
        return list(self._items)

    def setValues(self, items):
        self._items = list(items)

    def setValue(self, value):
        if value not in [item.partition("\t")[0] for item in self._items]:
            raise ValueError(f"{self._name} has no entry {value}")
        super().setValue(value)


class String_Knob(Knob):
    _default = ""

    def getText(self):
        return self._value

    def value(self):
        return tcl(self._value, self._node._nuke)

    def setValue(self, value):
        if not isinstance(value, str):
            raise TypeError(f"{self._name} takes text")
        super().setValue(value)


class File_Knob(String_Knob):
    def _pattern(self):
        return re.sub("%[%#]|(#+)", lambda x: f"%0{len(x[1])}d" if x[1] else x[0], super().value())

    def _file(self, number):
        return re.sub(r"%([%#])|%\d*d", lambda x: x[1] or x[0] % number, self._pattern())

    def value(self):
        return self._value

    def evaluate(self):
        return self._file(self._node._nuke.frame())

    def getEvaluatedValue(self, context):
        return self._file(context._frame)


class PyScript_Knob(String_Knob):
    def execute(self):
        self._node._nuke._run(self._value, self._node)


class Text_Knob(Knob):
    pass


class Tab_Knob(Knob):
    pass
