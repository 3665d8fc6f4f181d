"""Writes the shot for a host's self-test, and judges the result.

It reads and writes the images itself, so that the check does not rely on the engine's code.
"""

import json
import shutil
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio
from platformdirs import user_state_path

from mvoc.bridge.api.trees import files_fields
from mvoc.bridge.base import atomic
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.job.passes import output_sequence
from mvoc.bridge.shot.footage import find_footage

# The footage is no smaller than this, since Resolve may refuse a smaller timeline.
SIZE = 256, 256
NUMBERS, USED, KEY_NUMBER = range(1001, 1009), range(1003, 1008), 1004
# The host is asked to move one element this many pixels to the right.
SHIFT = 32
# The tolerance is a tenth of the smallest error that a slip of one frame causes.
_TOLERANCE = 0.004


def known_shot(host: str) -> dict[str, Any]:
    shutil.rmtree(_folder(host), ignore_errors=True)
    return write_known_shot(_folder(host))


def write_known_shot(folder: Path) -> dict[str, Any]:
    """Write the test's footage, and return the fields of `plugin.self_test.KnownShot`."""
    sequences = {x: output_sequence(folder / x, ".exr", True) for x in ("plate", "plain", "moved")}
    for number in NUMBERS:
        for name, pixels in zip(sequences, _layers(number, shift=0), strict=True):
            _write(sequences[name].file(number), pixels)
    _write(folder / "key.exr", finished(KEY_NUMBER))
    return {name: files_fields(files) for name, files in sequences.items()} | {
        "folder": (folder / "results").as_posix(),
        "size": SIZE,
        "rate": 24,
        "numbers": (NUMBERS.start, NUMBERS.stop),
        "used": (USED.start, USED.stop),
        "shift": SHIFT,
        "key": (folder / "key.exr").as_posix(),
        "key_number": KEY_NUMBER,
    }


def verdict(host: str, render: str = "", shown: str = "", fault: str = "") -> dict[str, Any]:
    """Judge and record a self-test.

    `render` is the result's folder, and `shown` is the host's bake of that result. If the plugin
    failed before it had those, `fault` is its error message.
    """
    fault = fault or _find_fault(_read_frames(f"{render}/comp"), _read_frames(shown))
    outcome = f"failed on {date.today()}: {fault}" if fault else f"passed on {date.today()}."
    record = {"passed": not fault, "verdict": f"The self-test {outcome}"}
    atomic.write_text(_folder(host) / "verdict.json", json.dumps(record))
    return record


def last_verdict(host: str) -> dict[str, Any] | None:
    path = _folder(host) / "verdict.json"
    return json.loads(path.read_bytes()) if path.is_file() else None


def _folder(host: str) -> Path:
    return user_state_path("mvoc") / "self-test" / host


def _find_fault(comp: list[Pixels], shown: list[Pixels]) -> str:
    truth = [finished(number) for number in USED]
    if (error := _difference(comp, truth)) > _TOLERANCE:
        return f"the layers left the host on other frames, places or colours (off by {error:.3g})."
    if (error := _difference(shown, comp)) > _TOLERANCE:
        return f"the host does not show the result as it was rendered (off by {error:.3g})."
    return ""


def _difference(one: list[Pixels], other: list[Pixels]) -> float:
    if [each.shape for each in one] != [each.shape for each in other]:
        return np.inf
    # Ignore the worst 1% of pixels, as a host's filter may soften the moved element's outline.
    return float(np.quantile(abs(np.subtract(one, other)), 0.99, axis=(1, 2)).max())


def _layers(number: int, shift: int) -> list[Pixels]:
    """Make a frame's plate, opaque element and half-transparent element. All vary by frame."""
    step, (width, height) = number - NUMBERS.start, SIZE
    plate = np.full((height, width, 3), [0.1 + 0.04 * step, 0.2, 0.3], np.float32)
    plate[..., 1] += np.linspace(0, 0.2, width, dtype=np.float32)
    plain, moved = np.zeros((2, height, width, 4), np.float32)
    plain[20:76, 16 + 12 * step : 64 + 12 * step] = [0.8, 0.5, 0.2, 1]
    moved[90:130, 120 + shift - 12 * step : 180 + shift - 12 * step] = [0.1, 0.2, 0.45, 0.5]
    return [plate, plain, moved]


def finished(number: int, shift: int = SHIFT) -> Pixels:
    """Return the correct comp, in which the plain element is graded and nothing casts a shadow."""
    comp, plain, moved = _layers(number, shift)
    for rgba in (plain * np.array([0.5, 0.75, 1, 1], np.float32), moved):
        comp = rgba[..., :3] + comp * (1 - rgba[..., 3:])
    return comp


def _write(path: Path, pixels: Pixels) -> None:
    with atomic.atomic_path(path) as draft:
        image = oiio.ImageBuf(np.ascontiguousarray(pixels))
        # With no date in them, the files are the same each time, and their analysis is cached.
        image.specmod().attribute("DateTime", "")
        if not image.write(str(draft), oiio.HALF):
            raise OSError(image.geterror())


def _read_frames(spelling: str) -> list[Pixels]:
    footage, numbers = find_footage(spelling)
    images = [oiio.ImageBuf(str(footage.file(n))) for n in (numbers.numbers if numbers else [0])]
    return [np.asarray(image.get_pixels(oiio.FLOAT, image.roi_full))[..., :3] for image in images]
