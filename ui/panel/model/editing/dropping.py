"""Guesses the role of each dropped file from its name and contents, and adds it to the shot."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mvoc.bridge.base.errors import InputError, LayerId
from mvoc.bridge.media.lineup import ElementSpec, FootageSpec, KeySpec, ShotSpec, line_up
from mvoc.bridge.media.probe import read_header
from mvoc.bridge.shot import footage
from mvoc.bridge.shot.footage import Footage, Sequence, Still
from mvoc.bridge.shot.shot import Clip, Element, Layer, Role, Shot, unique_name
from mvoc.ui.panel.model.editing import edits

_ROLE_WORDS: dict[Role, str] = {
    "holdout": "holdouts?",
    "matte": "mattes?|masks?|roto|alpha",
    "key": "key|paint|painted",
    "element": "fg|foreground",
    "plate": "plate|bg|background",
}
_ADDING_ORDER: list[Role] = ["element", "matte", "holdout", "key"]


class Dropped(NamedTuple):
    # The path of a file or folder, or the pattern of a sequence.
    spelling: str
    found: Footage
    has_alpha: bool
    # The role that the artist chose, or that a word in the file's name suggests.
    named: Role | None

    @property
    def is_still(self) -> bool:
        return isinstance(self.found, Still)

    @property
    def role(self) -> Role:
        return self.named or ("key" if self.is_still and not self.has_alpha else "element")


def identify(paths: list[Path], role: Role | None) -> list[Dropped]:
    """Inspect dropped paths. A numbered image stands for its whole sequence, unless it is a key."""
    spellings = dict.fromkeys(_spelling(path, role) for path in paths)
    return [_identify_one(spelling, role) for spelling in spellings]


def relinked(
    shot: Shot, dropped: list[Dropped], lost: Collection[LayerId | None]
) -> tuple[Shot, list[Dropped]]:
    """Relink each lost layer to the dropped file of the same name. Also return the unused files."""
    by_name, taken = {_match_name(each.found.path): each for each in dropped}, []

    def relink(layer: Layer) -> Clip:
        each = by_name.get(_match_name(layer.clip.footage.path))
        if each is None or layer.id not in lost:
            return layer.clip
        taken.append(each)
        return layer.clip.replace(footage=each.found)

    return shot.with_clips(relink), [each for each in dropped if each not in taken]


def add_layers(
    shot: Shot | None, dropped: list[Dropped], frame: int | None, selected: str | None
) -> Shot:
    """Add the files as layers. Keys default to `frame`, and mattes to the `selected` element."""
    plates = [each for each in dropped if shot is None or each.named == "plate"]
    plate = min(plates, key=_plate_rank, default=None)
    rest = [each for each in dropped if each is not plate]
    if shot is None:
        assert plate
        shot = line_up(ShotSpec("untitled", FootageSpec(plate.spelling)))
    elif plate:
        shot, rest = _with_plate(shot, plate), [*_displaced_plate(shot), *rest]
    rest = [each._replace(named=None) if each.named == "plate" else each for each in rest]
    for each in sorted(rest, key=lambda each: _ADDING_ORDER.index(each.role)):
        shot = _add_layer(shot, each, frame, selected)
    return shot


def _spelling(path: Path, role: Role | None) -> str:
    is_image = path.suffix.lower() in footage.IMAGE_EXTENSIONS
    if is_image and role != "key" and (numbered := footage.sequence_of(path)):
        sequence, number = numbered
        near = {step for step in (-2, -1, 1, 2) if sequence.file(number + step).exists()}
        # Two keys may have adjacent numbers, but a longer run is a green-screen element.
        if len(near) > 1 if _role_in_name(path) == "key" else near & {-1, 1}:
            return str(sequence.path)
    return str(path)


def _identify_one(spelling: str, role: Role | None) -> Dropped:
    found, numbers = footage.find_footage(spelling)
    has_alpha = read_header(found, numbers.first if numbers else 0, None).alpha != "none"
    path, is_sequence = Path(spelling), isinstance(found, Sequence)
    # A matte's files are often bare numbers, so try the folder's name too.
    of_folder = _role_in_name(path.parent) if is_sequence else None
    named = _role_in_name(path) or (None if has_alpha and of_folder == "plate" else of_folder)
    is_keyed = named == "key" and not isinstance(found, Still)
    return Dropped(spelling, found, has_alpha, role or (None if is_keyed else named))


def _displaced_plate(shot: Shot) -> list[Dropped]:
    """Return the old plate as a drop, if it became the plate only by being dropped first."""
    with suppress(InputError):
        old = _identify_one(str(shot.plate.footage.path), None)
        is_cut_out = any(each.clip.footage == old.found for each in shot.elements)
        if old.named != "plate" and (old.named or old.has_alpha) and not is_cut_out:
            return [old]
    return []


def _match_name(path: Path) -> tuple[str, ...]:
    """Return the file's name, with its folder's name if the file's is a bare number."""
    return path.parts[-1:] if re.search(r"[^\W\d]", path.stem) else path.parts[-2:]


