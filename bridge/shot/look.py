"""Each element's grade, light, shadow and reflection. `docs/fit.md` explains every value."""

import math
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.validation import validating
from mvoc.bridge.base.value import Value

# The panel checks the same adjustments after each move of a slider, so they are remembered.
_REMEMBERED = 1024
LOOK_FILE = "look.json"

Stops = Annotated[float, Field(ge=-8, le=8)]
Share = Annotated[float, Field(ge=0, le=1)]
# Lengths are in units of the element's size, which is the square root of its area.
Offset = Annotated[float, Field(ge=-10, le=10)]
Blur = Annotated[float, Field(ge=0, le=2)]
Rgb = tuple[float, float, float]
Density = tuple[Share, Share, Share]
# The values that were dialled on each key, by frame and then by the name that `--adjust` uses.
LookKeyframes = dict[int, dict[str, float]]
_ZERO = (0, 0, 0)
CHANNELS = {"red": 0, "green": 1, "blue": 2}


class Grade(Value):
    gain: Rgb = (1, 1, 1)
    offset: Rgb = _ZERO
    # These mix the channels: red gains `from_next` × green and `from_previous` × blue, and so on.
    from_next: Rgb = _ZERO
    from_previous: Rgb = _ZERO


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
    # The grain size is in pixels, since grain comes from the camera and not from the element.
    grain_size: Annotated[float, Field(ge=0, le=8)] = 0
    grain_colour: Share = 1
    # This is the radius of the lens's disc, as a percentage of the frame's width.
    defocus: Annotated[float, Field(ge=0, le=10)] = 0


class Ground(Value):
    # `tilt` is the slope at which the camera looks down at one point on the ground. `row` is that
    # point's position in the frame, from 0 at the top to 1 at the bottom.
    tilt: Annotated[float, Field(gt=0, le=10)] = 0.3
    row: float = 0.75
    # This is the same point's position across the frame. A lamp is given as seen from the point.
    column: float = 0.5
    # The focal length, in frame widths.
    lens: Annotated[float, Field(ge=0.2, le=1000)] = 1.1
    depth: Annotated[float, Field(ge=0, le=8)] = 1
    offset_x: Offset = 0
    offset_y: Offset = 0
    lean: Annotated[float, Field(ge=-4, le=4)] = 0
    stance: Share = 1
    jumps: Share = 1
    feet: Share = 0
    keystone: Share = 0
    relief: Annotated[float, Field(ge=0, le=4)] = 1
    # A wall's base crosses the middle of the frame at `wall_row`. There is no wall if that is 0.
    wall_row: float = 0
    wall_slope: Annotated[float, Field(ge=-10, le=10)] = 0


class Shadow(Value):
    density: Density = _ZERO
    direction: float = 0
    length: Annotated[float, Field(ge=0, le=30)] = 1
    softness: Blur = 0.02
    spread: Blur = 0.03
    merge: Share = 1
    # This is the camera's height over the light's distance, and so 0 for the sun.
    nearness: Annotated[float, Field(ge=0, le=10)] = 0
    on_element: Share = 0


class Contact(Value):
    density: Density = _ZERO
    ambient: Density = _ZERO


class Reflection(Value):
    strength: Density = _ZERO
    darkening: Density = _ZERO
    sheen: Share = 0
    glare: Share = 0
    offset: Offset = 0
    underside: Share = 0
    hug: Share = 0
    perspective: Annotated[float, Field(ge=0, le=3)] = 0
    ripple: Annotated[float, Field(ge=-4, le=4)] = 0
    stretch: Annotated[float, Field(ge=0.1, le=4)] = 1
    softness: Blur = 0.03
    fade: Annotated[float, Field(ge=0, le=10)] = 0.2


class Look(Value):
    """One element's look on one key. The default look leaves the picture unchanged."""

    grade: Grade = Grade()
    light: Light = Light()
    blend: Blend = Blend()
    ground: Ground = Ground()
    shadow: Shadow = Shadow()
    second_shadow: Shadow = Shadow()
    contact: Contact = Contact()
    reflection: Reflection = Reflection()

    def adjusted(self, element: str, adjustments: dict[str, float]) -> "Look":
        """Return `element`'s look with the values named `[ELEMENT.]GROUP.VALUE[.CHANNEL]` set."""
        if not adjustments:
            return self
        # If two names refer to the same value, the more specific name wins.
        fields = self.model_dump(mode="json")
        for target in sorted(adjustments, key=specificity):
            owner, group, name, channels = split_target(target)
            if owner in ("", element):
                value: Any = adjustments[target]
                check_value(target, value)
                if channels:
                    old = enumerate(fields[group][name])
                    value = [value if n in channels else x for n, x in old]
                fields[group][name] = value
        return Look.model_validate(fields)


