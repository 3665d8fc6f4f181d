"""Works out what dropped files are, and lays them into a shot."""

import re
from pathlib import Path
from typing import NamedTuple

from mvoc.bridge import footage
from mvoc.bridge.errors import InputError
from mvoc.bridge.headers import Header
from mvoc.bridge.lineup import Loose, LooseElement, LooseKey, LooseShot, line_up
from mvoc.bridge.probe import read_header
from mvoc.bridge.shot import Clip, Element, Role, Shot, free_name
from mvoc.ui.panel.model import edits

_WORDS: dict[Role, str] = {
    "holdout": "holdouts?",
    "matte": "mattes?|masks?|roto|alpha",
    "key": "key|paint|painted",
    "plate": "plate|bg|background",
}
_ORDER: list[Role] = ["plate", "element", "matte", "holdout", "key"]


class Dropped(NamedTuple):
    spelling: str
    header: Header
    is_still: bool
    # What its name says that it is.
    named: Role | None


def look_at(paths: list[Path], role: Role | None) -> list[Dropped]:
    """A numbered file stands for its sequence, unless it is a key."""
    spellings = dict.fromkeys(_spelling(path, role) for path in paths)
    return [_looked_at(spelling, role) for spelling in spellings]


def laid_in(shot: Shot | None, dropped: list[Dropped], frame: int | None, host: str | None) -> Shot:
    """A key goes on `frame`, and a matte onto the element `host` if that has none."""
    rest = list(dropped)
    if shot is None:
        plate = min(rest, key=_unlike_a_plate)
        rest.remove(plate)
        shot = line_up(LooseShot("untitled", Loose(plate.spelling)))
    roles = {each: each.named or _likely_role(each) for each in rest}
    for each in sorted(rest, key=lambda each: _ORDER.index(roles[each])):
        shot = _lay(shot, each, roles[each], frame, host)
    return shot


def _spelling(path: Path, role: Role | None) -> str:
    numbered = (
        footage.sequence_of(path) if path.suffix.lower() in footage.IMAGE_EXTENSIONS else None
    )
    if numbered and (role or _named(path)) != "key":
        sequence, number = numbered
        if sequence.file(number + 1).exists() or sequence.file(number - 1).exists():
            return str(sequence.path)
    return str(path)


def _looked_at(spelling: str, role: Role | None) -> Dropped:
    found, numbers = footage.find(spelling)
    header = read_header(found, numbers.first if numbers else 0, None)
    is_still, path = isinstance(found, footage.Still), Path(spelling)
    # Mattes are often bare numbers in a folder that has the name.
    named = _named(path) or (_named(path.parent) if isinstance(found, footage.Sequence) else None)
    return Dropped(
        spelling, header, is_still, role or (named if is_still or named != "key" else None)
    )


def _named(path: Path) -> Role | None:
    words = re.split(r"[^a-z]+", path.stem.lower())
    said = (role for role, pattern in _WORDS.items() for w in words if re.fullmatch(pattern, w))
    return next(said, None)


def _unlike_a_plate(each: Dropped) -> tuple[bool, bool, bool, bool]:
    return each.named != "plate", each.named is not None, each.header.alpha != "none", each.is_still


def _likely_role(each: Dropped) -> Role:
    return "key" if each.is_still and each.header.alpha == "none" else "element"


def _lay(shot: Shot, each: Dropped, role: Role, frame: int | None, host: str | None) -> Shot:
    if role == "plate":
        return _with_plate(shot, each)
    if role == "key":
        named = footage.frame_in_name(Path(each.spelling))
        on = named if named in shot.frames.numbers else frame
        return edits.with_key(shot, _beside(shot, keys=[LooseKey(each.spelling, frame=on)]).keys[0])
    lined = _beside(shot, elements=[LooseElement(each.spelling)])
    shot, new = edits.changed(shot, plate=lined.plate), lined.elements[0]
    if role == "holdout":
        return edits.changed(shot, holdouts=(*shot.holdouts, new.clip))
    if role == "matte":
        return _with_matte(shot, new, host)
    return _on_top(shot, new)


def _beside(
    shot: Shot, elements: list[LooseElement] | None = None, keys: list[LooseKey] | None = None
) -> Shot:
    """A still plate takes its length from the first layer that moves."""
    plate = shot.plate
    is_open = isinstance(plate.footage, footage.Still) and shot.frames.count == 1 and not shot.keys
    loose = Loose(str(plate.footage.path), plate.reading.model_dump())
    frames = None if is_open else shot.frames
    lined = line_up(LooseShot(shot.name, loose, elements or [], keys or [], frames=frames))
    return lined if is_open else lined.model_copy(update={"plate": plate})


def _with_plate(shot: Shot, each: Dropped) -> Shot:
    is_bare = len(list(shot.layers())) == 1
    frames = None if is_bare else shot.frames
    lined = line_up(LooseShot(shot.name, Loose(each.spelling), frames=frames))
    return edits.changed(shot, plate=lined.plate, rate=lined.rate if is_bare else shot.rate)


def _with_matte(shot: Shot, matte: Element, host: str | None) -> Shot:
    """With no element that wants one, it cuts a new element out of the plate."""
    bare = [each.name for each in shot.elements if each.matte is None]
    namesakes = (name for name in bare if matte.name.casefold().startswith(name.casefold()))
    opaque = (name for name in bare if not _has_alpha(edits.element(shot, name).clip))
    if name := next(namesakes, None) or (host if host in bare else next(opaque, None)):
        return edits.with_element(shot, name, matte=matte.clip)
    if isinstance(shot.plate.footage, footage.Still) and shot.frames.count > 1:
        raise InputError(f"{matte.clip.footage.path}: select the element that this matte is for.")
    name = re.sub(rf"[._ -]*(?:{_WORDS['matte']})$", "", matte.name, flags=re.IGNORECASE)
    return cut_from_plate(shot, name or matte.name, matte.clip)


def cut_from_plate(shot: Shot, name: str, matte: Clip) -> Shot:
    clip = shot.plate.trimmed(matte.frames) or shot.plate
    return _on_top(shot, Element(name=free_name(name, []), clip=clip, matte=matte))


def _on_top(shot: Shot, new: Element) -> Shot:
    named = new.model_copy(update={"name": free_name(new.name, shot.element_names)})
    return edits.changed(shot, elements=(*shot.elements, named))


def _has_alpha(clip: Clip) -> bool:
    return read_header(clip.footage, clip.source_frames.first, clip.reading.channel).alpha != "none"
