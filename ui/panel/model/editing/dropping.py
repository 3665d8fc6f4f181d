"""Guesses the role of each dropped file from its name and contents, and adds it to the shot."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

from mvoc.bridge.base.errors import InputError, LayerId
from mvoc.bridge.media.lineup.align import line_up
from mvoc.bridge.media.lineup.specs import ElementSpec, FootageSpec, KeySpec, ShotSpec
from mvoc.bridge.media.probe import read_header
from mvoc.bridge.shot import footage
from mvoc.bridge.shot.footage import Footage, Sequence, Still
from mvoc.bridge.shot.shot import (
    Clip,
    Element,
    HoldoutClip,
    Layer,
    Role,
    Shot,
    UsualChannel,
    unique_name,
)
from mvoc.ui.panel.model.editing import edits

_ROLE_WORDS: dict[Role, str] = {
    "depth": "z?depths?|disparity",
    "holdout": "holdouts?",
    "matte": "mattes?|masks?|roto|alpha",
    "key": "key|paint|painted",
    "element": "fg|foreground|(?:green|blue)?screen|chroma",
    "plate": "plate|bg|background",
}
_ADDING_ORDER: list[Role] = ["element", "matte", "holdout", "depth", "key"]


class Dropped(NamedTuple):
    # `path` names a file or a folder, or is a sequence's pattern such as `robot.####.exr`.
    path: str
    footage: Footage
    has_alpha: bool
    # This role was chosen by the artist, or suggested by a word in the file's or folder's name.
    hinted_role: Role | None

    @property
    def is_still(self) -> bool:
        return isinstance(self.footage, Still)

    @property
    def role(self) -> Role:
        return self.hinted_role or ("key" if self.is_still and not self.has_alpha else "element")


def identify(paths: list[Path], role: Role | None) -> list[Dropped]:
    """Inspect the dropped paths. Expand one frame to its whole sequence, unless it is a key."""
    patterns = dict.fromkeys(_pattern_or_path(path, role) for path in paths)
    return [_identify_one(pattern, role) for pattern in patterns]


def relink(
    shot: Shot, dropped: list[Dropped], lost: Collection[LayerId | None]
) -> tuple[Shot, list[Dropped]]:
    """Point each `lost` layer at the dropped file of its old name. Also return the unused files."""
    by_name, taken = {_match_name(each.footage.path): each for each in dropped}, []

    def clip_for(layer: Layer) -> Clip:
        each = by_name.get(_match_name(layer.clip.footage.path))
        if each is None or layer.id not in lost:
            return layer.clip
        taken.append(each)
        return layer.clip.replace(footage=each.footage)

    return shot.with_clips(clip_for), [each for each in dropped if each not in taken]


def add_layers(
    shot: Shot | None, dropped: list[Dropped], frame: int | None, selected: str | None
) -> Shot:
    """Add the files as layers of `shot`, or of a new shot if `shot` is None."""
    plates = [each for each in dropped if shot is None or each.hinted_role == "plate"]
    plate = min(plates, key=_plate_rank, default=None)
    others = [each for each in dropped if each is not plate]
    if shot is None:
        assert plate
        shot = line_up(ShotSpec("untitled", FootageSpec(plate.path)))
    elif plate:
        shot, others = _with_plate(shot, plate), [*_displaced_plate(shot), *others]
    others = [x._replace(hinted_role=None) if x.hinted_role == "plate" else x for x in others]
    for each in sorted(others, key=lambda each: _ADDING_ORDER.index(each.role)):
        shot = _add_layer(shot, each, frame, selected)
    return shot


def with_role(shot: Shot, layer: LayerId, role: Role, frame: int) -> Shot:
    """Give a layer's footage another role. If that is the plate, the old plate takes its place."""
    clip, old_role = edits.clip_of(shot, layer), cast(Role, layer.role)
    assert clip
    moved = {clip: role} | ({shot.plate: old_role} if role == "plate" else {})
    shot = edits.without(shot, layer)
    for each, new_role in moved.items():
        dropped = _identify_one(str(each.footage.path), new_role)
        before = {layer.clip for layer in shot.layers()}
        is_plate = new_role == "plate"
        shot = _with_plate(shot, dropped) if is_plate else _add_layer(shot, dropped, frame, None)
        shot = shot.with_clips(partial(_as_declared, each, before))
    return shot


