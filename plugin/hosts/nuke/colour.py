"""The script's colour management, in OpenColorIO's terms."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import nuke

from ...host import ComposeError
from . import script

# Nuke ships its built-in curves as a config too: here on Linux and Windows, and there on macOS.
_NUKE_DEFAULT = "OCIOConfigs/configs/nuke-default/config.ocio"
_BUNDLES = ("plugins", "../Resources")


def config() -> str:
    root = nuke.root()
    if root["colorManagement"].value() != "OCIO":
        return _nuke_default()
    is_custom = root["OCIO_config"].value() == "custom"
    knob = root["customOCIOConfigPath" if is_custom else "OCIOConfigPath"]
    path = os.environ.get("OCIO") or knob.evaluate()
    if not path:
        raise ComposeError("the script names no OCIO config. Choose one in Project Settings.")
    return path if path.startswith("ocio://") else script.absolute(path)


def working_space() -> str:
    return _chosen(nuke.root()["workingSpaceLUT"])


def space_of(read: Any) -> str | None:
    """None if Nuke has not settled its default. Raw values enter the graph as working space."""
    if read["raw"].value():
        return working_space()
    return None if read["colorspace"].value() == "default" else _chosen(read["colorspace"])


def _chosen(knob: Any) -> str:
    """The menu wraps a name as `default (NAME)`, and shows a role as `ROLE (NAME)`."""
    name = re.sub(r"^default \((.*)\)$", r"\1", knob.value())
    role = re.compile(rf"{re.escape(name)}\t.*?{re.escape(name)} \((.*)\)")
    return next((found[1] for found in map(role.fullmatch, knob.values()) if found), name)


def _nuke_default() -> str:
    places = [Path(script.home(), bundle, _NUKE_DEFAULT) for bundle in _BUNDLES]
    for path in places:
        if path.is_file():
            return path.resolve().as_posix()
    raise ComposeError(f"{places[0]}: is missing. Set color management to OCIO, or repair Nuke.")