def _role_in_name(path: Path) -> Role | None:
    words = re.split(r"[^a-z]+", path.stem.lower())
    matches = (role for role, regex in _ROLE_WORDS.items() for w in words if re.fullmatch(regex, w))
    return next(matches, None)


def _plate_rank(each: Dropped) -> tuple[bool, bool, bool, bool]:
    return each.named != "plate", each.named is not None, each.has_alpha, each.is_still


def _add_layer(shot: Shot, each: Dropped, frame: int | None, selected: str | None) -> Shot:
    if each.role == "key":
        in_name = footage.frame_in_name(Path(each.spelling))
        key = KeySpec(each.spelling, frame=in_name if in_name in shot.frames.numbers else frame)
        return edits.with_key(shot, _line_up_with_plate(shot, [], [key]).keys[0])
    lined = _line_up_with_plate(shot, [ElementSpec(each.spelling)], [])
    shot, new = edits.changed(shot, plate=lined.plate), lined.elements[0]
    if each.role == "holdout":
        return edits.changed(shot, holdouts=(*shot.holdouts, new.clip))
    if each.role == "matte":
        return _with_matte(shot, new, selected)
    # If this element's matte was dropped first, it is cutting the plate. Swap in the real footage.
    cut_outs = [x.name for x in shot.elements if x.matte and x.clip.footage == shot.plate.footage]
    if new.name in cut_outs:
        return edits.with_element(shot, new.name, clip=new.clip)
    return _on_top(shot, new)


def _line_up_with_plate(shot: Shot, elements: list[ElementSpec], keys: list[KeySpec]) -> Shot:
    """Return a shot of the plate and these layers. A one-frame still plate takes their length."""
    plate = shot.plate
    can_grow = isinstance(plate.footage, Still) and shot.frames.count == 1 and not shot.keys
    spec = FootageSpec(plate.footage.path, **plate.read_options.model_dump())
    frames = None if can_grow else shot.frames
    lined = line_up(ShotSpec(shot.name, spec, elements, keys, frames=frames))
    return lined if can_grow else lined.replace(plate=plate)


def _with_plate(shot: Shot, each: Dropped) -> Shot:
    is_bare = len(list(shot.layers())) == 1
    frames = None if is_bare else shot.frames
    lined = line_up(ShotSpec(shot.name, FootageSpec(each.spelling), frames=frames))
    return edits.changed(shot, plate=lined.plate, rate=lined.rate if is_bare else shot.rate)


def _with_matte(shot: Shot, matte: Element, selected: str | None) -> Shot:
    """Give the matte to an element that has none, or else cut a new element out of the plate."""
    bare = [each.name for each in shot.elements if each.matte is None]
    namesakes = (name for name in bare if matte.name.casefold().startswith(name.casefold()))
    opaque = (name for name in bare if not _has_alpha(edits.element(shot, name).clip))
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
    return edits.changed(shot, elements=(*shot.elements, named))


def _has_alpha(clip: Clip) -> bool:
    header = read_header(clip.footage, clip.source_frames.first, clip.read_options.channel)
    return header.alpha != "none"