class Lookbook(Value):
    """A render's looks, by the frame of each key and then by the element's name."""

    # Format 2 adds values. Their defaults switch their effects off, which suits a look of format 1.
    format: Annotated[int, Field(ge=1, le=2)] = 2
    working_space: str
    keys: dict[int, dict[str, Look]]

    def nearest(self, element: str, frame: int) -> Look | None:
        keyed = [each for each in self.keys if element in self.keys[each]]
        return self.keys[min(keyed, key=lambda each: abs(each - frame))][element] if keyed else None

    def keyframed(self, dialled_keys: LookKeyframes) -> dict[int, dict[str, Look]]:
        """Return looks for each dialled key, by setting its values on the nearest stored looks."""
        names = dict.fromkeys(name for looks in self.keys.values() for name in looks)
        keys = {}
        for frame, values in dialled_keys.items():
            nearest = {name: look for name in names if (look := self.nearest(name, frame))}
            keys[frame] = {name: look.adjusted(name, values) for name, look in nearest.items()}
        return keys

    def for_elements(self, names: list[str]) -> "Lookbook":
        """Return a lookbook for the elements `names`. Each gets the looks stored under its name."""
        # Elements with new names get the looks that are left over, in stacking order.
        known = list(dict.fromkeys(name for looks in self.keys.values() for name in looks))
        spare = [name for name in known if name not in names] or known
        others = [name for name in names if name not in known]
        sources = {name: spare[min(index, len(spare) - 1)] for index, name in enumerate(others)}
        keys = {
            frame: {n: looks[sources.get(n, n)] for n in names if sources.get(n, n) in looks}
            for frame, looks in self.keys.items()
        }
        return self.replace(keys=keys)


def load_lookbook(given: Path) -> Lookbook:
    """Load looks from a render's folder, or from the path of a look file."""
    path = given if given.is_file() else given / LOOK_FILE
    if not path.is_file():
        message = f"{given}: holds no {LOOK_FILE}. Give --look a render by fit or diffusion."
        raise InputError(message)
    with validating(str(path), remedy="Give --look a render's folder, or its look.json."):
        book = Lookbook.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    if not any(book.keys.values()):
        raise InputError(f"{path}: is empty, as no element showed on that render's keys.")
    return book


@cache
def bounds_of(group: str, name: str) -> tuple[float, float]:
    """Return the lowest and the highest that a value of a look may be."""
    rules = type(getattr(Look(), group)).model_json_schema()["properties"][name]
    rules = rules.get("prefixItems", [rules])[0]
    lowest = rules.get("minimum", rules.get("exclusiveMinimum", -math.inf) + 1e-3)
    return lowest, rules.get("maximum", math.inf)


@lru_cache(_REMEMBERED)
def check_value(target: str, value: float) -> None:
    """Raise unless `--adjust` may set a value to this."""
    _, group, name, channels = split_target(target)
    with validating(flags={name: f"--adjust {target}="}):
        type(getattr(Look(), group)).model_validate({name: [value] * 3 if channels else value})


@lru_cache(_REMEMBERED)
def split_target(target: str) -> tuple[str, str, str, tuple[int, ...]]:
    """Split an `--adjust` name into element ("" for all), group, value and channel indices."""
    parts = target.split(".")
    channels = [CHANNELS[parts.pop()]] if parts[-1] in CHANNELS else []
    *owner, group, name = ["", "", *parts][-max(len(parts), 2) :]
    groups: dict[str, Any] = Look().model_dump()
    default = groups.get(group, {}).get(name)
    if default is None or (channels and not isinstance(default, tuple)):
        known = [f"{group}.{each}" for each in groups.get(group, [])] or [f"{g}.*" for g in groups]
        raise InputError(f"--adjust {target}: there is no such value. Try {', '.join(known)}.")
    all_channels = [0, 1, 2] if isinstance(default, tuple) else []
    return ".".join(owner), group, name, tuple(channels or all_channels)


def specificity(target: str) -> tuple[bool, bool]:
    owner, _, _, channels = split_target(target)
    return bool(owner), len(channels) == 1
