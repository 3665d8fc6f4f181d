"""Escapes text for Nuke and Hiero, which evaluate knobs as TCL and show labels as HTML."""

from __future__ import annotations

import re


def escape_tcl(text: str) -> str:
    return re.sub(r"[\\\[\]$]", r"\\\g<0>", text)


def as_html(text: str) -> str:
    """Escape text for a label or message, as HTML entities that TCL ignores and Qt decodes."""
    plain = re.sub(r"[\\\[\]$&<>]", lambda found: f"&#{ord(found[0])};", text)
    return "<span>" + plain.replace("\n", "<br>") + "</span>"


def without_patterns(text: str) -> str:
    """Escape the `#` and `%` that a file knob would take for the frame number."""
    return re.sub(r"[%#]", r"%\g<0>", text)


def for_knob(path: str) -> str:
    """Escape a path for a file knob. In the file's name, `#` and `%` stand for the frame number."""
    folder, slash, name = path.rpartition("/")
    return escape_tcl(without_patterns(folder) + slash + name)


def quoted(value: str) -> str:
    """Quote a knob's value for a script, from which Nuke removes one level of escapes."""
    return '"' + re.sub(r'[\\"\[\]{}$]', r"\\\g<0>", value).replace("\n", "\\n") + '"'
