"""Detects the frame patterns and expressions in the text of a file knob."""

from __future__ import annotations

import re

FRAME_PATTERN = re.compile(r"#+|%(\d*)d")


def varies_with_time(path: str) -> bool:
    """Return whether a path depends on the frame through TCL or through a pattern in its folder."""
    folder = path.rpartition("/")[0]
    return bool(re.search(r"(?<!\\)\[.*frame.*\]", path) or FRAME_PATTERN.search(folder))
