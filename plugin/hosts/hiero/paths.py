"""Reads the paths of Hiero's clips, and escapes paths for Nuke, which evaluates them as TCL."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ...host import FileSequence
from ...tcl import for_knob, quoted

_LISTED_RANGE = re.compile(r" \(?-?\d+--?\d+\)?$")
_PATTERN = re.compile(r"(.*?)(?:(#+)|%0?(\d*)d)([^#%]*)", re.DOTALL)


def path_of(clip: Any) -> str:
    """Return the clip's path, without the frame range that Hiero may append to a sequence."""
    return _LISTED_RANGE.sub("", clip.mediaSource().fileinfos()[0].filename()).replace("\\", "/")


def files_of(clip: Any) -> FileSequence | None:
    """Return the clip's image sequence, or None for a movie or an unnumbered still."""
    path = Path(path_of(clip))
    match = _PATTERN.fullmatch(path.name)
    if match is None:
        return None
    padding = len(match[2]) if match[2] else int(match[3] or 1)
    return FileSequence(path.parent.as_posix(), match[1], padding, match[4])


def for_script(path: str) -> str:
    # Hiero adds no escapes of its own when it writes a script.
    return quoted(for_knob(path))
