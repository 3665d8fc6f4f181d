"""Soft effects and transitions: which act on a track item, and which of them are its grade."""

from __future__ import annotations

from typing import Any

from hiero import core

from .spans import frames_of, showing

_COLOUR_NODES = ("Grade", "ColorCorrect", "ColorLookup")
_WITH_ALPHA = ("rgba", "alpha", "all")
# What these do depends on their own knobs alone. Others may read files, metadata or the clock.
_SELF_CONTAINED = (
    *_COLOUR_NODES,
    *("Transform", "Crop", "Mirror2", "CornerPin2D", "TimeWarp"),
    *("Premult", "Unpremult", "ChromaKeyer"),
)


def on_track(track: Any, frames: range) -> list[Any]:
    """Those that are switched on, in the order in which they act; and no annotations."""
    return showing(_effects_in(track.subTrackItems()), frames)


def on_item(item: Any) -> list[Any]:
    """An effect that is linked to no item acts on all that its track shows, and only on that."""
    return on_track(item.parentTrack(), frames_of(item))


def within_clip(clip: Any) -> list[Any]:
    """Those that were added to a source clip, opened as a timeline."""
    found = (effect for track in clip.subTrackItems() for effect in _effects_in(track))
    return [effect for effect in found if effect.isEnabled()]


def is_grade(effect: Any) -> bool:
    """Hiero has no opacity, so artists turn a Grade on alpha; and that is part of the picture."""
    node = effect.node()
    channels = node.knob("channels")
    on_alpha = channels is not None and channels.value() in _WITH_ALPHA
    return (node.Class() in _COLOUR_NODES or node.Class().startswith("OCIO")) and not on_alpha


def grade_of(item: Any) -> list[Any]:
    return [effect for effect in on_item(item) if is_grade(effect)]


def shaping(item: Any) -> list[Any]:
    """Those that move, retime, key or otherwise make a picture that the files do not hold."""
    return [effect for effect in on_item(item) if not is_grade(effect)]


def is_self_contained(effect: Any) -> bool:
    node = effect.node()
    driven = any(knob.hasExpression() for knob in node.knobs().values())
    return node.Class() in _SELF_CONTAINED and not driven


def transitions(item: Any) -> list[Any]:
    return [
        each for each in (item.inTransition(), item.outTransition()) if each and each.isEnabled()
    ]


def dissolves(item: Any) -> bool:
    return any(each.alignment() == core.Transition.kDissolve for each in transitions(item))


def _effects_in(sub_tracks: Any) -> list[Any]:
    return [each for row in sub_tracks for each in row if isinstance(each, core.EffectTrackItem)]
