"""Makes the shot that is timed: a grainy half-float plate, two large moving elements and a key."""

import os
from pathlib import Path

import numpy as np

import mvoc
from mvoc.engine.pixels.boxes import Size
from scripts.footage.shapes import Pixels, Scene, write_exr

HD, UHD = (1920, 1080), (3840, 2160)
FIRST = 1001
# Each of these seeds gives two shapes at 16:9. The code was profiled on the first one only.
PROFILED_SEED, SEED = 501, 700
# These frames then play backwards and forwards, as hard links, which are as slow to decode.
_DISTINCT = 9
_SCREEN = np.array([0.04, 0.42, 0.08], np.float32)


def make_footage(
    folder: Path, size: Size, length: int, seed: int = SEED, has_screen: bool = False
) -> None:
    """Write the sequences `plate`, `a` and `b`, `key.exr`, and `a` on a screen if asked."""
    scene = Scene(seed, size)
    for index in range(min(_DISTINCT, length)):
        frame = scene.frame(index)
        grain = np.random.default_rng(index).normal(1, 0.02, frame.plate.shape).astype(np.float32)
        a, b = frame.elements
        layers = {"plate": frame.plate * grain, "a": a, "b": b}
        layers |= (
            {"screen": (a[..., :3] + (1 - a[..., 3:]) * _SCREEN) * grain} if has_screen else {}
        )
        for name, pixels in layers.items():
            _write_repeated(folder / name, pixels, index, length)
        if index == 0:
            alpha = np.maximum(a, b)[..., 3:]
            write_exr(folder / "key.exr", frame.truth * (alpha + (1 - alpha) * grain))


def _write_repeated(folder: Path, pixels: Pixels, index: int, length: int) -> None:
    first, period = folder / f"{folder.name}.{FIRST + index}.exr", 2 * _DISTINCT - 2
    write_exr(first, pixels)
    for later in range(index + 1, length):
        if index in (later % period, period - later % period):
            os.link(first, folder / f"{folder.name}.{FIRST + later}.exr")


def shot_of(folder: Path, frames: int, key: str | None = "key.exr") -> Path:
    """Save a shot of the first frames of the footage in a folder."""
    path, keys = folder / f"shot_{frames}_{key}.otio", [folder / key] if key else []
    span, elements = (FIRST, FIRST + frames - 1), [folder / "a", folder / "b"]
    mvoc.new_shot(path, folder / "plate", elements, keys=keys, frames=span, force=True)
    return path
