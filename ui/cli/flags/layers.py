"""Flags that describe layers: by their order in `mvoc new`, and by name elsewhere."""

from typing import Any

import click

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.limits import MAX_HANDLES
from mvoc.bridge.media.lineup import ElementSpec, FootageSpec, KeySpec, ShotSpec
from mvoc.bridge.shot.settings import flag
from mvoc.bridge.shot.shot import ReadOptions
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.ui.cli.flags.fields import F, field_flags, metavar, pair

_CURVES = {"move": ("x", "y"), "scale": ("scale",), "rotate": ("rotate",)}
_EXAMPLES = {"move": "40,-12 or 1010:40,-12", "pivot": "960,540", "shutter": "0.5"}
_NAMED_LAYERS = {
    name: f"LAYER={metavar(field)}" for name, field in ReadOptions.model_fields.items()
}


def timeline_flags(command: F) -> F:
    options = [
        click.option(
            "--handles",
            type=click.IntRange(0, MAX_HANDLES),
            default=0,
            metavar="N",
            help="Add this many frames before and after each cut.",
        ),
        click.option(
            "--role", multiple=True, metavar="TRACK=ROLE", help="Such as V2=element or V3=key."
        ),
        click.option("--map", multiple=True, metavar="FROM=TO", help="Relink paths that start so."),
        click.option(
            "--fps", type=click.FloatRange(1, 1000), metavar="N", help="An EDL's rate. [24]"
        ),
        field_flags(ReadOptions, metavars=_NAMED_LAYERS),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def take_timeline_options(flags: dict[str, Any]) -> TimelineOptions:
    """Removes them from `flags`."""
    read_options: dict[str, dict[str, Any]] = {}
    for name in ReadOptions.model_fields:
        for text in flags.pop(name):
            layer, value = pair(name, text, f"plate={text}")
            read_options.setdefault(layer, {})[name] = value
    roles = (pair("role", text, "V2=element") for text in flags.pop("role"))
    return TimelineOptions(
        read_options=read_options,
        path_map=tuple(pair("map", text, "Z:/show=/mnt/show") for text in flags.pop("map")),
        roles={track: role.lower() for track, role in roles},
        fps=flags.pop("fps"),
        handles=flags.pop("handles"),
    )


def gather(typed: list[tuple[str, Any]]) -> ShotSpec:
    """Each flag belongs to the last layer before it of a kind that takes it."""
    shot, latest = ShotSpec("", FootageSpec("")), None
    for option, value in typed:
        if option in ("plate", "element", "matte", "holdout", "key"):
            latest = _add_layer(shot, option, value)
        elif option == "key_frame":
            if not shot.keys or shot.keys[-1].frame is not None:
                raise InputError(f"--key-frame {value}: put it after a --key of its own.")
            shot.keys[-1].frame = value
        elif option not in ReadOptions.model_fields:
            _place(_last_element(shot, option, value), option, value)
        elif latest:
            setattr(latest, option, value)
        else:
            raise InputError(f"{flag(option)} {value}: put it after the layer that it describes.")
    return shot


def _add_layer(shot: ShotSpec, role: str, spelling: str) -> FootageSpec:
    if role == "plate":
        if shot.plate.path:
            raise InputError(f"--plate {spelling}: a shot has one plate.")
        shot.plate = FootageSpec(spelling)
        return shot.plate
    if role == "matte":
        element = _last_element(shot, role, spelling)
        element.matte = FootageSpec(spelling)
        return element.matte
    layers: list[Any] = getattr(shot, f"{role}s")
    layers.append({"element": ElementSpec, "holdout": FootageSpec, "key": KeySpec}[role](spelling))
    added: FootageSpec = layers[-1]
    return added


def _last_element(shot: ShotSpec, option: str, value: str) -> ElementSpec:
    if not shot.elements or (option == "matte" and shot.elements[-1].matte):
        raise InputError(f"{flag(option)} {value}: put it after an --element of its own.")
    return shot.elements[-1]


def _place(element: ElementSpec, option: str, text: str) -> None:
    try:
        if option == "shutter":
            element.shutter = float(text)
        elif option == "pivot":
            x, y = map(float, text.split(","))
            element.pivot = x, y
        else:
            frame, _, values = text.rpartition(":")
            for curve, value in zip(_CURVES[option], values.split(","), strict=True):
                keyed = getattr(element, curve) or {}
                setattr(element, curve, keyed | {int(frame) if frame else None: float(value)})
    except ValueError:
        example = _EXAMPLES.get(option, "1.5 or 1010:1.5")
        raise InputError(f"{flag(option)} {text}: write it like {example}.") from None
