"""Finds the soft effects and transitions on a Hiero track item, and which of them are its grade."""

from __future__ import annotations

from typing import Any

from hiero import core

from .spans import frames_of, showing

_COLOUR_NODES = ("Grade", "ColorCorrect", "ColorLookup")
_WITH_ALPHA = ("rgba", "alpha", "all")
# These nodes depend only on their knobs. Other nodes may read files, metadata or the clock.
_SELF_CONTAINED = (
    *_COLOUR_NODES,
    *("Transform", "Crop", "Mirror2", "CornerPin2D", "TimeWarp"),
    *("Premult", "Unpremult", "ChromaKeyer"),
)


def on_track(track: Any, frames: range) -> list[Any]:
    """Return the track's enabled effects on any of `frames`, in the order in which they apply."""
    return showing(_effects_in(track.subTrackItems()), frames)


def on_item(item: Any) -> list[Any]:
    """Return the effects on the item's track and frames, whether or not they are linked to it."""
    return on_track(item.parentTrack(), frames_of(item))


def within_clip(clip: Any) -> list[Any]:
    """Return the enabled effects that were added to a source clip in its own timeline."""
    found = (effect for track in clip.subTrackItems() for effect in _effects_in(track))
    return [effect for effect in found if effect.isEnabled()]


def is_grade(effect: Any) -> bool:
    """Return whether an effect changes only colour. If it also changes alpha, it is not a grade."""
    node = effect.node()
    channels = node.knob("channels")
    on_alpha = channels is not None and channels.value() in _WITH_ALPHA
    return (node.Class() in _COLOUR_NODES or node.Class().startswith("OCIO")) and not on_alpha


def non_grade(item: Any) -> list[Any]:
    return [effect for effect in on_item(item) if not is_grade(effect)]


def is_self_contained(effect: Any) -> bool:
    node = effect.node()
    driven = any(knob.hasExpression() for knob in node.knobs().values())
    return node.Class() in _SELF_CONTAINED and not driven


def transitions(item: Any) -> list[Any]:
    both_ends = item.inTransition(), item.outTransition()
    return [each for each in both_ends if each and each.isEnabled()]


def has_dissolve(item: Any) -> bool:
    return any(each.alignment() == core.Transition.kDissolve for each in transitions(item))


def _effects_in(sub_tracks: Any) -> list[Any]:
    return [each for row in sub_tracks for each in row if isinstance(each, core.EffectTrackItem)]
