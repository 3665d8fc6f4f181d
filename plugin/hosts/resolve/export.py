"""Speed, keyframes, fades and transitions, which only the timeline's OTIO export shows."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...host import Files
from .edit import must

Node = dict[str, Any]
# A track's name, and a clip's frames.
Place = tuple[str, range]

# Every clip carries these. Only what is off its default is listed in them.
_INSPECTOR = (
    "Transform",
    "Cropping",
    "Dynamic Zoom",
    "Composite",
    "Lens Correction",
    "Retime and Scaling",
    "Video Faders",
)


@dataclass(frozen=True)
class Exported:
    """A clip, or a compound clip."""

    node: Node
    # Those at its head and its tail.
    transitions: list[Node]
    # Whether one of them also shows another clip, or frames beyond this one's own.
    dissolves: bool

    @property
    def reference(self) -> Node:
        return _reference(self.node)

    @property
    def is_still(self) -> bool:
        return _kind(self.reference) == "ExternalReference" and self._available("duration") == 1

    @property
    def is_untouched(self) -> bool:
        """Whether it shows its files as they are, but for how they are fitted into the frame."""
        changed = any(each["Parameter ID"] != "scale" for each in self._parameters())
        inspector_only = all(_name(effect) in _INSPECTOR for effect in self._effects())
        zooms = any(_name(effect) == "Dynamic Zoom" for effect in self._effects())
        return inspector_only and not (changed or zooms or self.transitions)

    @property
    def is_fully_described(self) -> bool:
        """Not so a title, a compound clip, or an effect whose settings may have been left out."""
        known = (_name(each) in _INSPECTOR or _is_retime(each) for each in self._effects())
        return bool(_files(self.reference)) and all(known)

    @property
    def has_keyed_opacity(self) -> bool:
        return any(
            each["Parameter ID"] == "opacity" and each.get("Key Frames")
            for each in self._parameters()
        )

    def files(self) -> list[str]:
        """All that it may show, those within a compound clip included."""
        return [path for clip in _clips_in(self.node) for path in _files(_reference(clip))]

    def offset(self, rate: float) -> int | None:
        """Into its footage, or None unless that gives one whole frame for each of ours."""
        available = self.reference.get("available_range")
        if not available or abs(available["duration"]["rate"] - rate) > 0.005:
            return None
        used, own_rate = self.node["source_range"], available["duration"]["rate"]
        offset = _frames(used["start_time"], own_rate) - _frames(available["start_time"], own_rate)
        whole = round(offset)
        last_start = round(self._available("duration") - _frames(used["duration"], own_rate))
        return whole if abs(offset - whole) < 0.01 and 0 <= whole <= last_start else None

    def footage(self, offset: int) -> tuple[str, int] | None:
        """Its path, and the file number or movie frame at that offset."""
        if _kind(self.reference) == "ImageSequenceReference":
            steady = self.reference["frame_step"] == 1
            start = self.reference["start_frame"] + offset
            return (_sequence(self.reference).hashes, start) if steady else None
        paths = _files(self.reference)
        return (paths[0], offset) if paths else None

    def recipe(self) -> str:
        picture = [self.node["source_range"], self.reference, self._effects(), self.transitions]
        return json.dumps(picture, sort_keys=True)

    def _available(self, part: str) -> float:
        available = self.reference.get("available_range")
        return float(available[part]["value"]) if available else 0

    def _effects(self) -> list[Node]:
        return [each for each in self.node.get("effects", []) if _own(each).get("Enabled", True)]

    def _parameters(self) -> list[Node]:
        return [each for effect in self._effects() for each in _own(effect).get("Parameters", [])]


def export(resolve: Any, timeline: Any, rate: float) -> dict[Place, list[Exported]]:
    with tempfile.TemporaryDirectory(prefix="mvoc_") as folder:
        path = Path(folder, "timeline.otio")
        done = timeline.Export(str(path), resolve.EXPORT_OTIO, resolve.EXPORT_NONE)
        must(done and path.is_file(), f"export {timeline.GetName()} to read its effects")
        return by_place(json.loads(path.read_bytes()), timeline.GetStartFrame(), rate)


def by_place(document: Node, start: int, rate: float) -> dict[Place, list[Exported]]:
    """The export has no ids. Tracks may share a name, so each place has a list, lowest first."""
    found: dict[Place, list[Exported]] = {}
    for track in (each for each in document["tracks"]["children"] if each["kind"] == "Video"):
        position, children = float(start), track["children"]
        for index, child in enumerate(children):
            if _kind(child) == "Transition":
                continue
            end = position + _frames(child["source_range"]["duration"], rate)
            if _kind(child) != "Gap":
                place = track["name"], range(round(position), round(end))
                found.setdefault(place, []).append(_with_transitions(children, index))
            position = end
    return found


def _with_transitions(children: list[Node], index: int) -> Exported:
    transitions, dissolves = [], False
    sides = {"in_offset": children[:index][::-1], "out_offset": children[index + 1 :]}
    for overhang, side in sides.items():
        if side and _kind(side[0]) == "Transition":
            transitions.append(side[0])
            joins = len(side) > 1 and _kind(side[1]) != "Gap"
            # One that lies wholly over the neighbour is the neighbour's business.
            inside = side[0]["out_offset" if overhang == "in_offset" else "in_offset"]["value"]
            dissolves |= bool(inside and (joins or side[0][overhang]["value"]))
    return Exported(children[index], transitions, dissolves)


def _kind(node: Node) -> str:
    return str(node.get("OTIO_SCHEMA", "")).partition(".")[0]


def _own(effect: Node) -> Node:
    return dict(effect.get("metadata", {}).get("Resolve_OTIO", {}))


def _name(effect: Node) -> str:
    # `Name` is translated, and this is not.
    return str(_own(effect).get("Effect Name", ""))


def _is_retime(effect: Node) -> bool:
    return _kind(effect) in ("LinearTimeWarp", "FreezeFrame")


def _frames(time: Node, rate: float) -> float:
    """Resolve rounds 23.976 in some places and not in others; both count the same frames."""
    own_rate = time["rate"]
    return float(time["value"] * (1 if abs(own_rate - rate) < 0.005 else rate / own_rate))


def _reference(node: Node) -> Node:
    references = node.get("media_references") or {}
    return references.get(node.get("active_media_reference_key")) or {}


def _clips_in(node: Node) -> Iterator[Node]:
    yield node
    for child in node.get("children", []):
        yield from _clips_in(child)


def _sequence(reference: Node) -> Files:
    return Files(
        Path(reference["target_url_base"]).as_posix(),
        reference["name_prefix"],
        reference["frame_zero_padding"],
        reference["name_suffix"],
    )


def _files(reference: Node) -> list[str]:
    """Resolve writes bare paths, not URLs."""
    if _kind(reference) == "ImageSequenceReference":
        files, first = _sequence(reference), reference["start_frame"]
        count = round(reference["available_range"]["duration"]["value"])
        return [files.file(first + n) for n in range(count)]
    return [Path(reference["target_url"]).as_posix()] if reference.get("target_url") else []
