"""A working model of Nuke's Python module. Names that start with `_` are for the tests."""

import copy
import html
import json
import os
import queue
import re
import threading
import weakref
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import fake_nuke_knobs as knobs
import fake_nuke_pixels as pixels
import PyOpenColorIO as ocio
from fake_nuke_nodes import CLASSES, Group, Node, Root
from support import write

# This config is like Nuke's built-in config: version 1, with curves and no primaries.
_NUKE_DEFAULT = """ocio_profile_version: 1
roles: {default: raw, scene_linear: linear, color_picking: sRGB, texture_paint: sRGB}
displays: {default: [!<View> {name: sRGB, colorspace: sRGB}]}
colorspaces:
  - !<ColorSpace> {name: linear}
  - !<ColorSpace> {name: sRGB, to_reference: !<ExponentTransform> {value: [2.2, 2.2, 2.2, 1]}}
  - !<ColorSpace> {name: raw, isdata: true}
"""


def displayed(text, nuke):
    """Return the text that a label or a message shows once TCL and HTML have been applied."""
    text = knobs.tcl(text, nuke)
    is_rich = re.search(r"<\w+>", text)
    return html.unescape(re.sub(r"<[^>]*>", "", text.replace("<br>", "\n"))) if is_rich else text


class Undo:
    def __init__(self):
        self._steps, self._open, self._off = [], None, 0

    def _record(self, revert):
        if not self._off:
            self._steps.append([revert]) if self._open is None else self._open.append(revert)

    def begin(self, name):
        assert self._open is None
        self._open = []

    def end(self):
        self._steps.append(self._open)
        self._open = None

    def cancel(self):
        self.end()
        self.undo()

    def undo(self):
        for revert in reversed(self._steps.pop()):
            revert()

    def disable(self):
        self._off += 1

    def enable(self):
        self._off -= 1

    def disabled(self):
        return self._off > 0


class ProgressTask:
    """A progress bar, which stays open for as long as something refers to it."""

    def __init__(self, nuke, title):
        self._message, self._percent, self._cancelled = title, 0, False
        nuke._bars.add(self)

    def setMessage(self, text):
        self._message = text

    def setProgress(self, percent):
        if not isinstance(percent, int):
            raise TypeError("integer argument expected")
        self._percent = percent

    def isCancelled(self):
        return self._cancelled


class OutputContext:
    def setFrame(self, frame):
        self._frame = frame


