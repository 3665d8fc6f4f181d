"""Reads speed, keyframes, fades and transitions from an OTIO export. Resolve's API omits them."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...host import FileSequence
from .edit import require

OtioNode = dict[str, Any]
# A clip is identified by its track's name and its frames.
ClipPosition = tuple[str, range]

# Every clip has these Inspector effects. The export lists only the parameters that were changed.
_BUILT_IN = (
    "Transform",
    "Cropping",
    "Dynamic Zoom",
    "Composite",
    "Lens Correction",
    "Retime and Scaling",
    "Video Faders",
)


@dataclass(frozen=True)
class ExportedClip:
    """A clip or a compound clip in the OTIO export."""

    node: OtioNode
    transitions: list[OtioNode]
    # This is true if a transition also shows another clip, or frames beyond this clip's ends.
    has_dissolve: bool

    @property
    def reference(self) -> OtioNode:
        return _reference(self.node)

    @property
    def is_still(self) -> bool:
        return _kind(self.reference) == "ExternalReference" and self._available("duration") == 1

    @property
    def is_untouched(self) -> bool:
        """Return whether the clip shows its files unaltered, apart from scaling to the frame."""
        changed = any(each["Parameter ID"] != "scale" for each in self._parameters())
        inspector_only = all(_name(effect) in _BUILT_IN for effect in self._effects())
        zooms = any(_name(effect) == "Dynamic Zoom" for effect in self._effects())
        return inspector_only and not (changed or zooms or self.transitions)

    @property
    def is_fully_described(self) -> bool:
        """Return whether the clip has files, and only effects whose settings the export lists."""
        known = (_name(each) in _BUILT_IN or _is_retime(each) for each in self._effects())
        return bool(_files(self.reference)) and all(known)

    @property
    def has_keyed_opacity(self) -> bool:
        keyed = (each["Parameter ID"] for each in self._parameters() if each.get("Key Frames"))
        return "opacity" in keyed

    def files(self) -> list[str]:
        """Return every file that the clip may show, including those inside a compound clip."""
        return [path for clip in _clips_in(self.node) for path in _files(_reference(clip))]

    def offset(self, rate: float) -> int | None:
        """Return how many frames into its footage the clip starts.

        Return None if the footage has another rate, or that start is fractional or out of range.
        """
        available = self.reference.get("available_range")
        if not available or abs(available["duration"]["rate"] - rate) > 0.005:
            return None
        used, source_rate = self.node["source_range"], available["duration"]["rate"]
        origin = _frames(available["start_time"], source_rate)
        offset = _frames(used["start_time"], source_rate) - origin
        whole = round(offset)
        last_start = round(self._available("duration") - _frames(used["duration"], source_rate))
        return whole if abs(offset - whole) < 0.01 and 0 <= whole <= last_start else None

    def footage(self, offset: int) -> tuple[str, int] | None:
        """Return the footage's path, and the file number or movie frame at `offset`."""
        if _kind(self.reference) == "ImageSequenceReference":
            steady = self.reference["frame_step"] == 1
            start = self.reference["start_frame"] + offset
            return (_sequence(self.reference).hashes, start) if steady else None
        paths = _files(self.reference)
        return (paths[0], offset) if paths else None

    def cache_key(self) -> str:
        picture = [self.node["source_range"], self.reference, self._effects(), self.transitions]
        return json.dumps(picture, sort_keys=True)

    def _available(self, part: str) -> float:
        available = self.reference.get("available_range")
        return float(available[part]["value"]) if available else 0

    def _effects(self) -> list[OtioNode]:
        effects = self.node.get("effects", [])
        return [each for each in effects if _metadata(each).get("Enabled", True)]

    def _parameters(self) -> list[OtioNode]:
        return [p for effect in self._effects() for p in _metadata(effect).get("Parameters", [])]


def export(resolve: Any, timeline: Any, rate: float) -> dict[ClipPosition, list[ExportedClip]]:
    with tempfile.TemporaryDirectory(prefix="mvoc_") as folder:
        path = Path(folder, "timeline.otio")
        done = timeline.Export(str(path), resolve.EXPORT_OTIO, resolve.EXPORT_NONE)
        require(done and path.is_file(), f"export {timeline.GetName()} to read its effects")
        return _index(json.loads(path.read_bytes()), timeline.GetStartFrame(), rate)


def _index(document: OtioNode, start: int, rate: float) -> dict[ClipPosition, list[ExportedClip]]:
    """Index the clips by position, as the export has no IDs.

    Tracks may share a name, so each position has a list of clips, lowest track first.
    """
    found: dict[ClipPosition, list[ExportedClip]] = {}
    for track in (each for each in document["tracks"]["children"] if each["kind"] == "Video"):
        position, children = float(start), track["children"]
        for index, child in enumerate(children):
            if _kind(child) == "Transition":
                continue
            end = position + _frames(child["source_range"]["duration"], rate)
            if _kind(child) != "Gap":
                key = track["name"], range(round(position), round(end))
                found.setdefault(key, []).append(_with_transitions(children, index))
            position = end
    return found


def _with_transitions(children: list[OtioNode], index: int) -> ExportedClip:
    transitions, dissolves = [], False
    sides = {"in_offset": children[:index][::-1], "out_offset": children[index + 1 :]}
    for overhang, side in sides.items():
        if side and _kind(side[0]) == "Transition":
            transitions.append(side[0])
            joins = len(side) > 1 and _kind(side[1]) != "Gap"
            # A transition that lies entirely over the neighbouring clip does not affect this clip.
            inside = side[0]["out_offset" if overhang == "in_offset" else "in_offset"]["value"]
            dissolves |= bool(inside and (joins or side[0][overhang]["value"]))
    return ExportedClip(children[index], transitions, dissolves)


def _kind(node: OtioNode) -> str:
    return str(node.get("OTIO_SCHEMA", "")).partition(".")[0]


def _metadata(effect: OtioNode) -> OtioNode:
    return dict(effect.get("metadata", {}).get("Resolve_OTIO", {}))


def _name(effect: OtioNode) -> str:
    # Use `Effect Name`, since `Name` is localised.
    return str(_metadata(effect).get("Effect Name", ""))


def _is_retime(effect: OtioNode) -> bool:
    return _kind(effect) in ("LinearTimeWarp", "FreezeFrame")


def _frames(time: OtioNode, rate: float) -> float:
    """Convert a time to frames at `rate`. Close rates, such as 23.976 and 23.98, count as equal."""
    source_rate = time["rate"]
    return float(time["value"] * (1 if abs(source_rate - rate) < 0.005 else rate / source_rate))


def _reference(node: OtioNode) -> OtioNode:
    references = node.get("media_references") or {}
    return references.get(node.get("active_media_reference_key")) or {}


def _clips_in(node: OtioNode) -> Iterator[OtioNode]:
    yield node
    for child in node.get("children", []):
        yield from _clips_in(child)


def _sequence(reference: OtioNode) -> FileSequence:
    return FileSequence(
        Path(reference["target_url_base"]).as_posix(),
        reference["name_prefix"],
        reference["frame_zero_padding"],
        reference["name_suffix"],
    )


def _files(reference: OtioNode) -> list[str]:
    """Return the files of a media reference. Resolve writes plain paths there, not URLs."""
    if _kind(reference) == "ImageSequenceReference":
        files, first = _sequence(reference), reference["start_frame"]
        count = round(reference["available_range"]["duration"]["value"])
        return [files.file(first + n) for n in range(count)]
    return [Path(reference["target_url"]).as_posix()] if reference.get("target_url") else []