def _as_declared(old: Clip, unmoved: set[Clip], layer: Layer) -> Clip:
    is_moved = layer.clip.footage == old.footage and layer.clip not in unmoved
    return layer.clip.replace(read_options=old.read_options) if is_moved else layer.clip


def _pattern_or_path(path: Path, role: Role | None) -> str:
    is_image = path.suffix.lower() in footage.IMAGE_EXTENSIONS
    if is_image and role != "key" and (numbered := footage.sequence_of(path)):
        sequence, number = numbered
        near = {step for step in (-2, -1, 1, 2) if sequence.file(number + step).exists()}
        # "key" in a name can also mean green-screen footage. So two such files are painted keys,
        # but three close frames are a sequence. For any other name, one adjacent frame is enough.
        is_sequence = len(near) > 1 if _role_in_name(path) == "key" else bool(near & {-1, 1})
        if is_sequence:
            return str(sequence.path)
    return str(path)


def _identify_one(pattern: str, role: Role | None) -> Dropped:
    found, numbers = footage.find_footage(pattern)
    path, is_sequence = Path(pattern), isinstance(found, Sequence)
    # A matte's file names are often only frame numbers, so look for a role in the folder's name.
    of_folder = _role_in_name(path.parent) if is_sequence else None
    usual = UsualChannel.DEPTH if (role or _role_in_name(path) or of_folder) == "depth" else None
    has_alpha = read_header(found, numbers.first if numbers else 0, usual).alpha != "none"
    named = _role_in_name(path) or (None if has_alpha and of_folder == "plate" else of_folder)
    is_green_screen = named == "key" and not isinstance(found, Still)
    return Dropped(pattern, found, has_alpha, role or (None if is_green_screen else named))


def _displaced_plate(shot: Shot) -> list[Dropped]:
    """Return the old plate, to be added as a layer, if its name or alpha suggests another role."""
    with suppress(InputError):
        old = _identify_one(str(shot.plate.footage.path), None)
        is_cut_out = any(each.clip.footage == old.footage for each in shot.elements)
        if old.hinted_role != "plate" and (old.hinted_role or old.has_alpha) and not is_cut_out:
            return [old]
    return []


def _match_name(path: Path) -> tuple[str, ...]:
    """Return the name to relink by: the file's, and also its folder's if the stem has no letter."""
    return path.parts[-1:] if re.search(r"[^\W\d]", path.stem) else path.parts[-2:]


def _role_in_name(path: Path) -> Role | None:
    words = re.split(r"[^a-z]+", path.stem.lower())
    matches = (role for role, regex in _ROLE_WORDS.items() for w in words if re.fullmatch(regex, w))
    return next(matches, None)


def _plate_rank(each: Dropped) -> tuple[bool, bool, bool, bool]:
    """Return a sort key that puts the likeliest plate first."""
    return each.hinted_role != "plate", each.hinted_role is not None, each.has_alpha, each.is_still


