"""Finds the layer that a message is about, so that it can be shown beside it."""

import re
from collections.abc import Iterable

from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.job.checks import resolve_shot
from mvoc.bridge.job.job import Job
from mvoc.bridge.shot.footage import Sequence
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.shot.shot import Layer, Shot
from mvoc.ui.panel.model.editing import edits
from mvoc.ui.panel.model.editing.edits import LayerId

# None stands for the shot as a whole.
Remarks = dict[LayerId | None, str]

_DROP_AGAIN = "drop the footage in again"
# The command line's remedies, as the panel spells them.
_REMEDIES = {
    r"Give this element a --matte.*": "Drop a matte on it, or choose Matte and click the object.",
    r"Declare its --colour-space\.": "Choose its colour space below.",
    r"relink (them|it) with --map": _DROP_AGAIN,
    r"--frames (\S+): the plate has frames": r"the layers are on frames \1, and that plate on",
    r"If it was painted on an earlier version.*": "Move it to its frame, or paint it again.",
    r"Check its frame; or if the plate has changed.*": "Move it to its frame, or paint it again.",
    r"Finished frames are kept; run the same command to resume\.": "Try again; frames are kept.",
}


def by_layer(shot: Shot, messages: Iterable[str]) -> Remarks:
    remarks: Remarks = {}
    for message in (part for each in messages for part in _parts(each)):
        layer = next((each for each in shot.layers() if _is_about(message, each)), None)
        text = reworded(message.removeprefix(f"{layer.clip.footage.path}: ") if layer else message)
        text = re.sub(r"^the key on frame \S+ ", "", text)
        own = layer and LayerId.of(layer)
        remarks[own] = f"{remarks[own]} {text}" if own in remarks else text
    return remarks


def lost(faults: Remarks) -> list[LayerId | None]:
    """The layers whose files are gone."""
    return [layer for layer, text in faults.items() if _DROP_AGAIN in text]


def reworded(message: str) -> str:
    for pattern, remedy in _REMEDIES.items():
        message = re.sub(pattern, remedy, message)
    return message


def sound_part(shot: Shot, chosen: Settings) -> tuple[Job | None, Remarks]:
    """A job of the layers that pass the checks, and what is wrong with the others."""
    faults: Remarks = {}
    part = shot
    while True:
        try:
            return resolve_shot(part, chosen, absolute("."), Problems()), faults
        except InputError as error:
            found = by_layer(shot, [str(error)])
        if None in found or LayerId("plate", "plate") in found or found.keys() <= faults.keys():
            return None, faults | found
        faults |= found
        part = less(shot, faults)
        chosen = chosen.replace(adjust=part.settings.get("adjust", {}))


def less(shot: Shot, layers: Iterable[LayerId | None]) -> Shot:
    """An element goes with its matte. Holdouts go from the last, as they are known by number."""
    gone = {LayerId("element" if x.role == "matte" else x.role, x.name) for x in layers if x}
    for layer in reversed([LayerId.of(each) for each in shot.layers()]):
        shot = edits.without(shot, layer) if layer in gone else shot
    return shot


def _parts(message: str) -> list[str]:
    head, *listed = message.split("\n  - ")
    return listed or [head]


def _is_about(message: str, layer: Layer) -> bool:
    footage = layer.clip.footage
    if layer.role == "key" and re.search(rf"(key|show) on frame {layer.name}\b", message):
        return True
    if isinstance(footage, Sequence):
        start = re.escape(str(footage.folder / f"{footage.prefix}#"))[:-2]
        return bool(re.match(rf"{start}[-#\d]+{re.escape(footage.suffix)}:", message))
    return message.startswith(f"{footage.path}:")
