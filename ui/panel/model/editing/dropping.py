"""Works out what dropped files are, and lays them into a shot."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mvoc.bridge.base.errors import InputError, LayerId
from mvoc.bridge.media.lineup import ElementSpec, FootageSpec, KeySpec, ShotSpec, line_up
from mvoc.bridge.media.probe import read_header
from mvoc.bridge.shot.footage import (
    IMAGE_EXTENSIONS,
    Footage,
    Sequence,
    Still,
    find_footage,
    frame_in_name,
    sequence_of,
)
from mvoc.bridge.shot.shot import Clip, Element, Layer, Role, Shot, unique_name
from mvoc.ui.panel.model.editing import edits

_WORDS: dict[Role, str] = {
    "holdout": "holdouts?",
    "matte": "mattes?|masks?|roto|alpha",
    "key": "key|paint|painted",
    "element": "fg|foreground",
    "plate": "plate|bg|background",
}
_ORDER: list[Role] = ["element", "matte", "holdout", "key"]


class Dropped(NamedTuple):
    spelling: str
    found: Footage
    has_alpha: bool
    # What its name says that it is.
    named: Role | None

    @property
    def is_still(self) -> bool:
        return isinstance(self.found, Still)

    @property
    def role(self) -> Role:
        return self.named or ("key" if self.is_still and not self.has_alpha else "element")


def look_at(paths: list[Path], role: Role | None) -> list[Dropped]:
    """A numbered file stands for its sequence, unless it is a key."""
    spellings = dict.fromkeys(_spelling(path, role) for path in paths)
    return [_looked_at(spelling, role) for spelling in spellings]


def relinked(
    shot: Shot, dropped: list[Dropped], lost: Collection[LayerId | None]
) -> tuple[Shot, list[Dropped]]:
    """Lost layers take the files that are named as theirs were. Returns the rest too."""
    by_label, taken = {_label(each.found.path): each for each in dropped}, []

    def found_again(layer: Layer) -> Clip:
        each = by_label.get(_label(layer.clip.footage.path))
        if each is None or layer.id not in lost:
            return layer.clip
        taken.append(each)
        return layer.clip.replace(footage=each.found)

    return shot.with_clips(found_again), [each for each in dropped if each not in taken]


def laid_in(shot: Shot | None, dropped: list[Dropped], frame: int | None, host: str | None) -> Shot:
    """A key goes on `frame`, and a matte onto the element `host` if that has none."""
    plates = [each for each in dropped if shot is None or each.named == "plate"]
    plate = min(plates, key=_unlike_a_plate, default=None)
    rest = [each for each in dropped if each is not plate]
    if shot is None:
        assert plate
        shot = line_up(ShotSpec("untitled", FootageSpec(plate.spelling)))
    elif plate:
        shot, rest = _with_plate(shot, plate), [*_stand_in(shot), *rest]
    rest = [each._replace(named=None) if each.named == "plate" else each for each in rest]
    for each in sorted(rest, key=lambda each: _ORDER.index(each.role)):
        shot = _lay(shot, each, frame, host)
    return shot


def _spelling(path: Path, role: Role | None) -> str:
    is_image = path.suffix.lower() in IMAGE_EXTENSIONS
    if is_image and role != "key" and (numbered := sequence_of(path)):
        sequence, number = numbered
        near = {step for step in (-2, -1, 1, 2) if sequence.file(number + step).exists()}
        # Keys may lie side by side, but a run of them is an element that was keyed.
        if len(near) > 1 if _named(path) == "key" else near & {-1, 1}:
            return str(sequence.path)
    return str(path)


def _looked_at(spelling: str, role: Role | None) -> Dropped:
    found, numbers = find_footage(spelling)
    has_alpha = read_header(found, numbers.first if numbers else 0, None).alpha != "none"
    path, is_sequence = Path(spelling), isinstance(found, Sequence)
    # Mattes are often bare numbers in a folder that has the name.
    of_folder = _named(path.parent) if is_sequence else None
    named = _named(path) or (None if has_alpha and of_folder == "plate" else of_folder)
    is_keyed = named == "key" and not isinstance(found, Still)
    return Dropped(spelling, found, has_alpha, role or (None if is_keyed else named))


def _stand_in(shot: Shot) -> list[Dropped]:
    """The plate, if it is that only because it was dropped first."""
    with suppress(InputError):
        old = _looked_at(str(shot.plate.footage.path), None)
        is_cut_out = any(each.clip.footage == old.found for each in shot.elements)
        if old.named != "plate" and (old.named or old.has_alpha) and not is_cut_out:
            return [old]
    return []


def _label(path: Path) -> tuple[str, ...]:
    """The file's name, with its folder's if it is a bare number."""
    return path.parts[-1:] if re.search(r"[^\W\d]", path.stem) else path.parts[-2:]


def _named(path: Path) -> Role | None:
    words = re.split(r"[^a-z]+", path.stem.lower())
    said = (role for role, pattern in _WORDS.items() for w in words if re.fullmatch(pattern, w))
    return next(said, None)


def _unlike_a_plate(each: Dropped) -> tuple[bool, bool, bool, bool]:
    return each.named != "plate", each.named is not None, each.has_alpha, each.is_still


def _lay(shot: Shot, each: Dropped, frame: int | None, host: str | None) -> Shot:
    role = each.role
    if role == "key":
        named = frame_in_name(Path(each.spelling))
        on = named if named in shot.frames.numbers else frame
        return edits.with_key(shot, _beside(shot, keys=[KeySpec(each.spelling, frame=on)]).keys[0])
    lined = _beside(shot, elements=[ElementSpec(each.spelling)])
    shot, new = edits.changed(shot, plate=lined.plate), lined.elements[0]
    if role == "holdout":
        return edits.changed(shot, holdouts=(*shot.holdouts, new.clip))
    if role == "matte":
        return _with_matte(shot, new, host)
    # Its matte came first, and had only the plate to cut.
    if any(
        x.name == new.name and x.matte and x.clip.footage == shot.plate.footage
        for x in shot.elements
    ):
        return edits.with_element(shot, new.name, clip=new.clip)
    return _on_top(shot, new)


def _beside(
    shot: Shot, elements: list[ElementSpec] | None = None, keys: list[KeySpec] | None = None
) -> Shot:
    """A still plate takes its length from the first layer that moves."""
    plate = shot.plate
    is_open = isinstance(plate.footage, Still) and shot.frames.count == 1 and not shot.keys
    spec = FootageSpec(plate.footage.path, **plate.read_options.model_dump())
    frames = None if is_open else shot.frames
    lined = line_up(ShotSpec(shot.name, spec, elements or [], keys or [], frames=frames))
    return lined if is_open else lined.replace(plate=plate)


def _with_plate(shot: Shot, each: Dropped) -> Shot:
    is_bare = len(list(shot.layers())) == 1
    frames = None if is_bare else shot.frames
    lined = line_up(ShotSpec(shot.name, FootageSpec(each.spelling), frames=frames))
    return edits.changed(shot, plate=lined.plate, rate=lined.rate if is_bare else shot.rate)


def _with_matte(shot: Shot, matte: Element, host: str | None) -> Shot:
    """With no element that wants one, it cuts a new element out of the plate."""
    bare = [each.name for each in shot.elements if each.matte is None]
    namesakes = (name for name in bare if matte.name.casefold().startswith(name.casefold()))
    opaque = (name for name in bare if not _has_alpha(edits.element(shot, name).clip))
    if name := next(namesakes, None) or (host if host in bare else next(opaque, None)):
        return edits.with_element(shot, name, matte=matte.clip)
    if isinstance(shot.plate.footage, Still) and shot.frames.count > 1:
        raise InputError(f"{matte.clip.footage.path}: select the element that this matte is for.")
    name = re.sub(rf"[._ -]*(?:{_WORDS['matte']})$", "", matte.name, flags=re.IGNORECASE)
    return cut_from_plate(shot, name or matte.name, matte.clip)


def cut_from_plate(shot: Shot, name: str, matte: Clip) -> Shot:
    clip = shot.plate.trimmed(matte.frames) or shot.plate
    return _on_top(shot, Element(name=unique_name(name, []), clip=clip, matte=matte))


def _on_top(shot: Shot, new: Element) -> Shot:
    named = new.replace(name=unique_name(new.name, shot.element_names))
    return edits.changed(shot, elements=(*shot.elements, named))


def _has_alpha(clip: Clip) -> bool:
    return (
        read_header(clip.footage, clip.source_frames.first, clip.read_options.channel).alpha
        != "none"
    )
