"""The flags that say how shots go to a farm, and where an engine or a worker finds them."""

import shlex
from typing import Any

import click

from mvoc.bridge.base.errors import InputError, validating
from mvoc.bridge.base.paths import PathMap
from mvoc.bridge.farm.options import FarmOptions
from mvoc.bridge.shot.settings import flag
from mvoc.ui.cli.flags.layers import pair
from mvoc.ui.cli.flags.options import F, metavar

_PAIRS = {"path_map": "HERE=THERE", "farm_option": "NAME=VALUE"}
_VALUES = _PAIRS | {"pool": "NAME", "gpu_pool": "NAME", "command": "TEXT"}
_OTHER_SPELLINGS = {"chunk": ["--chunk-size"]}


def farm_options(command: F) -> F:
    for name, field in reversed(FarmOptions.model_fields.items()):
        default = f" [{field.default}]" if isinstance(field.default, int) else ""
        command = click.option(
            flag(name),
            *_OTHER_SPELLINGS.get(name, []),
            name,
            multiple=name in _PAIRS,
            metavar=_VALUES.get(name) or metavar(field),
            help=f"{field.description}{default}",
        )(command)
    return command


def take_farm_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """Those that were given. Removes them all from `flags`."""
    taken = {name: flags.pop(name) for name in FarmOptions.model_fields}
    given = {name: value for name, value in taken.items() if value not in (None, ())}
    if "path_map" in given:
        given["path_map"] = _path_map(given["path_map"])
    if "farm_option" in given:
        pairs = (pair("farm_option", text, "time=2:00:00") for text in given["farm_option"])
        given["farm_option"] = {name.removeprefix("--"): value for name, value in pairs}
    if "command" in given:
        given["command"] = _words(given["command"])
    return given


def chosen_farm(given: dict[str, Any], saved: FarmOptions | None) -> FarmOptions:
    """Flags over the saved options, unless those are for another kind of farm."""
    if saved and given.get("farm", saved.farm) == saved.farm:
        given = saved.model_dump() | given
    if "farm" not in given:
        raise InputError(
            "no farm is chosen. Give --farm slurm, openjd or deadline; or save one for every "
            "submission and for your host, as in `mvoc connect --farm slurm`."
        )
    with validating("farm options"):
        return FarmOptions.model_validate(given)


def _path_map(texts: tuple[str, ...]) -> PathMap:
    return tuple(pair("path_map", text, "Z:/show=/mnt/show") for text in texts)


def _words(command: str) -> list[str]:
    """As a shell splits it, but a backslash is part of a Windows path."""
    try:
        return shlex.split(command.replace("\\", "\\\\"))
    except ValueError as error:
        raise InputError(f"--command {command}: {str(error).lower()}.") from None
