"""Builds the self-test's shot in a timeline of its own, in the open project."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ...host import ComposeError
from ...self_test import KnownShot
from . import pool, settings
from .edit import (
    VIDEO,
    Edit,
    current_project,
    customise,
    frame_size,
    frames_of,
    items_on,
    must,
    on_edit_page,
    rate_of,
    show,
    size_settings,
    tracks_of,
)
from .host import ResolveHost

_TRACKS = ("plate", "mvoc element plain", "mvoc element moved", "mvoc key")


@contextmanager
def stage(resolve: Any, shot: KnownShot) -> Iterator[ResolveHost]:
    project = current_project(resolve)
    media_pool, imported = project.GetMediaPool(), list[Any]()
    with ExitStack() as clearing:
        clearing.callback(pool.discard, media_pool, imported)
        # The artist gets their own timeline back while the shot is composed.
        with on_edit_page(resolve):
            with pool.in_our_bin(media_pool):
                name = f"mvoc self-test {uuid.uuid4().hex[:8]}"
                timeline = must(media_pool.CreateEmptyTimeline(name), "make a timeline")
            clearing.callback(_clear, resolve, timeline, imported)
            must(show(project, timeline), f"open {name}")
            edit = Edit.shown(resolve)
            _set_up(edit, shot)
            _build(timeline, media_pool, shot, imported)
        yield ResolveHost(edit, settings.understood({settings.FOLDER.name: str(shot.folder)}))


def _set_up(edit: Edit, shot: KnownShot) -> None:
    timeline = edit.timeline
    wanted = {"timelineFrameRate": f"{shot.rate:g}", "colorScienceMode": "davinciYRGB"}
    customise(timeline, {**wanted, **size_settings(shot.size)})
    found = edit.settings()
    taken = (frame_size(found), rate_of(found)) == (shot.size, shot.rate)
    must(taken, f"make a timeline of {shot.size[0]}x{shot.size[1]} at {shot.rate:g} fps")
    # A script cannot select clips, so the shot goes by its tracks' names and the playhead.
    for track, name in enumerate(_TRACKS, 1):
        must(track in tracks_of(timeline) or timeline.AddTrack(VIDEO), "add a track")
        must(timeline.SetTrackName(VIDEO, track, name), "name a track")


def _build(timeline: Any, media_pool: Any, shot: KnownShot, imported: list[Any]) -> None:
    start = int(timeline.GetStartFrame())
    frames, trim = range(start, start + len(shot.used)), shot.used.start - shot.numbers.start
    for track, files in enumerate([shot.plate, shot.plain, shot.moved], 1):
        imported.append(media := pool.bring_sequence(media_pool, files, shot.numbers, shot.rate))
        pool.set_alpha(media, "None" if files == shot.plate else "Premultiplied")
        handle = pool.lay(media_pool, timeline, media, track, frames, trim)
        if frames_of(handle) != frames:
            raise ComposeError(f"Resolve put {media.GetName()} on other frames than it was asked.")
    must(handle.SetProperty("Pan", float(shot.shift)), "move an element")
    imported.append(key := pool.bring_still(media_pool, shot.key))
    frame = start + shot.key_number - shot.used.start
    placed = pool.append(media_pool, timeline, key, 4, frame, {"startFrame": 0, "endFrame": 1})
    must(placed and frames_of(placed[0])[0] == frame, "put the key on its frame")
    timeline.SetCurrentTimecode(timeline.GetStartTimecode())


def _clear(resolve: Any, timeline: Any, imported: list[Any]) -> None:
    """The result is known only by lying in the timeline, so it is noted before that goes."""
    ours = {media.GetUniqueId() for media in imported}
    used = [
        handle.GetMediaPoolItem()
        for track in tracks_of(timeline)
        for handle in items_on(timeline, track)
    ]
    imported.extend(media for media in used if media and media.GetUniqueId() not in ours)
    current_project(resolve).GetMediaPool().DeleteTimelines([timeline])
