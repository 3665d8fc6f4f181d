"""Imports PySide2 or PySide6 to suit Hiero's version, since the wrong one crashes Hiero."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from hiero import core


def module(name: str) -> Any:
    binding = "PySide6" if int(core.env["VersionMajor"]) >= 16 else "PySide2"
    return import_module(f"{binding}.{name}")
