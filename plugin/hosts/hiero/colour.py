"""The project's colour config, and its spaces by the names that OpenColorIO knows."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from ...host import ComposeError

# As in `scene_linear (ACEScg)` or `default (sRGB)`; but `Linear Rec.709 (sRGB)` is a name.
_ROLE_AND_SPACE = re.compile(r"[a-z][a-z0-9_]* \((.+)\)")
# From the program's folder: on Linux and Windows, and on macOS.
_BUNDLED = ("plugins/OCIOConfigs/configs", "../Resources/OCIOConfigs/configs")


def space_name(shown: str) -> str:
    match = _ROLE_AND_SPACE.fullmatch(shown)
    return match[1] if match else shown


def working_space(project: Any) -> str:
    return space_name(project.lutSettingWorkingSpace())


def config_of(project: Any, home: str) -> str:
    settings = project.extractSettings()
    if settings["useOCIOEnvironmentOverride"] and os.environ.get("OCIO"):
        return os.environ["OCIO"]
    path, name = settings["ocioConfigPath"], settings["ocioConfigName"] or "nuke-default"
    if path.startswith("ocio://"):
        return str(path)
    bundled = [
        Path(home, folder, file)
        for folder in _BUNDLED
        for file in (f"{name}/config.ocio", f"{name}.ocio")
    ]
    for candidate in [Path(path)] if path else bundled:
        if candidate.is_file():
            return candidate.resolve().as_posix()
    raise ComposeError(
        f"the OCIO config {path or name} was not found. "
        "Choose it by its full path in Project Settings, or set $OCIO."
    )
