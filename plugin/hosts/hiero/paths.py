"""Between the names of files and Nuke's spelling of them, in which a path is also a TCL script."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ...host import Files

_LISTED_RANGE = re.compile(r" \(?-?\d+--?\d+\)?$")
_PATTERN = re.compile(r"(.*?)(?:(#+)|%0?(\d*)d)([^#%]*)", re.DOTALL)


def path_of(clip: Any) -> str:
    """Hiero may give a sequence with its range after it."""
    return _LISTED_RANGE.sub("", clip.mediaSource().fileinfos()[0].filename()).replace("\\", "/")


def files_of(clip: Any) -> Files | None:
    """None for a movie, or a still with no number."""
    path = Path(path_of(clip))
    match = _PATTERN.fullmatch(path.name)
    if match is None:
        return None
    padding = len(match[2]) if match[2] else int(match[3] or 1)
    return Files(path.parent.as_posix(), match[1], padding, match[4])


def for_knob(path: str) -> str:
    """So that Nuke finds code nowhere in it, and a frame number only in its last part."""
    folder, slash, name = path.rpartition("/")
    return re.sub(r"[\[$]", r"\\\g<0>", re.sub(r"[%#]", r"%\g<0>", folder) + slash + name)


def for_script(path: str) -> str:
    """Hiero's script writer escapes nothing, and loading a script takes off one more layer."""
    return '"' + re.sub(r'[\\"\[\]{}$]', r"\\\g<0>", for_knob(path)) + '"'
