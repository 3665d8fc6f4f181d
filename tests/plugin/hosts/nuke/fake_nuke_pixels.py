"""Evaluates the fake Nuke's graph. A picture is RGB or RGBA, with its top row first."""

from pathlib import Path

import numpy as np
import PyOpenColorIO as ocio
from fake_nuke_knobs import calculate
from support import read, read_movie

_OPERATIONS = {
    "over": lambda a, b: a + b * (1 - a[..., 3:]),
    "multiply": np.multiply,
    "plus": np.add,
}
_MAKE_ALPHA = ("RotoPaint", "MergeExpression")


def picture(node, frame):
    if node is None:
        return np.zeros((1, 1, 3), np.float32)
    knobs = {name: knob._at(frame) for name, knob in node._knobs.items()}
    if node._class == "Read":
        return picture(None, frame) if knobs["disable"] else _read(node, knobs, frame)
    if knobs.get("disable") or node._class not in _FILTERS:
        return picture(upstream(node, frame), frame)
    b, a = (picture(node.input(index), frame) for index in (0, 1))
    return np.asarray(_FILTERS[node._class](node, knobs, b, a), np.float32)


def upstream(node, frame):
    """Return the node from which `node` takes its picture, channels and frames."""
    if node._class == "Input":
        return node._parent.input(node["number"].value())
    if node._class == "Group":
        return node._output()
    return node.input(int(node["which"]._at(frame)) if node._class == "Switch" else 0)


def has_alpha(node):
    if node is None or node._class in _MAKE_ALPHA:
        return node is not None
    if node._class != "Read":
        return has_alpha(upstream(node, node._nuke.frame()))
    path = file_of(node, node["first"].value())
    return node["auto_alpha"].value() or (path.is_file() and read(path).shape[2] == 4)


def offset(node):
    """File frame minus script frame."""
    mode, text = node["frame_mode"].value(), node["frame"].value()
    if mode == "expression" or not text:
        return 0
    return int(text) if mode == "offset" else node["first"].value() - int(text)


def file_of(node, number):
    root = node._nuke.root()
    return Path(root["project_directory"].evaluate(), node["file"]._file(number))


def rgba(pixels):
    """A channel that is missing reads as zero."""
    return pixels if pixels.shape[2] == 4 else np.dstack([pixels, pixels[..., :1] * 0])


def _read(node, knobs, frame):
    number = frame + offset(node)
    if knobs["frame_mode"] == "expression" and knobs["frame"]:
        number = int(calculate(knobs["frame"], frame=frame))
    held = min(max(number, knobs["first"]), knobs["last"])
    path = file_of(node, held)
    if not path.is_file():
        raise RuntimeError(f"{node.name()}: {path}: Read error: No such file or directory")
    pixels = read_movie(path)[held - 1] if path.suffix == ".mov" else read(path)
    if knobs["auto_alpha"] and pixels.shape[2] == 3:
        pixels = np.dstack([pixels, np.ones_like(pixels[..., :1])])
    if number != held and knobs["before" if number < held else "after"] == "black":
        return pixels * 0
    space = knobs["colorspace"].removeprefix("default (").removesuffix(")")
    if knobs["colorspace"] in node._nuke._spaces():
        space = knobs["colorspace"]
    working = node._nuke.root()["workingSpaceLUT"].value()
    return pixels if knobs["raw"] else converted(node, pixels, space, working)


def converted(node, pixels, source, target):
    processor = ocio.Config.CreateFromFile(node._nuke._config()).getProcessor(source, target)
    rgb = np.array(pixels[..., :3], np.float32, order="C")
    processor.getOptimizedCPUProcessor(ocio.OPTIMIZATION_LOSSLESS).applyRGB(rgb)
    return np.dstack([rgb, pixels[..., 3:]])


def _merge(node, knobs, b, a):
    mixed = rgba(b) + knobs["mix"] * (_OPERATIONS[knobs["operation"]](rgba(a), rgba(b)) - rgba(b))
    return np.dstack([mixed[..., :3], b[..., 3:]]) if knobs["output"] == "rgb" else mixed


def _dissolve(node, knobs, b, a):
    return b + np.clip(knobs["which"], 0, 1) * (a - b)


def _transform(node, knobs, b, a):
    (right, up), (height, width) = knobs["translate"], b.shape[:2]
    padded = np.pad(b, [(height, height), (width, width), (0, 0)])
    return padded[height + up :, width - right :][:height, :width]


def _expressions(node, knobs, b, a):
    planes = {"": rgba(b)} if node._class == "Expression" else {"B": rgba(b), "A": rgba(a)}
    names = {
        side + letter: pixels[..., index]
        for side, pixels in planes.items()
        for index, letter in enumerate("rgba")
    }
    texts = [knobs[f"expr{index}"] for index in range(4)]
    return np.dstack(
        [calculate(text, **names) if text else rgba(b)[..., i] for i, text in enumerate(texts)]
    )


_FILTERS = {
    "Merge2": _merge,
    "Dissolve": _dissolve,
    "Transform": _transform,
    "Expression": _expressions,
    "MergeExpression": _expressions,
    "Multiply": lambda node, knobs, b, a: b * knobs["value"],
    "RotoPaint": lambda node, knobs, b, a: rgba(b),
    "OCIOColorSpace": lambda node, knobs, b, a: converted(
        node, b, knobs["in_colorspace"], knobs["out_colorspace"]
    ),
}
