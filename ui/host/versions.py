"""The numbered versions in a shot's folder."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.job.folder import REPORT

T = TypeVar("T")


def as_next_version(timeline: str, folder: Path, render: Callable[[Path], T]) -> T:
    """A version is `v001.otio` and its render, `v001/`. One that was cancelled is resumed."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = (re.fullmatch(r"v(\d+)(\.otio)?", path.name) for path in folder.iterdir())
    latest = max((int(match[1]) for match in numbers if match), default=0)
    if _is_unfinished(_shot_file(folder, latest), timeline):
        # If its footage has changed since, the engine refuses the folder.
        with suppress(InputError):
            return render(_shot_file(folder, latest))
    shot = _claim(folder, latest + 1)
    try:
        shot.write_text(timeline, encoding="utf-8")
        return render(shot)
    except Exception:
        if not any(shot.with_suffix("").glob("*")):
            shot.unlink()
        raise


def _shot_file(folder: Path, version: int) -> Path:
    return folder / f"v{version:03d}.otio"


def _is_unfinished(shot: Path, timeline: str) -> bool:
    finished = (shot.with_suffix("") / REPORT).exists()
    return shot.is_file() and not finished and shot.read_text(encoding="utf-8") == timeline


def _claim(folder: Path, version: int) -> Path:
    """Of two artists who compose at once, each gets a version."""
    for shot in (_shot_file(folder, number) for number in count(version)):
        with suppress(FileExistsError):
            shot.touch(exist_ok=False)
            break
    return shot
