"""Builds the self-test's shot in a temporary Hiero project."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hiero import core

from ...self_test import KnownShot
from ...tcl import for_knob
from .host import HieroHost

_NAME = "mvoc self-test"
# The first file of each sequence would be on this frame if it were not trimmed off.
_START = 11


@contextmanager
def stage(shot: KnownShot) -> Iterator[HieroHost]:
    project = core.newProject(_NAME)
    try:
        sequence = build(project, shot)
        selected = [item for track in sequence.videoTracks() for item in track.items()]
        yield HieroHost(sequence, selected, shot.folder)
    finally:
        if project in core.projects():
            project.close()


def build(project: Any, shot: KnownShot) -> Any:
    sequence = core.Sequence(_NAME)
    sequence.setFormat(core.Format(*shot.size, 1.0, "mvoc_self_test"))
    sequence.setFramerate(core.TimeBase(shot.rate))
    project.clipsBin().addItem(core.BinItem(sequence))
    for name, files in (("plate", shot.plate), ("plain", shot.plain), ("moved", shot.moved)):
        item = add_item(sequence, name, files.printf, _START)
        item.trimIn(shot.used.start - shot.numbers.start)
        item.trimOut(shot.numbers.stop - shot.used.stop)
    move = item.parentTrack().createEffect("Transform", trackItem=item)
    move.node()["translate"].setValue([shot.shift, 0])
    add_item(sequence, "key", shot.key, _START + shot.key_number - shot.numbers.start)
    return sequence


def add_item(sequence: Any, name: str, path: str, frame: int) -> Any:
    """Add footage on a new track, tagged as the working space so that no config converts it."""
    project, track = sequence.project(), core.VideoTrack(name)
    clip = project.clipsBin().createClip(for_knob(path))
    clip.setFramerate(sequence.framerate())
    clip.setSourceMediaColourTransform(project.lutSettingWorkingSpace())
    sequence.addTrack(track)
    track.setBlendEnabled(True)
    item = track.addTrackItem(clip, frame)
    item.setName(name)
    return item
