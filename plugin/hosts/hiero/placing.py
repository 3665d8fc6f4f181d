"""Adds a result to a new Hiero track, with the plate's grade and the last version's blending."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from hiero import core

from ... import timeline
from ...host import ComposeError, Result, overlap
from ...tcl import for_knob
from . import effects
from .items import is_result
from .spans import frames_of, showing

_BIN = "mvoc"
# This label distinguishes copies of the plate's grade from effects that the artist adds.
_GRADE_LABEL = "mvoc: the plate's grade"


class Neighbours(NamedTuple):
    # These earlier versions of the shot are enabled. The lowest comes first.
    earlier: list[Any]
    # These tracks must stay above the result, as they hold a title or an effect over the shot.
    above: list[Any]


def find_neighbours(items: list[Any]) -> Neighbours:
    """Return what a new result will disable or move. Refuse a locked track or a dissolve there.

    `items` are the track items of the shot's layers, plate first.
    """
    frames, tracks = frames_of(items[0]), list(items[0].parentSequence().videoTracks())
    shown = [item for track in tracks for item in showing(track.items(), frames)]
    results = [item for item in shown if is_result(item) and item.parentTrack().isEnabled()]
    earlier = [each for each in results if timeline.is_version_of(frames_of(each), frames)]
    above = tracks[max(item.parentTrack().trackIndex() for item in [*items, *results]) + 1 :]
    while above and not (showing(above[0].items(), frames) or effects.on_track(above[0], frames)):
        above.pop(0)
    for track in [*(item.parentTrack() for item in earlier), *above]:
        if track.isLocked():
            raise ComposeError(f"{track.name()} is locked. Unlock it, so the result can be added.")
    if item := next(filter(effects.has_dissolve, earlier), None):
        raise ComposeError(
            f"{item.name()} has a dissolve, which cannot be copied to a new version. "
            "Switch it off, compose, and dissolve the new result."
        )
    return Neighbours(earlier, above)


def place(result: Result, items: list[Any], baked_space: str | None) -> Any:
    """Add the result and return its track item. `items` are the layers' items, plate first."""
    # `baked_space` is the colour space of the plate's bake, or None if the plate was not baked.
    plate, neighbours = items[0], find_neighbours(items)
    result.check_frames(plate.name(), frames_of(plate))
    sequence, name = plate.parentSequence(), timeline.result_name(plate.name(), result.version)
    with _one_undo_step(plate.project(), result):
        clip = _bin_of(plate.project()).createClip(for_knob(result.comp.printf))
        clip.setName(name)
        # An imported sequence gets the project's default rate, which may not be the timeline's.
        clip.setFramerate(sequence.framerate())
        clip.setSourceMediaColourTransform(baked_space or plate.sourceMediaColourTransform())
        item = _new_track(sequence, name, neighbours.above).addTrackItem(clip, result.frames[0])
        item.setName(name)
        result.check_frames(name, frames_of(item))
        if baked_space is None:
            _copy_reformat(plate.reformatState(), item.reformatState())
        for effect in filter(effects.is_grade, effects.on_item(plate)):
            _copy_effect(effect, item).node()["label"].setValue(_GRADE_LABEL)
        if neighbours.earlier:
            _copy_blending(neighbours.earlier[-1], item)
        for each in neighbours.earlier:
            each.setEnabled(False)
        sequence.editFinished()
    return item


@contextmanager
def _one_undo_step(project: Any, result: Result) -> Iterator[None]:
    project.beginUndo(f"mvoc {result.version}")
    try:
        yield
    except RuntimeError as error:
        project.cancelUndo()
        raise ComposeError(
            f"the timeline refused the result ({error}), so nothing was added. "
            f"It is in {result.folder}."
        ) from None
    except BaseException:
        project.cancelUndo()
        raise
    project.endUndo()


def _bin_of(project: Any) -> Any:
    found = [each for each in project.clipsBin().bins() if each.name() == _BIN]
    return found[0] if found else project.clipsBin().addItem(core.Bin(_BIN))


def _new_track(sequence: Any, name: str, above: list[Any]) -> Any:
    """Insert a track below `above`. Hiero only adds on top, so remove and re-add those tracks."""
    track = core.VideoTrack(name)
    for each in above:
        sequence.removeTrack(each)
    for each in [track, *above]:
        sequence.addTrack(each)
    return track


def _copy_reformat(source: Any, target: Any) -> None:
    target.setType(source.type())
    if source.type() == "to format":
        target.setResizeType(source.resizeType())
        target.setResizeCenter(source.resizeCenter())


def _copy_effect(effect: Any, item: Any) -> Any:
    """Copy an effect on top of the item's effects, for the frames that they have in common."""
    track, frames = item.parentTrack(), overlap(frames_of(effect), frames_of(item))
    whole = frames == frames_of(item)
    where = {"trackItem": item} if whole else {"timelineIn": frames[0], "timelineOut": frames[-1]}
    index = len(effects.on_item(item))
    return track.createEffect(copyFrom=effect, subTrackIndex=index, **where)


def _copy_blending(earlier: Any, item: Any) -> None:
    """Copy an earlier version's opacity: its track's blend, the artist's effects and its fades."""
    source, track = earlier.parentTrack(), item.parentTrack()
    if source.isBlendEnabled():
        track.setBlendEnabled(True)
        track.setBlendMode(source.blendMode())
        track.setBlendMaskEnabled(source.isBlendMaskEnabled())
    for effect in showing(effects.on_item(earlier), frames_of(item)):
        if effect.node()["label"].value() != _GRADE_LABEL:
            _copy_effect(effect, item)
    for fade in effects.transitions(earlier):
        length = min(fade.duration(), item.duration())
        if fade.alignment() == core.Transition.kFadeIn:
            track.addTransition(core.Transition.createFadeInTransition(item, length))
        else:
            track.addTransition(core.Transition.createFadeOutTransition(item, length))