class Nuke:
    EXPRESSIONS, TO_SCRIPT, WRITE_NON_DEFAULT_ONLY = 1, 1, 16
    NO_ANIMATION, STARTLINE = 0x100, 0x1000
    GUI = True
    Group, OutputContext = Group, OutputContext

    class CancelledError(Exception):
        pass

    def __init__(self, folder):
        self.EXE_PATH = str(folder / "Nuke15.1")
        self._default = folder / "plugins/OCIOConfigs/configs/nuke-default/config.ocio"
        self._default.parent.mkdir(parents=True, exist_ok=True)
        self._default.write_text(_NUKE_DEFAULT)
        vars(self).update({name: each for name, each in vars(knobs).items() if "_Knob" in name})
        self.nodes = SimpleNamespace(**{kind: partial(self._create, kind) for kind in CLASSES})
        self.ProgressTask = partial(ProgressTask, self)
        self.env = {"indie": False, "nc": False}
        self._events, self._bars = queue.Queue(), weakref.WeakSet()
        self._messages, self._panels, self._views = [], [], ["main"]
        self._root, self._this, self._frame, self._executing = None, None, 1, False
        # Nuke handles events while it renders; this stands for what the artist does then.
        self._while_rendering = lambda: None
        self.scriptClear()

    def scriptClear(self):
        if self._root is not None:
            self._root._alive = False
        self.Undo, self._root = Undo(), Root(self, "Root", None)
        self._root["workingSpaceLUT"]._value = "linear"
        self._groups = [self._root]

    def root(self):
        assert threading.current_thread() is threading.main_thread()
        return self._root

    def frame(self):
        return self._frame

    def views(self):
        return list(self._views)

    def thisNode(self):
        return self._this

    def toNode(self, name):
        first, *rest = name.split(".")
        node = self._root if first == "root" else self._groups[-1].node(first)
        for part in rest:
            node = node and node.node(part)
        return node

    def delete(self, node):
        """Delete the node, and connect whatever it fed to its first input."""
        for other in node.parent().nodes():
            for index in [index for index, each in other._inputs.items() if each is node]:
                other.setInput(index, node.input(0))
        node._alive = False
        self._changed(lambda: setattr(node, "_alive", True))

    def filename(self, node):
        return "proxy.%04d.jpg" if self._root.proxy() else node["file"]._pattern()

    def message(self, text):
        self._messages.append(displayed(text, self))

    def executeInMainThread(self, call, args=()):
        self._events.put(partial(call, *args))

    def executing(self):
        return self._executing

    def execute(self, node, first, last, step):
        if self._executing:
            raise RuntimeError("I'm already executing something else")
        if self.root().proxy():
            raise RuntimeError("You must specify a proxy file name to write to")
        assert node["raw"].value()
        self._executing = True
        try:
            for frame in range(first, last + 1, step):
                self._while_rendering()
                picture = pixels.rgba(pixels.picture(node, frame))
                kept, depth = len(node["channels"].value()), node["datatype"].value().split()[-1]
                write(Path(node["file"]._file(frame)), picture[..., :kept], depth)
        finally:
            self._executing = False

    def loadToolset(self, path):
        """Reads the part of the .nk format that a toolset of one Group needs."""
        selected = self._groups[-1].selectedNodes()
        text = Path(path).read_text().removeprefix("set cut_paste_input [stack 0]\n")
        assert text.startswith("push $cut_paste_input\nGroup {")
        assert text.endswith("end_group\n")
        (_, body), *inside = re.findall(r"(\w+) \{\n(.*?)\n *\}", text, re.DOTALL)
        group = self._from_text("Group", body, selected[0] if selected else None)
        with group:
            last = None
            for kind, body in inside:
                last = self._from_text(kind, body, last)
        self._run(group["onCreate"].getText(), group)

    def _paste(self, text):
        """Add the nodes of a script's text, each taking its inputs off a stack. Return the last."""
        stack, nodes = [], r"(\w+) \{\n((?: .*\n)*)\}\n"
        assert not re.sub(nodes, "", text)
        for kind, body in re.findall(nodes, text):
            values = dict(line.strip().split(" ", 1) for line in body.splitlines())
            node = self._create(kind)
            for index in range(int(values.pop("inputs", 1))):
                node.setInput(index, stack.pop())
            for name, word in values.items():
                assert re.fullmatch(r'"([^"\\]|\\.)*"|[\w.-]+', word), word
                value = knobs.tcl(word[1:-1], self) if word.startswith('"') else word
                is_number = isinstance(node[name], knobs.Array_Knob)
                node[name].setValue(json.loads(value) if is_number else value)
            stack.append(node)
        (last,) = stack
        return last

    def _from_text(self, kind, body, top_of_stack):
        node = self._create(kind)
        values = dict(line.strip().split(" ", 1) for line in body.splitlines())
        if values.pop("inputs", "1") == "1":
            node.setInput(0, top_of_stack)
        for name, text in values.items():
            if isinstance(node[name], knobs.String_Knob):
                node[name].setValue(knobs.tcl(text.strip('"').replace("\\n", "\n"), self))
            else:
                node[name].setValue(text == "true" or int(text, 0))
        return node

    def _create(self, kind):
        if any(self.env.values()) and len([*self._walk()]) >= 10:
            raise RuntimeError("Python can reach only 10 nodes in this edition")
        parent = self._groups[-1]
        node = (Group if kind == "Group" else Node)(self, kind, parent)
        parent._children.append(node)
        self._changed(lambda: setattr(node, "_alive", False))
        return node

    def _changed(self, revert):
        self.root()._modified = True
        self.Undo._record(revert)

    def _run(self, code, node):
        """A knob's script runs inside its node, if that is a Group."""
        outer, self._this = self._this, node
        with node if isinstance(node, Group) else node.parent():
            exec(code, {"nuke": self})
        self._this = outer

    def _config(self):
        root = self._root
        if root["colorManagement"].value() == "Nuke":
            return str(self._default)
        name = "customOCIOConfigPath" if root["OCIO_config"].value() == "custom" else None
        return os.environ.get("OCIO") or root[name or "OCIOConfigPath"].evaluate()

    def _spaces(self):
        config = ocio.Config.CreateFromFile(self._config())
        roles = [f"{role}\t{role} ({space})" for role, space in config.getRoles()]
        return [*roles, *config.getColorSpaceNames()]

    def _reopen(self):
        """Saves, closes and opens: every node is a new one, and its onCreate runs again."""
        saved = copy.deepcopy(self._root, {id(self): self})
        self.scriptClear()
        self._root, self._groups = saved, [saved]
        for node in self._walk():
            if node["onCreate"].getText():
                self._run(node["onCreate"].getText(), node)
        saved._modified = False

    def _walk(self, group=None):
        for node in (group or self._root).nodes():
            yield node
            if isinstance(node, Group):
                yield from self._walk(node)
