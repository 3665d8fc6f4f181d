"""Finds a Hiero project's OpenColorIO config, and the config's names for its colour spaces."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from ...host import ComposeError

# Hiero shows an OpenColorIO role with its space, as in `scene_linear (ACEScg)` or `default (sRGB)`.
# Match those, but not a space whose own name has brackets, such as `Linear Rec.709 (sRGB)`.
_ROLE_AND_SPACE = re.compile(r"[a-z][a-z0-9_]* \((.+)\)")
# Configs are bundled in the first of these folders on Linux and Windows, and the second on macOS.
_BUNDLED = ("plugins/OCIOConfigs/configs", "../Resources/OCIOConfigs/configs")


def space_name(shown: str) -> str:
    match = _ROLE_AND_SPACE.fullmatch(shown)
    return match[1] if match else shown


def working_space(project: Any) -> str:
    return space_name(project.lutSettingWorkingSpace())


def config_of(project: Any, program_folder: str) -> str:
    settings = project.extractSettings()
    if settings["useOCIOEnvironmentOverride"] and os.environ.get("OCIO"):
        return os.environ["OCIO"]
    path, name = settings["ocioConfigPath"], settings["ocioConfigName"] or "nuke-default"
    if path.startswith("ocio://"):
        return str(path)
    files = f"{name}/config.ocio", f"{name}.ocio"
    bundled = [Path(program_folder, folder, file) for folder in _BUNDLED for file in files]
    for candidate in [Path(path)] if path else bundled:
        if candidate.is_file():
            return candidate.resolve().as_posix()
    raise ComposeError(
        f"the OCIO config {path or name} was not found. "
        "Choose it by its full path in Project Settings, or set $OCIO."
    )
