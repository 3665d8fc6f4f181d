"""The shot that a host's self-test composes, and the verdict on what comes back.

It reads and writes its few small files itself, so that the engine is not its own judge.
"""

import json
import shutil
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio
from platformdirs import user_state_path

from mvoc.bridge.base import atomic
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.shot.footage import Sequence, find_footage
from mvoc.ui.host.tickets import files_fields

# Resolve may take no smaller timeline.
SIZE = 256, 256
NUMBERS, USED, KEY_NUMBER = range(1001, 1009), range(1003, 1008), 1004
SHIFT = 32
# A tenth of the least that a slip of one frame changes.
_TOLERANCE = 0.004


def known_shot(host: str) -> dict[str, Any]:
    shutil.rmtree(_folder(host), ignore_errors=True)
    return write_known_shot(_folder(host))


def write_known_shot(folder: Path) -> dict[str, Any]:
    """Returns the fields of `plugin.self_test.KnownShot`."""
    sequences = {
        name: Sequence(folder=folder / name, prefix=f"{name}.", padding=4, suffix=".exr")
        for name in ("plate", "plain", "moved")
    }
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
    """`render` is our result's folder, and `shown` the host's own render of it."""
    fault = fault or _fault(_frames(f"{render}/comp"), _frames(shown))
    outcome = f"failed on {date.today()}: {fault}" if fault else f"passed on {date.today()}."
    record = {"passed": not fault, "verdict": f"The self-test {outcome}"}
    atomic.write_text(_folder(host) / "verdict.json", json.dumps(record))
    return record


def last_verdict(host: str) -> dict[str, Any] | None:
    path = _folder(host) / "verdict.json"
    return json.loads(path.read_bytes()) if path.is_file() else None


def _folder(host: str) -> Path:
    return user_state_path("mvoc") / "self-test" / host


def _fault(comp: list[Pixels], shown: list[Pixels]) -> str:
    truth = [finished(number) for number in USED]
    if (error := _difference(comp, truth)) > _TOLERANCE:
        return f"the layers left the host on other frames, places or colours (off by {error:.3g})."
    if (error := _difference(shown, comp)) > _TOLERANCE:
        return f"the host does not show the result as it was rendered (off by {error:.3g})."
    return ""


def _difference(one: list[Pixels], other: list[Pixels]) -> float:
    if [each.shape for each in one] != [each.shape for each in other]:
        return np.inf
    # A host's filter may soften the moved element's outline, but no more than that.
    return float(np.quantile(abs(np.subtract(one, other)), 0.99, axis=(1, 2)).max())


def _layers(number: int, shift: int) -> list[Pixels]:
    """Everything differs from frame to frame, and one element is half transparent."""
    step, (width, height) = number - NUMBERS.start, SIZE
    plate = np.full((height, width, 3), [0.1 + 0.04 * step, 0.2, 0.3], np.float32)
    plate[..., 1] += np.linspace(0, 0.2, width, dtype=np.float32)
    plain, moved = np.zeros((2, height, width, 4), np.float32)
    plain[20:76, 16 + 12 * step : 64 + 12 * step] = [0.8, 0.5, 0.2, 1]
    moved[90:130, 120 + shift - 12 * step : 180 + shift - 12 * step] = [0.1, 0.2, 0.45, 0.5]
    return [plate, plain, moved]


def finished(number: int, shift: int = SHIFT) -> Pixels:
    """What the comp should be: the plain element is graded, and nothing casts a shadow."""
    comp, plain, moved = _layers(number, shift)
    for rgba in (plain * np.array([0.5, 0.75, 1, 1], np.float32), moved):
        comp = rgba[..., :3] + comp * (1 - rgba[..., 3:])
    return comp


def _write(path: Path, pixels: Pixels) -> None:
    with atomic.atomic_path(path) as draft:
        image = oiio.ImageBuf(np.ascontiguousarray(pixels))
        if not image.write(str(draft), oiio.HALF):
            raise OSError(image.geterror())


def _frames(spelling: str) -> list[Pixels]:
    footage, numbers = find_footage(spelling)
    images = [oiio.ImageBuf(str(footage.file(n))) for n in (numbers.numbers if numbers else [0])]
    return [np.asarray(image.get_pixels(oiio.FLOAT, image.roi_full))[..., :3] for image in images]
