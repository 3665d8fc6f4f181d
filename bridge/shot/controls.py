"""Describes the settings as controls that a host can draw, and converts values both ways."""

import re
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.registry import Registry
from mvoc.bridge.shot.notes import as_typed, by_frames
from mvoc.bridge.shot.settings import EVERYDAY, SettingOverrides, Settings

AUTO = "auto"
# These settings get no control, because the host's plugin sets them itself.
_SET_BY_HOST = ("ocio", "format", "split", "full_frame")
_KINDS: dict[Any, str] = {int: "int", float: "float", bool: "bool"}
# Hosts store integers in 32 bits.
_LARGEST = 2**31 - 1
# This control is no setting. It changes the elements' placements when a host's shot is made.
PIN_CONTROL: dict[str, Any] = {
    "name": "pin",
    "label": "pin to plate",
    "tooltip": "Keep each element on the ground that it stands on in the first key, or on the "
    "first frame if there is no key. Leave this off if the elements already follow the camera.",
    "advanced": False,
    "kind": "bool",
    "default": False,
}


def controls(left_out: tuple[str, ...] = _SET_BY_HOST) -> list[dict[str, Any]]:
    """Describe each setting's control, as a dict with the fields of the plugin's `Control`."""
    fields = Settings.model_fields
    return [_control(name, field) for name, field in fields.items() if name not in left_out]


def host_controls() -> list[dict[str, Any]]:
    return [*controls(), PIN_CONTROL]


def choices_of(field: FieldInfo) -> tuple[str, ...]:
    for registry in (each for each in field.metadata if isinstance(each, Registry)):
        # Put the default first. Never change this order, since Blender saves a choice's index.
        return tuple(sorted(registry, key=lambda name: name != field.default))
    kinds = (field.annotation, *get_args(field.annotation))
    return next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), ())


def overrides_from_controls(values: dict[str, Any]) -> SettingOverrides:
    """Return only the settings whose controls were changed, so a model's defaults still apply."""
    defaults = {control["name"]: control["default"] for control in controls(left_out=())}
    # Round before comparing with the defaults, since hosts store numbers in single precision.
    values = {name: _normalised(value) for name, value in values.items()}
    chosen = {name: value for name, value in values.items() if value != defaults.get(name)}
    for name, field in Settings.model_fields.items():
        if name in chosen and field.default_factory is dict:
            chosen[name] = _parse_per_layer(name, chosen[name])
    return chosen


def control_value(control: dict[str, Any], chosen: SettingOverrides) -> Any:
    value = chosen.get(control["name"])
    if isinstance(value, dict):
        return ", ".join(as_typed(*entry) for entry in value.items())
    if value is None:
        return control["default"]
    return str(value) if control["kind"] == "text" else value


def _control(name: str, field: FieldInfo) -> dict[str, Any]:
    control = {
        "name": name,
        "label": name.replace("_", " "),
        "tooltip": field.description,
        "advanced": name not in EVERYDAY,
    }
    if choices := choices_of(field):
        options = list(dict.fromkeys([AUTO, *choices]))
        return control | {"kind": "choice", "default": AUTO, "choices": options}
    if field.annotation not in _KINDS:
        hint = " Write NAME=0.5, with commas between." if field.default_factory is dict else ""
        return control | {"kind": "text", "default": "", "tooltip": f"{field.description}{hint}"}
    lowest = next((rule.ge for rule in field.metadata if hasattr(rule, "ge")), 0)
    highest = next((rule.le for rule in field.metadata if hasattr(rule, "le")), _LARGEST)
    numeric = {"default": field.default, "lowest": lowest, "highest": highest}
    return control | {"kind": _KINDS[field.annotation]} | numeric


def _normalised(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 6)
    return value.strip() if isinstance(value, str) else value


def _parse_per_layer(setting: str, text: str) -> dict[str, str]:
    pairs = [entry.rpartition("=") for entry in re.split(r"[,;]", text) if entry.strip()]
    if not all(layer.strip() for layer, _, _ in pairs):
        raise InputError(f"{setting} '{text}': write it like robot=0.5, plate=1.")
    return by_frames((layer.strip(), value.strip()) for layer, _, value in pairs)
