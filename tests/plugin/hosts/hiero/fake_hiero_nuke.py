"""The Nuke behind the fake Hiero: its knobs, its TCL, and the process that renders a script."""

import math
import re
from pathlib import Path

import numpy as np
import PyOpenColorIO as ocio
from support import read, write

_DEFAULTS = {
    "Read": {"raw": False},
    "Transform": {"translate": [0, 0]},
    "Grade": {"channels": "rgb", "multiply": 1.0},
    "TimeWarp": {"lookup": 0},
    "Text2": {"message": ""},
}


class Knob:
    __slots__ = ("_expression", "_value")

    def __init__(self, value):
        self._value, self._expression = value, None

    def value(self):
        return self._value

    def setValue(self, value):
        self._value = value

    def hasExpression(self):
        return self._expression is not None

    def setExpression(self, expression):
        self._expression = expression


class Node:
    """The node of a soft effect, or the Read of a clip."""

    __slots__ = ("_class", "_knobs")

    def __init__(self, kind):
        self._class = kind
        self._knobs = {
            name: Knob(value) for name, value in {"label": "", **_DEFAULTS[kind]}.items()
        }

    def __getitem__(self, name):
        return self._knobs[name]

    def Class(self):
        return self._class

    def knob(self, name):
        return self._knobs.get(name)

    def knobs(self):
        return dict(self._knobs)


def evaluated(text):
    """Apply TCL substitution. No command or variable is defined, so using one is an error."""

    def substitute(match):
        if match[1] is None:
            raise RuntimeError(f"TCL was run in {text}")
        return match[1]

    return re.sub(r"\\(.)|[\[$]", substitute, text)


def file_name(knob, number=None):
    """Return the evaluated file name. If no number is given, keep the frame pattern."""

    def fill(match):
        if match[1] or number is None:
            return match[1] or match[0]
        return f"{number:0{int(match[2]) if match[2] else len(match[0])}d}"

    return re.sub(r"%([%#])|%0(\d)d|#+", fill, evaluated(knob))


def parse(script):
    """Return each node's class and knobs, removing one level of escapes as loading does."""

    def value(text):
        if text.startswith("{"):
            return [float(each) for each in text[1:-1].split()]
        return evaluated(text[1:-1]) if text.startswith('"') else float(text)

    return [
        (kind, {name: value(text) for name, text in re.findall(r" (\S+) (.*)\n", knobs)})
        for kind, knobs in re.findall(r"^(\w+) \{\n(.*?)^\}", script, re.DOTALL | re.MULTILINE)
    ]


def picture(nodes, frame):
    """Return the RGBA output, top row first, of a chain of nodes that starts with Root."""
    *before, (kind, knobs) = nodes
    root = nodes[0][1]
    if not knobs.get("lifetimeStart", frame) <= frame <= knobs.get("lifetimeEnd", frame):
        return picture(before, frame)
    if kind == "Read":
        return _read(knobs, frame, root)
    times = {
        "TimeWarp": lambda: frame + knobs["lookup"],
        "OFlow2": lambda: knobs["from"] + (frame - knobs["from"]) * knobs["speed"],
    }
    pixels = picture(before, times.get(kind, lambda: frame)())
    if kind == "Transform":
        return _laid(pixels, pixels.shape[:2], -knobs["translate"][1], knobs["translate"][0])
    if kind == "Grade":
        gains = [knobs["multiply"]] * 3 + [knobs["multiply"] if knobs["channels"] == "rgba" else 1]
        return pixels * np.float32(gains)
    if kind == "Reformat":
        return _reformatted(pixels, knobs)
    if kind == "TimeClip":
        ramps = (("fadeIn", frame - knobs["first"]), ("fadeOut", knobs["last"] - frame))
        return pixels * math.prod(min(run / knobs[name], 1) for name, run in ramps if name in knobs)
    if kind == "Write" and "raw" not in knobs:
        return _converted(pixels, root, root["workingSpaceLUT"], root["floatLut"])
    assert kind in ("Write", "ModifyMetaData", "Text2", *times), kind
    return pixels


class Render:
    """A fake `Nuke -x` process, which writes one frame each time that it is polled."""

    def __init__(self, script, log):
        self._script, self._log, self.returncode = script, log, None
        self._steps = self._frames()

    def poll(self):
        if self.returncode is None:
            try:
                self.returncode = next(self._steps, 0)
            except RuntimeError as error:
                print(f"Nuke 15.0\nERROR: {error}", file=self._log, flush=True)
                self.returncode = 1
        return self.returncode

    def kill(self):
        self.returncode = -9 if self.returncode is None else self.returncode

    def wait(self):
        assert self.returncode is not None, "the host would be held up"
        return self.returncode

    def _frames(self):
        nodes = parse(Path(self._script).read_text(encoding="utf-8"))
        (_, root), (kind, knobs) = nodes[0], nodes[-1]
        assert kind == "Write"
        for frame in range(int(root["first_frame"]), int(root["last_frame"]) + 1):
            pixels = picture(nodes, frame)[..., : len(knobs.get("channels", "rgb"))]
            write(Path(file_name(knobs["file"], frame)), pixels)
            yield None


def _read(knobs, frame, root):
    number = math.floor(knobs["first"] + frame - knobs["frame"])
    path = Path(file_name(knobs["file"], number))
    if not knobs["first"] <= number <= knobs["last"]:
        return np.zeros_like(_read(knobs, knobs["frame"], root))
    if not path.is_file():
        raise RuntimeError(f"Read1: {path}: no such file")
    pixels = read(path)
    if pixels.shape[2] == 3:
        pixels = np.dstack([pixels, np.ones_like(pixels[..., 0])])
    space = root["workingSpaceLUT"] if knobs["raw"] else knobs["colorspace"]
    return _converted(pixels, root, space, root["workingSpaceLUT"])


def _converted(pixels, root, source, target):
    config, pixels = ocio.Config.CreateFromFile(root["config"]), pixels.copy()
    names = (re.sub(r"^scene_linear \((.*)\)$", r"\1", name) for name in (source, target))
    config.getProcessor(*names).getDefaultCPUProcessor().applyRGBA(pixels)
    return pixels


def _reformatted(pixels, knobs):
    shape = np.array([int(each) for each in knobs["format"].split()[1::-1]])
    up, across = shape / pixels.shape[:2]
    scales = {"none": 1, "width": across, "height": up, "fit": min(up, across)}
    scales |= {"fill": max(up, across), "distort": (up, across)}
    scaled = np.rint(np.multiply(pixels.shape[:2], scales[knobs["resize"]])).astype(int)
    rows, columns = (np.arange(n) * was // n for n, was in zip(scaled, pixels.shape, strict=False))
    spare = shape - scaled
    corner = spare // 2 if knobs["center"] else (spare[0], 0)
    return _laid(pixels[rows][:, columns], shape, *corner)


def _laid(pixels, shape, top, left):
    """Return the picture placed on a transparent frame of the given shape."""
    rows, columns = np.arange(shape[0]) - int(top), np.arange(shape[1]) - int(left)
    inside = np.outer(np.isin(rows, range(len(pixels))), np.isin(columns, range(pixels.shape[1])))
    return pixels.take(rows, 0, mode="clip").take(columns, 1, mode="clip") * inside[..., None]
