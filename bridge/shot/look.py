"""What a key says about each element, in values that an artist can read and overrule.

Lengths are in the element's size, the square root of its area. `docs/fit.md` explains each value.
"""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mvoc.bridge.base.errors import InputError, validating
from mvoc.bridge.base.value import Value

LOOK_FILE = "look.json"

Stops = Annotated[float, Field(ge=-8, le=8)]
Share = Annotated[float, Field(ge=0, le=1)]
Offset = Annotated[float, Field(ge=-10, le=10)]
Blur = Annotated[float, Field(ge=0, le=2)]
Rgb = tuple[float, float, float]
Density = tuple[Share, Share, Share]
# Keys that are set with controls: for each frame, values of the look as `--adjust` names them.
LookKeyframes = dict[int, dict[str, float]]
_NONE = (0, 0, 0)
_CHANNELS = {"red": 0, "green": 1, "blue": 2}


class Grade(Value):
    gain: Rgb = (1, 1, 1)
    offset: Rgb = _NONE
    # What each channel takes from the next and the one before it: red from green, red from blue…
    from_next: Rgb = _NONE
    from_previous: Rgb = _NONE


class Light(Value):
    side: Stops = 0
    top: Stops = 0
    rim: Stops = 0
    edge_side: Stops = 0
    edge_top: Stops = 0
    edge: Stops = 0
    underside: Stops = 0
    gradient: Stops = 0
    shading: Stops = 0
    contrast: Stops = 0
    side_warmth: Stops = 0
    top_warmth: Stops = 0


class Blend(Value):
    wrap: Share = 0
    wrap_width: Annotated[float, Field(gt=0, le=1)] = 0.05
    grain: Share = 0
    # In pixels, as it belongs to the camera; and how much of it is colour.
    grain_size: Annotated[float, Field(ge=0, le=8)] = 0
    grain_colour: Share = 1


class Ground(Value):
    # How steeply the camera looks down at the foot, as a slope, where that is `row` down the frame.
    tilt: Annotated[float, Field(gt=0, le=10)] = 0.3
    row: float = 0.75
    # The focal length, in frame widths.
    lens: Annotated[float, Field(ge=0.2, le=1000)] = 1.1
    depth: Annotated[float, Field(ge=0, le=8)] = 1
    offset_x: Offset = 0
    offset_y: Offset = 0
    stance: Share = 1
    jumps: Share = 1


class Shadow(Value):
    density: Density = _NONE
    direction: float = 0
    length: Annotated[float, Field(ge=0, le=30)] = 1
    softness: Blur = 0.02
    spread: Blur = 0.03
    merge: Share = 1


class Contact(Value):
    density: Density = _NONE
    ambient: Density = _NONE


class Reflection(Value):
    strength: Density = _NONE
    darkening: Density = _NONE
    sheen: Share = 0
    glare: Share = 0
    offset: Offset = 0
    underside: Share = 0
    hug: Share = 0
    stretch: Annotated[float, Field(ge=0.1, le=4)] = 1
    softness: Blur = 0.03
    fade: Annotated[float, Field(ge=0, le=10)] = 0.2


class Look(Value):
    """Its defaults change nothing."""

    grade: Grade = Grade()
    light: Light = Light()
    blend: Blend = Blend()
    ground: Ground = Ground()
    shadow: Shadow = Shadow()
    contact: Contact = Contact()
    reflection: Reflection = Reflection()

    def adjusted(self, element: str, adjustments: dict[str, float]) -> "Look":
        """Each is `[ELEMENT.]GROUP.VALUE[.CHANNEL]`. One that names the element comes last."""
        fields = self.model_dump(mode="json")
        targets = [(split_target(target), value) for target, value in adjustments.items()]
        for (owner, group, name, channels), value in sorted(targets, key=_particularity):
            if owner in ("", element) and channels:
                for channel in channels:
                    fields[group][name][channel] = value
            elif owner in ("", element):
                fields[group][name] = value
        with validating("--adjust"):
            return Look.model_validate(fields)


class Lookbook(Value):
    """A render's looks, by key frame and element."""

    format: Annotated[int, Field(ge=1, le=1)] = 1
    working_space: str
    keys: dict[int, dict[str, Look]]

    def nearest(self, element: str, frame: int) -> Look | None:
        keyed = [each for each in self.keys if element in self.keys[each]]
        return self.keys[min(keyed, key=lambda each: abs(each - frame))][element] if keyed else None

    def dialled(self, look_keys: LookKeyframes) -> dict[int, dict[str, Look]]:
        """Keys that are made of values: each starts from the nearest look that is in the book."""
        names = dict.fromkeys(name for looks in self.keys.values() for name in looks)
        return {
            frame: {
                name: look.adjusted(name, values)
                for name in names
                if (look := self.nearest(name, frame))
            }
            for frame, values in look_keys.items()
        }

    def for_elements(self, names: list[str]) -> "Lookbook":
        """Each takes the look of its namesake; else of the one in its place, back to front."""
        known = list(dict.fromkeys(name for looks in self.keys.values() for name in looks))
        spare = [name for name in known if name not in names] or known
        others = [name for name in names if name not in known]
        givers = {name: spare[min(index, len(spare) - 1)] for index, name in enumerate(others)}
        keys = {
            frame: {n: looks[givers.get(n, n)] for n in names if givers.get(n, n) in looks}
            for frame, looks in self.keys.items()
        }
        return self.replace(keys=keys)


def load_lookbook(place: Path) -> Lookbook:
    """From a render's folder, or from a copy of its file."""
    path = place if place.is_file() else place / LOOK_FILE
    if not path.is_file():
        raise InputError(
            f"{place}: holds no {LOOK_FILE}. Give --look a render by fit or diffusion."
        )
    with validating(str(path)):
        book = Lookbook.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    if not any(book.keys.values()):
        raise InputError(f"{path}: is empty, as no element showed on that render's keys.")
    return book


def split_target(target: str) -> tuple[str, str, str, list[int]]:
    """Its element, or none for all; its group and value; and the channels of a colour."""
    parts = target.split(".")
    channels = [_CHANNELS[parts.pop()]] if parts[-1] in _CHANNELS else []
    *owner, group, name = ["", "", *parts][-max(len(parts), 2) :]
    groups: dict[str, Any] = Look().model_dump()
    default = groups.get(group, {}).get(name)
    if default is None or (channels and not isinstance(default, tuple)):
        known = [f"{group}.{each}" for each in groups.get(group, [])] or [f"{g}.*" for g in groups]
        raise InputError(f"--adjust {target}: there is no such value. Try {', '.join(known)}.")
    return ".".join(owner), group, name, channels or [0, 1, 2] * isinstance(default, tuple)


def _particularity(pair: tuple[tuple[str, str, str, list[int]], float]) -> tuple[bool, bool]:
    owner, _, _, channels = pair[0]
    return bool(owner), len(channels) == 1
