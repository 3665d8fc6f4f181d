"""Chooses the version, such as `v001`, that a host's or the panel's next render goes into."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.job.report import REPORT
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline.write import shot_as_otio

T = TypeVar("T")


def as_next_version(shot: Shot, folder: Path, render: Callable[[Path], T]) -> T:
    """Save the shot as `v001.otio` or the next free number, and call `render` with `v001/`.

    If the latest version is the same shot and is unfinished, it is resumed instead.
    """
    folder.mkdir(parents=True, exist_ok=True)
    text = shot_as_otio(shot, folder)
    numbers = (re.fullmatch(r"v(\d+)(\.otio)?", path.name) for path in folder.iterdir())
    latest = max((int(match[1]) for match in numbers if match), default=0)
    path = _shot_file(folder, latest)
    is_unfinished = path.is_file() and not (path.with_suffix("") / REPORT).exists()
    if is_unfinished and path.read_text(encoding="utf-8") == text:
        # If the footage has changed, the engine refuses to resume. Then start a new version.
        with suppress(InputError):
            return render(path.with_suffix(""))
    path = _reserve_version(folder, latest + 1)
    try:
        path.write_text(text, encoding="utf-8")
        return render(path.with_suffix(""))
    except Exception:
        if not any(path.with_suffix("").glob("*")):
            path.unlink()
        raise


def unused_path(folder: Path, pattern: str) -> Path:
    """Return the first path in `folder` that does not exist, filling `pattern` with 1, 2, 3…"""
    return next(path for n in count(1) if not (path := folder / pattern.format(n)).exists())


def _shot_file(folder: Path, version: int) -> Path:
    return folder / f"v{version:03d}.otio"


def _reserve_version(folder: Path, version: int) -> Path:
    """Create the first free version's file atomically, so two artists never get one number."""
    for shot in (_shot_file(folder, number) for number in count(version)):
        with suppress(FileExistsError):
            shot.touch(exist_ok=False)
            break
    return shot
