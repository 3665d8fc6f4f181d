"""Finds the Nuke script's OpenColorIO config, and the config's names for its colour spaces."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import nuke

from ...host import ComposeError
from . import script

# This config matches Nuke's own colour management. It is in `plugins` (`../Resources` on macOS).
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
    return _selected_space(nuke.root()["workingSpaceLUT"])


def space_of(read: Any) -> str | None:
    """Return a Read's colour space, or None if Nuke has not yet resolved its default."""
    if read["raw"].value():
        return working_space()
    return None if read["colorspace"].value() == "default" else _selected_space(read["colorspace"])


def _selected_space(knob: Any) -> str:
    """Return the space chosen in a menu. For `default (NAME)` or `ROLE (NAME)`, return NAME."""
    name = re.sub(r"^default \((.*)\)$", r"\1", knob.value())
    role = re.compile(rf"{re.escape(name)}\t.*?{re.escape(name)} \((.*)\)")
    return next((found[1] for found in map(role.fullmatch, knob.values()) if found), name)


def _nuke_default() -> str:
    paths = [Path(script.program_folder(), bundle, _NUKE_DEFAULT) for bundle in _BUNDLES]
    for path in paths:
        if path.is_file():
            return path.resolve().as_posix()
    raise ComposeError(f"{paths[0]}: is missing. Set color management to OCIO, or repair Nuke.")
