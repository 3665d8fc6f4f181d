"""The host's own Qt. It is chosen by version, as importing a stray copy of the other crashes."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from hiero import core


def module(name: str) -> Any:
    binding = "PySide6" if int(core.env["VersionMajor"]) >= 16 else "PySide2"
    return import_module(f"{binding}.{name}")
