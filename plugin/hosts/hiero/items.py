"""Describes Hiero's track items as `HostClip`s, and decides which of them need baking."""

from __future__ import annotations

from typing import Any

from hiero import core

from ... import timeline
from ...host import HostFootage, Size
from . import colour, effects, paths
from .baking import HieroBaker, size_of
from .spans import frames_of, showing


def clips_near(sequence: Any, selected: list[Any], playhead: int) -> list[timeline.HostClip]:
    """Return only the clips near the selection or playhead, as a long timeline is slow to read."""
    tracks = [track for track in sequence.videoTracks() if track.isEnabled()]
    items = [item for track in tracks for item in track.items()]
    # Hiero's selection also includes transitions, effects and audio.
    chosen = [item for item in selected if isinstance(item, core.TrackItem) and item in items]
    spans = [frames_of(item) for item in chosen if item.isEnabled() and not is_result(item)]
    marked = _union(spans or [range(playhead, playhead + 1)])
    near = _union([marked, *map(frames_of, showing(items, marked))])
    return [_clip(item, item in chosen) for item in showing(items, near)]


def is_still(item: Any) -> bool:
    return bool(isinstance(item.source(), core.Clip) and item.source().duration() == 1)


def is_result(item: Any) -> bool:
    return timeline.is_result(item.name(), item.parentTrack().name())


def _union(spans: list[range]) -> range:
    return range(min(span.start for span in spans), max(span.stop for span in spans))


def _clip(item: Any, selected: bool) -> timeline.HostClip:
    plain = _is_plain(item)
    return timeline.HostClip(
        name=item.name(),
        track=item.parentTrack().trackIndex(),
        track_name=item.parentTrack().name(),
        frames=frames_of(item),
        selected=selected,
        baker=HieroBaker.of(item),
        is_still=is_still(item),
        footage=_footage(item) if plain else None,
        size=size_of(item.source()) if plain else None,
        shown=_shown_size(item) if plain else None,
    )


def _is_plain(item: Any) -> bool:
    """Return whether the item shows its files unaltered, apart from its grade and reformat."""
    source = item.source()
    if not isinstance(source, core.Clip) or not item.isMediaPresent():
        return False
    # Bake a clip that is read as raw: Hiero reports a colour space for it, but does not apply it.
    is_raw = source.readNode()["raw"].value()
    altered = is_raw or effects.non_grade(item) or effects.transitions(item)
    return not altered and (is_still(item) or _plays_frame_for_frame(item))


def _plays_frame_for_frame(item: Any) -> bool:
    source = item.source()
    same_rate = source.framerate() == item.parentSequence().framerate()
    # Cutting a retimed item can leave a fractional in point, even after its speed is reset.
    on_a_frame = float(item.sourceIn()).is_integer()
    inside = 0 <= item.sourceIn() <= source.duration() - item.duration()
    return bool(same_rate and on_a_frame and inside and item.playbackSpeed() == 1)


def _footage(item: Any) -> HostFootage:
    source, space = item.source(), colour.space_name(item.sourceMediaColourTransform()) or None
    files, path = paths.files_of(source), paths.path_of(source)
    if is_still(item):
        return HostFootage(files.file(source.sourceIn()) if files else path, 0, space)
    # An item's in point is relative to its clip, which may itself start partway into the media.
    number = source.sourceIn() + int(item.sourceIn())
    if files:
        return HostFootage(files.hashes, number, space)
    return HostFootage(path, number - source.mediaSource().fileinfos()[0].startFrame(), space)


def _shown_size(item: Any) -> Size | None:
    """Return the item's drawn size, or None if its reformat does more than centre and scale."""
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