def _add_layer(shot: Shot, each: Dropped, frame: int | None, selected: str | None) -> Shot:
    """Add one file. By default, a key goes on `frame`, and a matte on the `selected` element."""
    if each.role == "key":
        in_name = footage.frame_in_name(Path(each.path))
        key = KeySpec(each.path, frame=in_name if in_name in shot.frames.numbers else frame)
        return edits.with_key(shot, _line_up_with_plate(shot, keys=[key]).keys[0])
    if each.role == "depth":
        lined_up = _line_up_with_plate(shot, depth=FootageSpec(each.path))
        return edits.with_fields(_with_length_of(shot, lined_up), depth=lined_up.depth)
    lined_up = _line_up_with_plate(shot, elements=[ElementSpec(each.path)])
    shot, new = _with_length_of(shot, lined_up), lined_up.elements[0]
    if each.role == "holdout":
        return edits.with_fields(shot, holdouts=(*shot.holdouts, HoldoutClip.of(new.clip)))
    if each.role == "matte":
        return _with_matte(shot, new, selected)
    # A matte that was dropped before its element made an element out of the plate's footage.
    # If that element has this file's name, replace its footage rather than add a second element.
    cut_outs = [x.name for x in shot.elements if x.matte and x.clip.footage == shot.plate.footage]
    if new.name in cut_outs:
        return edits.with_element(shot, new.name, clip=new.clip)
    return _on_top(shot, new)


def _with_length_of(shot: Shot, lined_up: Shot) -> Shot:
    """Extend the stills that last the whole shot, the plate among them, to `lined_up`'s frames."""

    def extended(layer: Layer) -> Clip:
        is_held = isinstance(layer.clip.footage, Still) and layer.clip.frames == shot.frames
        return layer.clip.replace(frames=lined_up.frames) if is_held else layer.clip

    return shot.with_clips(extended)


def _line_up_with_plate(shot: Shot, **layers: Any) -> Shot:
    """Return a shot of only the plate and these layers. A one-frame still plate may be extended."""
    plate = shot.plate
    can_grow = isinstance(plate.footage, Still) and shot.frames.count == 1 and not shot.keys
    spec = FootageSpec(plate.footage.path, **plate.read_options.model_dump())
    frames = None if can_grow else shot.frames
    lined_up = line_up(ShotSpec(shot.name, spec, frames=frames, **layers))
    return lined_up if can_grow else lined_up.replace(plate=plate)


def _with_plate(shot: Shot, each: Dropped) -> Shot:
    has_only_plate = len(list(shot.layers())) == 1
    frames = None if has_only_plate else shot.frames
    lined_up = line_up(ShotSpec(shot.name, FootageSpec(each.path), frames=frames))
    rate = lined_up.rate if has_only_plate else shot.rate
    return edits.with_fields(shot, plate=lined_up.plate, rate=rate)


def _with_matte(shot: Shot, matte: Element, selected: str | None) -> Shot:
    """Give the matte to an element that has none, or else cut a new element out of the plate."""
    bare = [each.name for each in shot.elements if each.matte is None]
    namesakes = (name for name in bare if matte.name.casefold().startswith(name.casefold()))
    opaque = (name for name in bare if not _has_alpha(edits.element(shot, name).clip))
    # Prefer the element that the matte is named after, then the selected one, then an opaque one.
    if name := next(namesakes, None) or (selected if selected in bare else next(opaque, None)):
        return edits.with_element(shot, name, matte=matte.clip)
    if isinstance(shot.plate.footage, Still) and shot.frames.count > 1:
        raise InputError(f"{matte.clip.footage.path}: select the element that this matte is for.")
    name = re.sub(rf"[._ -]*(?:{_ROLE_WORDS['matte']})$", "", matte.name, flags=re.IGNORECASE)
    return cut_from_plate(shot, name or matte.name, matte.clip)


def cut_from_plate(shot: Shot, name: str, matte: Clip) -> Shot:
    clip = shot.plate.trimmed(matte.frames) or shot.plate
    return _on_top(shot, Element(name=unique_name(name, []), clip=clip, matte=matte))


def _on_top(shot: Shot, new: Element) -> Shot:
    named = new.replace(name=unique_name(new.name, shot.element_names))
    return edits.with_fields(shot, elements=(*shot.elements, named))


def _has_alpha(clip: Clip) -> bool:
    header = read_header(clip.footage, clip.source_frames.first, clip.channel)
    return header.alpha != "none"
