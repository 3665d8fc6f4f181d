"""Reads EDL, FCP XML and AAF with OpenTimelineIO's adapters, and works around their faults."""

import logging
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import opentimelineio as otio

from mvoc.bridge.timeline.fcpxml import FinalCutReader

# The FCP 7 adapter can only be imported through OpenTimelineIO's plugin loader.
FCP7XMLParser: Any = otio.adapters.from_name("fcp_xml").module().FCP7XMLParser

_TIMECODE = r"\d\d:\d\d:\d\d[:;]\d\d"
_DROP_FRAME = re.compile(r"^FCM:\s*DROP", re.MULTILINE | re.IGNORECASE)


def read_edl(path: Path, fps: float | None) -> Any:
    """Read an EDL at `fps`, as it stores no rate. The default is 24, or 29.97 for drop-frame."""
    # Replacing undecodable bytes is safe, since only names and comments go beyond ASCII.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    drops_frames = _DROP_FRAME.search(text)
    events_with_comments = re.split(r"(?m)^(?=\d+\s)", text)
    text = "".join(_patch_event(event, bool(drops_frames)) for event in events_with_comments)
    rate = fps or (30000 / 1001 if drops_frames else 24)
    timeline = otio.adapters.read_from_string(text, "cmx_3600", rate=rate)
    for clip in timeline.find_clips():
        _start_at_lowest_frame(clip)
    return timeline


def read_aaf(path: Path, _fps: float | None) -> Any:
    # Mute warnings, since the AAF library logs one for every empty fraction that Premiere writes.
    disabled = logging.root.manager.disable
    logging.disable(max(disabled, logging.WARNING))
    try:
        return otio.adapters.read_from_file(str(path), "AAF")
    finally:
        logging.disable(disabled)


def read_xml(path: Path, _fps: float | None) -> Any:
    """Read FCPXML or FCP 7 XML. They can share an extension, so the root element decides."""
    root = ElementTree.parse(path).getroot()
    if root.tag == "fcpxml":
        return FinalCutReader(ElementTree.tostring(root, "unicode")).to_otio()
    return otio.schema.SerializableCollection(children=_XmemlReader(root).top_level_sequences())


class _XmemlReader(FCP7XMLParser):
    def stack_for_element(self, element: Any, context: Any) -> Any:
        """Add a nested sequence's tracks, which the adapter looks for one level too high."""
        stack = super().stack_for_element(element, context)
        if element.tag == "sequence" and (media := element.find("media")) is not None:
            inner = super().stack_for_element(media, context.context_pushing_element(element))
            stack.extend(track.clone() for track in inner)
        return stack

    def track_for_element(self, element: Any, kind: Any, context: Any) -> Any:
        track = super().track_for_element(element, kind, context)
        track.name = track.name or element.get("MZ.TrackName", "")
        for item in (track, *track):
            if str(item.metadata.get("fcp_xml", {}).get("enabled")).upper() == "FALSE":
                item.enabled = False
        return track


def _patch_event(event: str, drops_frames: bool) -> str:
    line, newline, comments = event.partition("\n")
    if re.search(r"(?m)^M2\s", comments):
        # An M2 line gives a speed, which the adapter ignores if the source and record durations
        # are equal. Set the source's out point to its in point, so that they differ.
        line = re.sub(rf"({_TIMECODE})\s+{_TIMECODE}", r"\1 \1", line, count=1)
        comments = re.sub(r"(?m)^(M2\s.*);(\d\d)\s*?$", r"\1:\2", comments)
    if drops_frames:
        line = re.sub(r"(\d\d:\d\d:\d\d):", r"\1;", line)
    return line + newline + comments


def _start_at_lowest_frame(clip: Any) -> None:
    """Start a reversed clip at its lowest frame. An EDL gives the frame that plays first."""
    for effect in clip.effects:
        if getattr(effect, "time_scalar", 1) < 0:
            start, length = clip.source_range.start_time, clip.source_range.duration
            back = otio.opentime.RationalTime((length.value - 1) * effect.time_scalar, length.rate)
            clip.source_range = otio.opentime.TimeRange(start + back, length)
