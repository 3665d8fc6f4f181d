"""A clip's footage, and which of its frames shows on each frame of the timeline."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import opentimelineio as otio

from mvoc.bridge.base import timecode
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.limits import MAX_FRAMES
from mvoc.bridge.base.paths import PathMap, absolute, relinked, url_to_path
from mvoc.bridge.base.timecode import exact_rate
from mvoc.bridge.media.probe import read_header
from mvoc.bridge.shot.footage import (
    IMAGE_EXTENSIONS,
    Footage,
    Movie,
    Offline,
    Sequence,
    Still,
    find_footage,
    pattern,
    sequence_of,
)
from mvoc.bridge.timeline.clock import SLACK_FRAMES, seconds
from mvoc.bridge.timeline.effects import time_warps
from mvoc.bridge.timeline.flatten import TimelineClip


class _Link(NamedTuple):
    footage: Footage
    # A sequence's first file number, where the timeline or the disk tells.
    first: int | None = 0
    # It has a file for every so many frames.
    step: int = 1


@dataclass(frozen=True)
class Media:
    piece: TimelineClip
    link: _Link
    rate: Fraction
    # In its own frames, from its first.
    cut_in: Fraction
    length: int | None

    @classmethod
    def of(cls, piece: TimelineClip, path_map: PathMap) -> "Media":
        reference = getattr(piece.node, "media_reference", None)
        available = reference and reference.available_range
        # Kdenlive gives a still the rate 0, and some programs give any clip no length.
        available = available if available and available.duration.rate > 0 else None
        length = round(available.duration.value) if available else 0
        link = _link(piece.node.name, reference, length, path_map)
        start = piece.node.trimmed_range().start_time
        rate = exact_rate((available.duration if available else piece.node.duration()).rate)
        if available is None:
            return cls(piece, link, rate, _cut_in_alone(seconds(start) * rate, link, rate), None)
        if link.first is None:
            link = link._replace(first=round(available.start_time.value))
        return cls(piece, link, rate, _cut_in(piece.node, available, rate), length or None)

    @property
    def footage(self) -> Footage:
        return self.link.footage

    def source_frames(self, frames: range) -> list[int] | range:
        """The frame that is showing as each timeline frame begins."""
        first, step = self.link.first or 0, self.link.step
        counted = self._counted(frames)
        if isinstance(counted, range) and step == 1:
            return range(first + counted.start, first + counted.stop)
        return [first + count - count % step for count in counted]

    def has(self, frame: int) -> bool:
        """Whether the footage reaches this frame of the timeline, as far as that can tell."""
        count = self._counted(range(frame, frame + 1))[0]
        return isinstance(self.footage, Still) or 0 <= count < (self.length or math.inf)

    def _counted(self, frames: range) -> list[int] | range:
        node, own = self.piece.levels[0]
        clock, warps = own.retimed(node), time_warps(node)

        def count(frame: int) -> int:
            time = clock.at(frame)
            for offsets in warps:
                index = min(max(round(own.at(frame) * own.rate), 0), len(offsets) - 1)
                time += round(offsets[index]) * clock.step / (own.step * own.rate or 1)
            return math.floor(self.cut_in + time * self.rate + SLACK_FRAMES)

        if clock.step * self.rate == 1 and not warps:
            return range(count(frames.start), count(frames.start) + len(frames))
        return [count(frame) for frame in frames]


def _cut_in(node: Any, available: Any, rate: Fraction) -> Fraction:
    """Editors count from the media's timecode, so the cut-in is measured from its first frame."""
    used, origin = node.trimmed_range(), available.start_time
    start = used.start_time
    if start.value.is_integer() and origin.value.is_integer():
        cut_in = (seconds(start) - seconds(origin)) * rate
    else:
        # Hiero converts between 23.976 and 23.976025, which drift by a tenth of a frame an hour.
        cut_in = Fraction(start.to_seconds() - origin.to_seconds()) * rate
    # Its older exports count from 0 all the same.
    from_zero = cut_in < -1 and seconds(used.end_time_exclusive()) <= seconds(available.duration)
    return seconds(start) * rate if from_zero else cut_in


def _cut_in_alone(count: Fraction, link: _Link, rate: Fraction) -> Fraction:
    """With no range to measure from, as in an EDL: a timecode, else a file number or a count."""
    first = link.first or 0
    with suppress(InputError):
        stamp = read_header(link.footage, first, None).timecode
        if stamp and count >= timecode.to_frames(stamp, rate) > first:
            return count - timecode.to_frames(stamp, rate)
    return count - first if count >= first else count


def _link(name: str, reference: Any, length: int, path_map: PathMap) -> _Link:
    if isinstance(reference, otio.schema.ImageSequenceReference):
        folder = url_to_path(reference.target_url_base)
        sequence = Sequence(
            folder=relinked(folder, path_map) or folder,
            prefix=reference.name_prefix,
            padding=reference.frame_zero_padding,
            suffix=reference.name_suffix,
        )
        return _Link(sequence, reference.start_frame, max(reference.frame_step, 1))
    if url := getattr(reference, "target_url", ""):
        return _link_by_path(relinked(url_to_path(url), path_map) or url_to_path(url), length)
    # A clip with no path can be linked by its name.
    path = next((new for old, new in path_map if old == name), None)
    return _link_by_path(absolute(path), length) if path else _Link(Offline(name=name))


def _link_by_path(path: Path, length: int) -> _Link:
    found = None if path.is_file() else pattern(path)
    if found or path.is_dir():
        with suppress(InputError):
            found = find_footage(str(path))
    if found:
        return _Link(found.footage, found.numbers.first if found.numbers else None)
    if path.suffix.lower() not in IMAGE_EXTENSIONS:
        return _Link(Movie(path=path))
    numbered = sequence_of(path)
    if numbered and length > 1 and _starts_sequence(*numbered, length):
        return _Link(*numbered)
    return _Link(Still(path=path))


def _starts_sequence(sequence: Sequence, number: int, length: int) -> bool:
    """FCP XML names a sequence by its first file, just as it names a still that lasts a while."""
    if length > MAX_FRAMES:
        return False
    is_lone = sequence.file(number).is_file() and not sequence.file(number + 1).is_file()
    return not is_lone or sequence.suffix.lower() in (".exr", ".dpx")
