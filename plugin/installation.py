"""Reads `installation.json`, where `mvoc install` lists mvoc's command, settings and formats."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from .host import ComposeError


@dataclass(frozen=True)
class Control:
    """The description of one setting, from which a host builds a knob or a widget."""

    name: str
    label: str
    tooltip: str
    advanced: bool
    kind: Literal["choice", "text", "int", "float", "bool"]
    default: Any
    choices: Sequence[str] = ()
    lowest: float = 0
    highest: float = 0


def controls() -> list[Control]:
    return [Control(**fields) for fields in _read()["controls"]]


def command() -> list[str]:
    return list(_read()["command"])


def is_readable(path: str) -> bool:
    """Return whether mvoc can read the file's format. It cannot read camera raw, for example."""
    return Path(path).suffix.lower() in _read()["formats"]


def _read() -> Any:
    path = Path(__file__).with_name("installation.json")
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        raise ComposeError(f"{path}: is missing or damaged. Run `mvoc install` again.") from None
