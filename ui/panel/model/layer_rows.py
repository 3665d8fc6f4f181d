"""The layers as a list shows them: the front at the top, each with what is wrong with it."""

from collections.abc import Iterator
from typing import NamedTuple

from mvoc.bridge.base.errors import LayerId
from mvoc.bridge.shot.footage import Still
from mvoc.bridge.shot.shot import Clip, Shot
from mvoc.ui.panel.model.editing import edits
from mvoc.ui.panel.model.problems import panel_text
from mvoc.ui.panel.model.session import Session


class Row(NamedTuple):
    layer: LayerId
    title: str
    detail: str
    path: str
    fault: str
    note: str


def rows(session: Session) -> list[Row]:
    shot, faults, notes = session.shot, session.faults, session.preview.notes
    if shot is None:
        return []

    def row(layer: LayerId, title: str) -> Row:
        clip = edits.clip_of(shot, layer)
        path = str(clip.footage.path) if clip else ""
        fault, note = (panel_text(each.get(layer, []), path) for each in (faults, notes))
        return Row(layer, title, _detail(clip), path, fault, note)

    return [row(*each) for each in _titles(shot)]


def moved_to(shot: Shot, name: str, index: int) -> Shot:
    """The element, put before the row with that index."""
    above = [
        x.name for x, _ in list(_titles(shot))[:index] if x.role == "element" and x.name != name
    ]
    below = [each for each in shot.element_names if each not in (*above, name)]
    return edits.reordered(shot, [*below, name, *reversed(above)])


def _titles(shot: Shot) -> Iterator[tuple[LayerId, str]]:
    for frame in edits.key_frames(shot):
        yield LayerId("key", str(frame)), f"key {frame}"
    for number in range(len(shot.holdouts), 0, -1):
        yield LayerId("holdout", str(number)), f"holdout {number}"
    for element in reversed(shot.elements):
        yield LayerId("element", element.name), element.name
        if element.matte:
            yield LayerId("matte", element.name), "matte"
    yield LayerId("plate", "plate"), "plate"


def _detail(clip: Clip | None) -> str:
    if clip is None:
        return "dialled"
    path = clip.footage.path
    # Bare numbers say nothing without their folder.
    name = f"{path.parent.name}/" if path.name.startswith("#") else path.name
    return name if isinstance(clip.footage, Still) else f"{name}  {clip.frames}"
