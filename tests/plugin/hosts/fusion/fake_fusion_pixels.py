"""Evaluates the fake Fusion's tools. A picture is RGBA, with its top row first."""

import re
from pathlib import Path

import numpy as np
import PyOpenColorIO as ocio
from support import read, read_movie


def picture(tool, frame):
    if tool._clip:
        return _load(tool._clip, frame)
    wired = {
        name: picture(x._source._tool, frame) for name, x in tool._inputs.items() if x._is_picture()
    }
    values = {name: each._at(frame) for name, each in tool._inputs.items()} | wired
    main = values[tool.FindMainInput(1)._name]
    if tool._passes_through or tool._kind not in _FILTERS:
        return main
    result = _FILTERS[tool._kind](main, values)
    result = main + values["Blend"] * (result - main)
    # A result has the depth of its background, and an integer depth clips.
    return result if _is_float(tool) else result.clip(0, 1)


def sequence_files(path):
    """Return the files that a Loader finds, by number. Any digits before the suffix count."""
    match = re.fullmatch(r"(.*?)(\d+)(\.\w+)", Path(path).name)
    pattern = match and re.escape(match[1]) + r"(\d+)" + re.escape(match[3])
    found = (re.fullmatch(pattern, x.name) for x in Path(path).parent.iterdir()) if match else ()
    return {int(each[1]): Path(path).with_name(each[0]) for each in found if each}


def _is_float(tool):
    if tool._clip:
        return tool._clip["Filename"].endswith(".exr")
    if tool._kind == "ChangeDepth":
        return tool.GetInput("Depth") in (3, 4)
    return _is_float(tool.FindMainInput(1)._source._tool)


def _load(clip, frame):
    if not clip["GlobalStart"] <= frame <= clip["GlobalEnd"]:
        raise RuntimeError(f"no frame available at {frame}")
    index = int(min(clip["TrimIn"] + frame - clip["GlobalStart"], clip["TrimOut"]))
    assert frame - clip["GlobalStart"] <= clip["TrimOut"] - clip["TrimIn"] + clip["ExtendLast"]
    path = Path(clip["Filename"])
    if path.suffix == ".mov":
        pixels = read_movie(path)[index]
    else:
        pixels = read(
            path if clip["StartFrame"] < 0 else sequence_files(path)[clip["StartFrame"] + index]
        )
    return np.dstack([pixels, np.ones(pixels.shape[:2])])[..., :4].astype(np.float32)


def _boolean(below, values):
    assert values["ToAlpha"] == 4
    operation = {1: np.add, 6: np.multiply}[values["Operation"]]
    return np.dstack([operation(below, values["Foreground"])[..., :3], below[..., 3]])


def _converted(pixels, values):
    config = ocio.Config.CreateFromFile(values["OCIOConfig"])
    spaces = values["SourceSpace"], values["OutputSpace"]
    assert set(spaces) <= set(config.getColorSpaceNames())
    pixels = np.array(pixels, np.float32)
    processor = config.getProcessor(*spaces).getOptimizedCPUProcessor(ocio.OPTIMIZATION_LOSSLESS)
    processor.applyRGBA(pixels)
    return pixels


def _moved(pixels, values):
    width = pixels.shape[1]
    right = round((values["Center"][1] - 0.5) * width)
    return np.pad(pixels, [(0, 0), (width, width), (0, 0)])[:, width - right :][:, :width]


_FILTERS = {
    "Merge": lambda below, x: x["Foreground"] + below * (1 - x["Foreground"][..., 3:]),
    "Dissolve": lambda below, x: below + x["Mix"] * (x["Foreground"] - below),
    "ChannelBoolean": _boolean,
    "OCIOColorSpace": _converted,
    "Transform": _moved,
    "BrightnessContrast": lambda below, x: below * [x["Gain"], x["Gain"], x["Gain"], 1],
}
