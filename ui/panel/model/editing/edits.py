"""Looks things up in a shot, and edits it. Shots are immutable, so an edit returns a new shot."""

from typing import Any

from mvoc.bridge.base.errors import InputError, LayerId, Problems
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.base.validation import validating
from mvoc.bridge.job.checks import check_layer_names
from mvoc.bridge.media.lineup.slip import with_slip
from mvoc.bridge.models.locate import with_absolute_paths
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.controls import overrides_from_controls
from mvoc.bridge.shot.look import split_target
from mvoc.bridge.shot.methods import METHODS
from mvoc.bridge.shot.notes import Note, plain_values
from mvoc.bridge.shot.placement import Placement
from mvoc.bridge.shot.shot import Clip, Element, HoldoutClip, Layer, ReadOptions, Shot


def clip_of(shot: Shot, layer: LayerId) -> Clip | None:
    return next((each.clip for each in shot.layers() if each.id == layer), None)


def element(shot: Shot, name: str) -> Element:
    return shot.elements[shot.element_names.index(name)]


def all_key_frames(shot: Shot) -> list[int]:
    """Return the frames of painted and dialled keys. `Shot.key_frames` omits the dialled keys."""
    return sorted({*shot.key_frames, *shot.dialled_keys})


def nearest_key(shot: Shot, frame: int) -> int | None:
    return min(all_key_frames(shot), key=lambda each: abs(each - frame), default=None)


def with_fields(shot: Shot, **fields: Any) -> Shot:
    """Return a copy with these fields replaced. Unlike `Shot.replace`, validate the result."""
    with validating(shot.name):
        return Shot.model_validate(vars(shot) | fields)


def with_element(shot: Shot, name: str, **fields: Any) -> Shot:
    elements = (e.replace(**fields) if e.name == name else e for e in shot.elements)
    return with_fields(shot, elements=tuple(elements))


def with_key(shot: Shot, key: Clip) -> Shot:
    """Add a painted key, in place of any on its frame. Nothing that was dialled overrules it."""
    shot = with_values_in_keys(shot, plain_values(shot.settings.get("adjust", {})))
    cleared = without(shot, LayerId("key", str(key.frames.first)))
    keys = sorted([*cleared.keys, key], key=lambda each: each.frames.first)
    chosen = {name: each for name, each in cleared.settings.items() if name != "look"}
    return with_fields(cleared, keys=tuple(keys), settings=chosen)


def with_values_in_keys(shot: Shot, values: dict[str, float]) -> Shot:
    """Move some of the whole shot's values into each of its keys, which changes no picture."""
    if not values:
        return shot
    dialled = {x: shot.dialled_keys.get(x, {}) | values for x in all_key_frames(shot)}
    adjust = {name: each for name, each in shot.settings["adjust"].items() if name not in values}
    return with_fields(shot, dialled_keys=dialled, settings=shot.settings | {"adjust": adjust})


def with_treatment(shot: Shot, name: str, field: str, value: Any) -> Shot:
    own = element(shot, name)
    if field == "slip":
        new = with_slip(own, round(value), shot.frames)
        return with_element(shot, name, clip=new.clip, matte=new.matte, treatment=new.treatment)
    return with_element(shot, name, treatment=own.treatment.replace(**{field: value}))


def with_hides(shot: Shot, layer: LayerId, names: list[str]) -> Shot:
    """Make a holdout hide these elements. If that is all of them, it hides later ones too."""
    if not names:
        raise InputError("a holdout must hide an element. Remove it if it is not needed.")
    holdouts, index = list(shot.holdouts), int(layer.name) - 1
    holdouts[index] = HoldoutClip.of(holdouts[index], names if names != shot.element_names else ())
    return with_fields(shot, holdouts=tuple(holdouts))


def without(shot: Shot, layer: LayerId) -> Shot:
    role, name = layer
    if role == "plate":
        raise InputError("a shot needs its plate. Add another to replace it, or start a new shot.")
    if role == "matte":
        return with_element(shot, name, matte=None)
    if role == "depth":
        return with_fields(shot, depth=None)
    if role == "holdout":
        kept = (each for number, each in enumerate(shot.holdouts, 1) if str(number) != name)
        return with_fields(shot, holdouts=tuple(kept))
    if role == "key":
        keys = tuple(each for each in shot.keys if each.frames.first != int(name))
        dialled = {frame: each for frame, each in shot.dialled_keys.items() if frame != int(name)}
        return with_fields(shot, keys=keys, dialled_keys=dialled)
    return _without_element(shot, name)


def with_element_order(shot: Shot, names: list[str]) -> Shot:
    return with_fields(shot, elements=tuple(element(shot, name) for name in names))


