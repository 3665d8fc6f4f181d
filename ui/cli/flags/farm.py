"""The flags that say how shots go to a farm."""

import shlex
from typing import Any

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.farm.options import FarmOptions
from mvoc.ui.cli.flags.fields import field_flags, split_pair, take_fields

_PAIRS = {"path_map": "HERE=THERE", "farm_option": "NAME=VALUE"}
_METAVARS = _PAIRS | {"pool": "NAME", "gpu_pool": "NAME", "command": "TEXT"}

farm_flags = field_flags(FarmOptions, metavars=_METAVARS)


def take_farm_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """Remove the farm's flags from `flags`, and return those that were given."""
    given = take_fields(flags, FarmOptions)
    if texts := given.get("path_map"):
        given["path_map"] = tuple(split_pair("path_map", x, "Z:/show=/mnt/show") for x in texts)
    if texts := given.get("farm_option"):
        pairs = (split_pair("farm_option", text, "time=2:00:00") for text in texts)
        given["farm_option"] = {name.removeprefix("--"): value for name, value in pairs}
    if "command" in given:
        try:
            # Split as a shell would, but keep the backslashes of Windows paths.
            given["command"] = shlex.split(given["command"].replace("\\", "\\\\"))
        except ValueError as error:
            raise InputError(f"--command {given['command']}: {str(error).lower()}.") from None
    return given
