"""Escapes text so that Nuke does not read it as TCL or HTML, and detects frame patterns."""

from __future__ import annotations

import re

FRAME_PATTERN = re.compile(r"#+|%(\d*)d")


def escape_tcl(text: str) -> str:
    return re.sub(r"[\\\[\]$]", r"\\\g<0>", text)


def as_html(text: str) -> str:
    """Escape text for a label or message, as HTML entities that TCL ignores and Qt decodes."""
    plain = re.sub(r"[\\\[\]$&<>]", lambda found: f"&#{ord(found[0])};", text)
    return "<span>" + plain.replace("\n", "<br>") + "</span>"


def varies_with_time(path: str) -> bool:
    """Return whether a path depends on the frame through TCL or through a pattern in its folder."""
    folder = path.rpartition("/")[0]
    return bool(re.search(r"(?<!\\)\[.*frame.*\]", path) or FRAME_PATTERN.search(folder))
