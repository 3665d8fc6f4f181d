"""The fake Resolve's renderer."""

from functools import cache

import numpy as np
import PyOpenColorIO as ocio
from support import read, write

_SPACES = {
    "ACEScg": "ACEScg",
    "ACEScct": "ACEScct",
    "No Input Transform": "ACES2065-1",
    "No Output Transform": "ACES2065-1",
    "DaVinci WG/Intermediate": "DaVinci Intermediate WideGamut",
    "Rec.709 Gamma 2.4": "Gamma 2.4 Encoded Rec.709",
    "sRGB": "sRGB Encoded Rec.709 (sRGB)",
    # The plugin has no OpenColorIO name for this space.
    "Linear": "Linear Rec.709 (sRGB)",
}


def render_frame(timeline, frame, path, size=None, alpha_mode=None):
    """`alpha_mode` is 0 for premultiplied, 1 for straight, and None for no alpha."""
    settings = timeline._effective()
    own = int(settings["timelineResolutionWidth"]), int(settings["timelineResolutionHeight"])
    picture = np.zeros((own[1], own[0], 4), np.float32)
    for track in (track for track in timeline._tracks if track.is_on):
        for item in (item for item in track.items if item._is_on and frame in item._frames()):
            layer = _layer(item, frame - item._start, settings, own)
            adds = item._inspector["CompositeMode"] == 1
            picture = layer + picture * (1 if adds else 1 - layer[..., 3:])
    picture[..., :3] = _output(picture[..., :3] * timeline._grade.gain, settings)
    picture = _resized(picture, size or own)
    if alpha_mode == 1:
        picture[..., :3] /= np.maximum(picture[..., 3:], 1e-6)
    return write(path, picture[..., :3] if alpha_mode is None else picture)


def convert(rgb, source, target):
    rgb = np.array(rgb, np.float32, order="C")
    _processor(_SPACES[source], _SPACES[target]).applyRGB(rgb)
    return rgb


@cache
def _processor(source, target):
    config = ocio.Config.CreateFromFile("ocio://studio-config-latest")
    return config.getProcessor(source, target).getOptimizedCPUProcessor(ocio.OPTIMIZATION_LOSSLESS)


def _layer(item, age, settings, size):
    media, values = item._media, item._inspector
    step = item._speed * media._properties["FPS"] / float(settings["timelineFrameRate"])
    pixels = read(media._files[min(item._offset + int(age * step), len(media._files) - 1)])
    opaque = media._properties["Alpha mode"] == "None"
    alpha = np.ones_like(pixels[..., :1]) if opaque else pixels[..., 3:]
    straight = _input(pixels[..., :3] / np.maximum(alpha, 1e-6), media._properties, settings)
    gain = item._grade.gain * (item._group._gain if item._group else 1) * (item._fusion_gain or 1)
    rgba = np.dstack([straight * gain * alpha, alpha])
    if media._properties["H-FLIP"] == "On":
        rgba = rgba[:, ::-1]
    rgba = _framed(rgba, size, values["Scaling"] or 2)
    keys = sorted(item._pan_keys.items())
    pan = np.interp(age, *zip(*keys, strict=True)) if keys else values["Pan"]
    # Distances keep their share of the frame when a timeline's resolution changes.
    zoom = size[0] / item._frame_width
    rgba[:, : round(values["CropLeft"] * zoom)] = 0
    shift = round(pan * zoom)
    rgba = np.pad(rgba, ((0, 0), (shift, 0), (0, 0)))[:, : size[0]]
    fade = item._fade_in or (item._transition[1] if item._transition else 0)
    return rgba * np.float32(values["Opacity"] / 100 * (min(age / fade, 1) if fade else 1))


def _input(rgb, properties, settings):
    if settings["colorScienceMode"] == "davinciYRGB":
        return rgb
    if settings["colorScienceMode"] == "acescct":
        tag, shared, working = properties["IDT"], settings["colorAcesIDT"], "ACEScg"
    else:
        tag, shared = properties["Input Color Space"], settings["colorSpaceInput"]
        working = settings["colorSpaceTimeline"]
    return convert(rgb, shared if tag == "Project" else tag, working)


def _output(rgb, settings):
    if settings["colorScienceMode"] == "davinciYRGB":
        return rgb
    if settings["colorScienceMode"] == "acescct":
        return convert(rgb, "ACEScg", settings["colorAcesODT"])
    rgb = convert(rgb, settings["colorSpaceTimeline"], settings["colorSpaceOutput"])
    return rgb if settings["outputDRT"] == "None" else rgb / (1 + abs(rgb) / 4)


def _framed(rgba, size, scaling):
    """Scale a picture to the frame. Mode 1 leaves it unscaled, 2 fits, 3 fills, 4 stretches."""
    height, width = rgba.shape[:2]
    across, down = size[0] / width, size[1] / height
    scale = {1: 1, 2: min(across, down), 3: max(across, down)}.get(scaling)
    rgba = _resized(rgba, (round(width * scale), round(height * scale)) if scale else size)
    padded = np.pad(rgba, ((size[1], size[1]), (size[0], size[0]), (0, 0)))
    top, left = (padded.shape[0] - size[1]) // 2, (padded.shape[1] - size[0]) // 2
    return padded[top : top + size[1], left : left + size[0]]


def _resized(picture, size):
    rows = np.arange(size[1]) * picture.shape[0] // size[1]
    columns = np.arange(size[0]) * picture.shape[1] // size[0]
    return picture[rows][:, columns]
