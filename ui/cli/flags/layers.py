"""Flags that say how to read a timeline and its layers, and the layer flags of `mvoc new`.

In `mvoc new`, a flag applies to the layer before it. Other commands name the layer: LAYER=VALUE.
"""

from typing import Any

import click

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.limits import MAX_HANDLES
from mvoc.bridge.base.paths import PathMap
from mvoc.bridge.base.validation import flag
from mvoc.bridge.media.lineup.specs import ElementSpec, FootageSpec, HoldoutSpec, KeySpec, ShotSpec
from mvoc.bridge.shot.shot import ReadOptions
from mvoc.bridge.shot.treatment import Treatment
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.ui.cli.flags.fields import field_flags, flag_group, metavar, split_pair
from mvoc.ui.cli.flags.options import repeated_flag

_SPECS = {"element": ElementSpec, "holdout": HoldoutSpec, "key": KeySpec}
_CURVES = {"move": ("x", "y"), "scale": ("scale",), "rotate": ("rotate",)}
_EXAMPLES = {"move": "40,-12 or 1010:40,-12", "pivot": "960,540", "shutter": "0.5"}
_METAVARS = {name: f"LAYER={metavar(field)}" for name, field in ReadOptions.model_fields.items()}
_HANDLES = click.IntRange(0, MAX_HANDLES)
_HANDLES_HELP = "Also render this many frames before and after each shot's cut."
_ROLE_HELP = "Use TRACK as the plate or depth, or an element, matte, holdout or key: V2=element."
_FPS_HELP = "The frame rate of an .edl timeline. [24, or 29.97 if it is drop-frame]"

map_flag = repeated_flag(
    "--map", metavar="FROM=TO", help="Replace the prefix FROM of media paths with TO."
)
timeline_flags = flag_group(
    click.option("--handles", type=_HANDLES, default=0, metavar="N", help=_HANDLES_HELP),
    repeated_flag("--role", metavar="TRACK=ROLE", help=_ROLE_HELP),
    map_flag,
    click.option("--fps", type=click.FloatRange(1, 1000), metavar="N", help=_FPS_HELP),
    field_flags(ReadOptions, metavars=_METAVARS),
)


def take_timeline_options(flags: dict[str, Any]) -> TimelineOptions:
    read_options: dict[str, dict[str, Any]] = {}
    for name in ReadOptions.model_fields:
        for text in flags.pop(name):
            layer, value = split_pair(name, text, f"plate={text}")
            read_options.setdefault(layer, {})[name] = value
    roles = (split_pair("role", text, "V2=element") for text in flags.pop("role"))
    return TimelineOptions(
        read_options=read_options,
        path_map=path_map(flags.pop("map")),
        roles={track: role.lower() for track, role in roles},
        fps=flags.pop("fps"),
        handles=flags.pop("handles"),
    )


def path_map(typed: list[str]) -> PathMap:
    return tuple(split_pair("map", text, "Z:/show=/mnt/show") for text in typed)


def spec_from_flags(ordered_flags: list[tuple[str, Any]]) -> ShotSpec:
    """Build a shot from (flag, value) pairs in command-line order.

    A matte or placement applies to the latest element, and a read option to the latest layer.
    """
    shot, latest = ShotSpec("", FootageSpec("")), None
    for option, value in ordered_flags:
        if option in ("plate", "element", "matte", "holdout", "depth", "key"):
            latest = _add_layer(shot, option, value)
        elif option == "key_frame":
            if not shot.keys or shot.keys[-1].frame is not None:
                raise InputError(f"--key-frame {value}: put it after a --key of its own.")
            shot.keys[-1].frame = value
        elif option == "hides":
            if not isinstance(latest, HoldoutSpec):
                raise InputError(f"--hides {value}: put it after a --holdout.")
            latest.hides = [*(latest.hides or ()), value]
        elif option in ("pin", *Treatment.model_fields):
            setattr(_last_element(shot, option, value), option, value)
        elif option not in ReadOptions.model_fields:
            _set_placement(_last_element(shot, option, value), option, value)
        elif latest:
            setattr(latest, option, value)
        else:
            raise InputError(f"{flag(option)} {value}: put it after the layer that it describes.")
    return shot


def _add_layer(shot: ShotSpec, role: str, path: str) -> FootageSpec:
    layer: FootageSpec = _SPECS.get(role, FootageSpec)(path)
    if role == "plate":
        if shot.plate.path:
            raise InputError(f"--plate {path}: a shot has one plate.")
        shot.plate = layer
    elif role == "depth":
        if shot.depth:
            raise InputError(f"--depth {path}: a shot has one depth pass.")
        shot.depth = layer
    elif role == "matte":
        _last_element(shot, role, path).matte = layer
    else:
        getattr(shot, f"{role}s").append(layer)
    return layer


def _last_element(shot: ShotSpec, option: str, value: str) -> ElementSpec:
    if not shot.elements or (option == "matte" and shot.elements[-1].matte):
        raise InputError(f"{flag(option)} {value}: put it after an --element of its own.")
    return shot.elements[-1]


def _set_placement(element: ElementSpec, option: str, text: str) -> None:
    try:
        if option == "shutter":
            element.shutter = float(text)
        elif option == "pivot":
            x, y = map(float, text.split(","))
            element.pivot = x, y
        else:
            frame, _, values = text.rpartition(":")
            for curve, value in zip(_CURVES[option], values.split(","), strict=True):
                by_frame = getattr(element, curve) or {}
                setattr(element, curve, by_frame | {int(frame) if frame else None: float(value)})
    except ValueError:
        example = _EXAMPLES.get(option, "1.5 or 1010:1.5")
        raise InputError(f"{flag(option)} {text}: write it like {example}.") from None
