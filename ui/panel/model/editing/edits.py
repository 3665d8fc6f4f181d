"""The edits that the panel makes. Each returns a new shot, and leaves the old one for undo."""

from typing import Any

from mvoc.bridge.base.errors import InputError, LayerId, Problems, validating
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.job.checks import check_layer_names
from mvoc.bridge.models.locate import with_absolute_paths
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.controls import overrides_from_controls
from mvoc.bridge.shot.look import split_target
from mvoc.bridge.shot.methods import METHODS
from mvoc.bridge.shot.placement import Placement
from mvoc.bridge.shot.shot import Clip, Element, Layer, ReadOptions, Shot


def clip_of(shot: Shot, layer: LayerId) -> Clip | None:
    return next((each.clip for each in shot.layers() if each.id == layer), None)


def element(shot: Shot, name: str) -> Element:
    return shot.elements[shot.element_names.index(name)]


def key_frames(shot: Shot) -> list[int]:
    return sorted({*shot.key_frames, *shot.dialled_keys})


def nearest_key(shot: Shot, frame: int) -> int | None:
    return min(key_frames(shot), key=lambda each: abs(each - frame), default=None)


def changed(shot: Shot, **fields: Any) -> Shot:
    with validating(shot.name):
        return Shot.model_validate(vars(shot) | fields)


def with_element(shot: Shot, name: str, **fields: Any) -> Shot:
    elements = (e.replace(**fields) if e.name == name else e for e in shot.elements)
    return changed(shot, elements=tuple(elements))


def with_key(shot: Shot, key: Clip) -> Shot:
    """Add a painted key, replacing any painted or dialled key on its frame."""
    rest = without(shot, LayerId("key", str(key.frames.first)))
    return changed(rest, keys=tuple(sorted([*rest.keys, key], key=lambda each: each.frames.first)))


def without(shot: Shot, layer: LayerId) -> Shot:
    role, name = layer
    if role == "plate":
        raise InputError("a shot needs its plate. Drop another on it, or start a new shot.")
    if role == "matte":
        return with_element(shot, name, matte=None)
    if role == "holdout":
        kept = (each for number, each in enumerate(shot.holdouts, 1) if str(number) != name)
        return changed(shot, holdouts=tuple(kept))
    if role == "key":
        keys = tuple(each for each in shot.keys if each.frames.first != int(name))
        dialled_keys = {
            frame: each for frame, each in shot.dialled_keys.items() if frame != int(name)
        }
        return changed(shot, keys=keys, dialled_keys=dialled_keys)
    return _without_element(shot, name)


def reordered(shot: Shot, names: list[str]) -> Shot:
    return changed(shot, elements=tuple(element(shot, name) for name in names))


def key_moved(shot: Shot, old: int, new: int) -> Shot:
    if new not in shot.frames or new in key_frames(shot):
        raise InputError(f"frame {new} has a key already, or is not among frames {shot.frames}.")
    frames = FrameRange.starting(new, 1)
    keys = (k.replace(frames=frames) if old in k.frames else k for k in shot.keys)
    dialled_keys = {
        new if frame == old else frame: values for frame, values in shot.dialled_keys.items()
    }
    return changed(shot, keys=tuple(keys), dialled_keys=dialled_keys)


def with_read_option(shot: Shot, layer: LayerId, name: str, value: str | None) -> Shot:
    def replace(each: Layer) -> Clip:
        if each.id != layer:
            return each.clip
        with validating(layer.name):
            fields = each.clip.read_options.model_dump() | {name: value}
            return each.clip.replace(read_options=ReadOptions.model_validate(fields))

    return shot.with_clips(replace)


def placed(
    shot: Shot,
    name: str,
    move: tuple[float, float] = (0, 0),
    scale: float = 1,
    rotate: float = 0,
    about: tuple[float, float] | None = None,
) -> Shot:
    """Offset an element's placement equally on all frames. The pivot `about` is in its pixels."""
    old, first = element(shot, name).placement, shot.frames.first

    def curve(values: dict[int, float], rest: float, times: float, plus: float) -> dict[int, float]:
        if (times, plus) == (1, 0):
            return values
        return {f: round(v * times + plus, 4) for f, v in (values or {first: rest}).items()}

    with validating(name):
        placement = Placement(
            # Changing the pivot of a scaled or rotated element would make it jump.
            pivot=about if about and is_only_moved(old) else old.pivot,
            x=curve(old.x, 0, 1, move[0]),
            y=curve(old.y, 0, 1, move[1]),
            scale=curve(old.scale, 1, scale, 0),
            rotate=curve(old.rotate, 0, 1, rotate),
            shutter=old.shutter,
        )
    return with_element(shot, name, placement=placement)


def is_only_moved(placement: Placement) -> bool:
    return set(placement.scale.values()) <= {1} and set(placement.rotate.values()) <= {0}


def with_dialled_key(shot: Shot, frame: int, values: dict[str, float]) -> Shot:
    """Dial a key on `frame`. A new key copies the nearest, so that the picture does not jump."""
    nearest = nearest_key(shot, frame)
    start = {} if nearest is None else shot.dialled_keys.get(nearest, {})
    return _checked(changed(shot, dialled_keys=shot.dialled_keys | {frame: start | values}))


def with_setting(shot: Shot, name: str, value: Any) -> Shot:
    """Store a setting from its control's value. A default value removes the setting."""
    others = {other: each for other, each in shot.settings.items() if other != name}
    chosen = with_absolute_paths(overrides_from_controls({name: value}), absolute("."))
    # As with flags, naming a model selects diffusion.
    if "model" in chosen and not METHODS[others.get("method", "fit")].needs_model:
        others.pop("method", None)
    return _checked(changed(shot, settings=settings.validated(others | chosen)))


def _checked(shot: Shot) -> Shot:
    problems = Problems()
    check_layer_names(shot, settings.resolve(shot.settings), problems)
    problems.raise_if_any()
    return shot


def _without_element(shot: Shot, name: str) -> Shot:
    def pruned(values: dict[str, float]) -> dict[str, float]:
        return {target: each for target, each in values.items() if split_target(target)[0] != name}

    chosen = dict(shot.settings)
    for setting in {"strength", "fusion_offset"} & set(chosen):
        chosen[setting] = {layer: each for layer, each in chosen[setting].items() if layer != name}
    if "adjust" in chosen:
        chosen["adjust"] = pruned(chosen["adjust"])
    elements = tuple(each for each in shot.elements if each.name != name)
    dialled_keys = {
        frame: rest for frame, each in shot.dialled_keys.items() if (rest := pruned(each))
    }
    return changed(shot, elements=elements, dialled_keys=dialled_keys, settings=chosen)
