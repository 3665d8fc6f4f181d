"""Keeps the artist's text from being read as TCL, as a frame pattern or as HTML."""

from __future__ import annotations

import re

FRAME_PATTERN = re.compile(r"#+|%(\d*)d")


def without_tcl(text: str) -> str:
    """For a file knob."""
    return re.sub(r"[\\\[\]$]", r"\\\g<0>", text)


def as_html(text: str) -> str:
    """For a label or a message. Entities get past TCL too; the tag makes Qt decode them."""
    plain = re.sub(r"[\\\[\]$&<>]", lambda found: f"&#{ord(found[0])};", text)
    return "<span>" + plain.replace("\n", "<br>") + "</span>"


def varies_with_time(spelling: str) -> bool:
    """Whether a file knob's text changes with the frame in a way that its pattern does not show."""
    folder = spelling.rpartition("/")[0]
    return bool(re.search(r"(?<!\\)\[.*frame.*\]", spelling) or FRAME_PATTERN.search(folder))
