"""Refuses Hiero track items that neither their files nor a bake would reproduce correctly."""

from __future__ import annotations

from typing import Any

from hiero import core

from ...host import ComposeError, Role
from . import effects
from .items import is_still
from .spans import frames_of


def check_layer(item: Any, role: Role) -> None:
    _check_source(item, role)
    _check_timing(item)
    track = item.parentTrack()
    if role in ("plate", "element") and track.isBlendEnabled():
        blend = "a blend mask" if track.isBlendMaskEnabled() else None
        if track.blendMode() != "over":
            blend = f"the blend mode {track.blendMode()}"
        if blend:
            raise ComposeError(
                f"{item.name()} is on a track with {blend}. Layers lie over one another; "
                f"set {track.name()} to a plain over, or leave it out."
            )


def check_between(items: list[Any]) -> None:
    """Refuse an effects-only track between the layers, since the result would hide its effects."""
    plate, top = items[0], max(item.parentTrack().trackIndex() for item in items)
    for track in plate.parentSequence().videoTracks()[plate.parentTrack().trackIndex() : top]:
        found = effects.on_track(track, frames_of(plate))
        if found and track.isEnabled() and not track.items():
            raise ComposeError(
                f"{found[0].name()} on {track.name()} acts on only some of the layers. "
                "Move it onto a clip, or above them all."
            )


def _check_source(item: Any, role: Role) -> None:
    source = item.source()
    if not isinstance(source, core.Clip):
        raise ComposeError(f"{item.name()} is a nested sequence. Export it, and use the files.")
    if not item.isMediaPresent():
        raise ComposeError(f"{item.name()} is offline. Reconnect its media.")
    if source.hasMultipleViews():
        raise ComposeError(f"{item.name()} has several views. Use footage with one view.")
    for effect in effects.within_clip(source):
        if role == "plate" or not effects.is_grade(effect):
            raise ComposeError(
                f"{item.name()} has {effect.name()} inside its source clip. "
                "Move the effect onto the timeline."
            )


def _check_timing(item: Any) -> None:
    if effects.has_dissolve(item):
        raise ComposeError(
            f"{item.name()} dissolves with its neighbour. "
            "Switch the dissolve off, compose, and dissolve the result."
        )
    # Refuse a frame rate conversion. Hiero's script writer ignores it, so a bake would be mistimed.
    first, last = item.timelineIn(), item.timelineOut()
    played = item.mapTimelineToSource(last) - item.mapTimelineToSource(first)
    rate = item.source().framerate()
    converted = abs(played - item.playbackSpeed() * (last - first)) >= 0.5
    if converted and rate != item.parentSequence().framerate() and not is_still(item):
        raise ComposeError(
            f"{item.name()} is converted from {rate.toFloat():g} fps. "
            "Give its clip the sequence's frame rate, and retime it if need be."
        )
