"""Returns a timeline with tracks for the results of its shots."""

from collections import defaultdict
from itertools import accumulate
from typing import Any

import opentimelineio as otio

from mvoc.bridge.base import timecode
from mvoc.bridge.job.job import Job
from mvoc.bridge.shot.footage import Movie
from mvoc.bridge.shot.shot import Clip
from mvoc.bridge.timeline.document import from_text, to_text
from mvoc.bridge.timeline.keyframes import keyed_earlier
from mvoc.bridge.timeline.write import clip_item, time_range, track_of

# The formats whose timecode editors read.
_TIMED = (".exr", ".dpx")


Renders = list[tuple[Job, dict[str, list[Clip]]]]


def result_timeline(text: str, renders: Renders) -> str:
    """The timeline with a track for each pass: on top, or below titles that it would hide."""
    timeline = from_text(text)
    by_place: dict[int, Renders] = defaultdict(list)
    for job, passes in renders:
        below = job.position.below_track
        by_place[len(timeline.tracks) if below is None else below].append((job, passes))
    for index in sorted(by_place, reverse=True):
        for track in reversed(_tracks(by_place[index])):
            timeline.tracks.insert(index, track)
    return to_text(timeline)


def _tracks(renders: Renders) -> list[Any]:
    """The comp is the last, and only it is on."""
    items: dict[str, dict[int, Any]] = defaultdict(dict)
    joins: dict[int, Any] = {}
    for job, passes in renders:
        for name, clips in passes.items():
            items[name].update(filter(None, (_result_clip(job, name, clip) for clip in clips)))
        joins |= _joins(job, passes["comp"])
    names = sorted(items, key=lambda name: name == "comp")
    *others, comp = (track_of(f"mvoc result {name}", "result", items[name]) for name in names)
    for track in others:
        track.enabled = False
    _add_transitions(comp, joins)
    return [*others, comp]


def _result_clip(job: Job, name: str, clip: Clip) -> tuple[int, Any] | None:
    """The clip cut as the plate is, with the rest as its handles; and its position."""
    position, rate = job.position, float(job.shot.rate)
    shown = clip.frames.overlap(position.cut)
    if shown is None:
        return None
    item = clip_item(name, clip, rate)
    # Editors measure a cut from the footage's own timecode, or from 0 if it has none.
    has_timecode = isinstance(clip.footage, Movie) or clip.footage.path.suffix in _TIMED
    stamp = job.timecode(clip.frames.first) if name == "comp" and has_timecode else None
    origin = timecode.to_frames(stamp, job.shot.rate) if stamp else 0
    item.media_reference.available_range = time_range(origin, clip.frames.count, rate)
    item.source_range = time_range(origin + shown.first - clip.frames.first, shown.count, rate)
    item.effects.extend(
        keyed_earlier(text, shown.first - position.cut.first) for text in position.effects
    )
    if position.cdl and name == "comp":
        item.metadata["cdl"] = position.cdl
    return position.start + shown.first - position.cut.first, item


def _joins(job: Job, comp: list[Clip]) -> dict[int, Any]:
    """The plate's transitions by their position, once the whole shot is there."""
    position = job.position
    whole = any(clip.frames == job.shot.frames for clip in comp)
    ends = {position.start: position.head, position.start + position.cut.count: position.tail}
    return {start: from_text(text) for start, text in ends.items() if text and whole}


def _add_transitions(track: Any, joins: dict[int, Any]) -> None:
    ends = [0, *accumulate(round(item.duration().value) for item in track)]
    for start in sorted(joins, reverse=True):
        transition = joins[start]
        # Beyond the cut it needs something to go to.
        if start == ends[-1] and transition.out_offset.value:
            track.append(otio.schema.Gap(duration=transition.out_offset))
        track.insert(ends.index(start), transition)
