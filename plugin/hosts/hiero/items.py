"""Reads track items as clips."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from hiero import core

from ... import timeline
from ...host import Footage, Size
from . import colour, effects, paths
from .baking import ItemBaker, size_of
from .spans import frames_of, showing


def clips_near(sequence: Any, selected: list[Any], playhead: int) -> list[timeline.Clip]:
    """Only those that could take part, since a long edit would hold the host up."""
    tracks = [track for track in sequence.videoTracks() if track.isEnabled()]
    items = [item for track in tracks for item in track.items()]
    # A selection also holds transitions, effects and sound.
    chosen = [item for item in selected if isinstance(item, core.TrackItem) and item in items]
    spans = [frames_of(item) for item in chosen if item.isEnabled() and not is_result(item)]
    marked = _hull(spans or [range(playhead, playhead + 1)])
    near = _hull([marked, *map(frames_of, showing(items, marked))])
    return [_clip(item, item in chosen) for item in showing(items, near)]


def is_still(item: Any) -> bool:
    return bool(isinstance(item.source(), core.Clip) and item.source().duration() == 1)


def is_result(item: Any) -> bool:
    return timeline.is_result(item.name()) or timeline.is_result(item.parentTrack().name())


def _hull(spans: list[range]) -> range:
    return range(min(span.start for span in spans), max(span.stop for span in spans))


def _clip(item: Any, selected: bool) -> timeline.Clip:
    clip = timeline.Clip(
        name=item.name(),
        track=item.parentTrack().trackIndex(),
        track_name=item.parentTrack().name(),
        frames=frames_of(item),
        selected=selected,
        baker=ItemBaker.of(item),
        is_still=is_still(item),
    )
    if not _is_plain(item):
        return clip
    size = size_of(item.source())
    return replace(clip, footage=_footage(item), size=size, shown=_shown_size(item))


def _is_plain(item: Any) -> bool:
    source = item.source()
    if not isinstance(source, core.Clip) or not item.isMediaPresent():
        return False
    # Hiero skips the colour transform of raw data, but still names it.
    readable = not _is_raw(source)
    altered = effects.shaping(item) or effects.transitions(item)
    return readable and not altered and (is_still(item) or _plays_frame_for_frame(item))


def _is_raw(source: Any) -> bool:
    return bool(source.readNode()["raw"].value())


def _plays_frame_for_frame(item: Any) -> bool:
    source = item.source()
    same_rate = source.framerate() == item.parentSequence().framerate()
    # Cutting a retimed item leaves it between two frames, even once its speed is reset.
    on_a_frame = float(item.sourceIn()).is_integer()
    inside = 0 <= item.sourceIn() <= source.duration() - item.duration()
    return bool(same_rate and on_a_frame and inside and item.playbackSpeed() == 1)


def _footage(item: Any) -> Footage:
    source, space = item.source(), colour.space_name(item.sourceMediaColourTransform()) or None
    files, path = paths.files_of(source), paths.path_of(source)
    if is_still(item):
        return Footage(files.file(source.sourceIn()) if files else path, 0, space)
    # An item counts from its clip's start, and the clip may itself be part of the media.
    number = source.sourceIn() + int(item.sourceIn())
    if files:
        return Footage(files.hashes, number, space)
    return Footage(path, number - source.mediaSource().fileinfos()[0].startFrame(), space)


def _shown_size(item: Any) -> Size | None:
    """See `timeline.Clip.shown`."""
    source, sequence, state = item.source(), item.parentSequence(), item.reformatState()
    if source.format().pixelAspect() != sequence.format().pixelAspect():
        return None
    (width, height), frame = size_of(source), size_of(sequence)
    across, up = frame[0] / width, frame[1] / height
    scales = {"none": 1.0, "width": across, "height": up}
    scales.update(fit=min(across, up), fill=max(across, up))
    if across == up:
        scales["distort"] = across
    resize = {"to format": state.resizeType(), "disabled": "none"}.get(state.type(), "")
    if resize not in scales:
        return None
    shown = round(width * scales[resize]), round(height * scales[resize])
    centred = state.resizeCenter() or state.type() == "disabled" or shown == frame
    return shown if centred else None