def with_key_moved(shot: Shot, old: int, new: int) -> Shot:
    if new not in shot.frames or new in all_key_frames(shot):
        raise InputError(f"frame {new} has a key already, or is not among frames {shot.frames}.")
    frames = FrameRange.starting(new, 1)
    keys = (k.replace(frames=frames) if old in k.frames else k for k in shot.keys)
    dialled = {new if frame == old else frame: each for frame, each in shot.dialled_keys.items()}
    return with_fields(shot, keys=tuple(keys), dialled_keys=dialled)


def with_read_option(shot: Shot, layer: LayerId, name: str, value: str | None) -> Shot:
    def replace(each: Layer) -> Clip:
        if each.id != layer:
            return each.clip
        with validating(layer.name):
            fields = each.clip.read_options.model_dump() | {name: value}
            return each.clip.replace(read_options=ReadOptions.model_validate(fields))

    return shot.with_clips(replace)


def with_transform(
    shot: Shot,
    name: str,
    move: tuple[float, float] = (0, 0),
    scale: float = 1,
    rotate: float = 0,
    pivot: tuple[float, float] | None = None,
) -> Shot:
    """Add a move, scale and rotation to an element on every frame. `pivot` is in its own pixels."""
    old, first = element(shot, name).placement, shot.frames.first

    def curve(values: dict[int, float], base: float, times: float, plus: float) -> dict[int, float]:
        """Scale and offset each value. Treat an empty curve as having the constant value `base`."""
        if (times, plus) == (1, 0):
            return values
        return {f: round(v * times + plus, 4) for f, v in (values or {first: base}).items()}

    with validating(name):
        placement = Placement(
            # Keep the old pivot if the element is already scaled or rotated, or it would jump.
            pivot=pivot if pivot and is_only_moved(old) else old.pivot,
            x=curve(old.x, 0, 1, move[0]),
            y=curve(old.y, 0, 1, move[1]),
            scale=curve(old.scale, 1, scale, 0),
            rotate=curve(old.rotate, 0, 1, rotate),
            shutter=old.shutter,
            unpinned=old.unpinned,
        )
    return with_element(shot, name, placement=placement)


def is_only_moved(placement: Placement) -> bool:
    return set(placement.scale.values()) <= {1} and set(placement.rotate.values()) <= {0}


def with_dialled_key(shot: Shot, frame: int, values: dict[str, float]) -> Shot:
    """Set look values in the dialled key on `frame`, creating that key if necessary."""
    # A new key starts with the nearest key's dialled values, so that the picture does not jump.
    nearest = nearest_key(shot, frame)
    start = {} if nearest is None else shot.dialled_keys.get(nearest, {})
    dialled = shot.dialled_keys | {frame: start | values}
    return _require_known_names(with_fields(shot, dialled_keys=dialled))


def with_setting(shot: Shot, name: str, value: Any) -> Shot:
    """Store a widget's value as a setting. If the value is the default, unset the setting."""
    others = {other: each for other, each in shot.settings.items() if other != name}
    chosen = with_absolute_paths(overrides_from_controls({name: value}), absolute("."))
    # If a model is chosen but the method uses no model, unset the method so that diffusion is used.
    if "model" in chosen and not METHODS[others.get("method", "fit")].needs_model:
        others.pop("method", None)
    return with_settings(shot, others | chosen)


def with_settings(shot: Shot, chosen: settings.SettingOverrides) -> Shot:
    return _require_known_names(with_fields(shot, settings=settings.validated(chosen)))


def _require_known_names(shot: Shot) -> Shot:
    """Return `shot`. Raise if a setting or dialled key names an unknown layer or look value."""
    problems = Problems()
    check_layer_names(shot, settings.resolve(shot.settings), problems)
    problems.raise_if_any()
    return shot


def _without_element(shot: Shot, name: str) -> Shot:
    """Remove an element, with the settings, dialled values and holdouts that are only for it."""

    def pruned(values: dict[str, float]) -> dict[str, float]:
        return {x: y for x, y in values.items() if split_target(Note.of(x, y).target)[0] != name}

    chosen = dict(shot.settings)
    for setting in {"strength", "fusion_offset"} & set(chosen):
        chosen[setting] = {layer: each for layer, each in chosen[setting].items() if layer != name}
    if "adjust" in chosen:
        chosen["adjust"] = pruned(chosen["adjust"])
    elements = tuple(each for each in shot.elements if each.name != name)
    dialled = {frame: kept for frame, each in shot.dialled_keys.items() if (kept := pruned(each))}
    kept_holdouts = (each for each in shot.holdouts if each.hides != (name,))
    holdouts = tuple(HoldoutClip.of(x, (y for y in x.hides if y != name)) for x in kept_holdouts)
    return with_fields(
        shot, elements=elements, holdouts=holdouts, dialled_keys=dialled, settings=chosen
    )
