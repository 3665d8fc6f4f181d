"""Builds the self-test's shot in a temporary timeline of the open Resolve project."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ...host import ComposeError
from ...self_test import KnownShot
from . import edit, pool, settings
from .edit import VIDEO, TimelineRef, frames_of, require
from .host import ResolveHost

_TRACKS = ("plate", "mvoc element plain", "mvoc element moved", "mvoc key")


@contextmanager
def stage(resolve: Any, shot: KnownShot) -> Iterator[ResolveHost]:
    project = edit.current_project(resolve)
    media_pool, imported = project.GetMediaPool(), list[Any]()
    with ExitStack() as cleanup:
        cleanup.callback(pool.discard, media_pool, imported)
        # Leave this block before composing, so that the artist's own timeline is shown again.
        with edit.on_edit_page(resolve):
            with pool.in_mvoc_bin(media_pool):
                name = f"mvoc self-test {uuid.uuid4().hex[:8]}"
                timeline = require(media_pool.CreateEmptyTimeline(name), "make a timeline")
            cleanup.callback(_clear, resolve, timeline, imported)
            require(edit.show(project, timeline), f"open {name}")
            ref = TimelineRef.shown(resolve)
            _set_up(ref, shot)
            _build(timeline, media_pool, shot, imported)
        yield ResolveHost(ref, settings.parse({settings.FOLDER.name: str(shot.folder)}))


def _set_up(ref: TimelineRef, shot: KnownShot) -> None:
    timeline = ref.timeline
    wanted = {"timelineFrameRate": f"{shot.rate:g}", "colorScienceMode": "davinciYRGB"}
    edit.customise(timeline, {**wanted, **edit.size_settings(shot.size)})
    found = ref.settings()
    accepted = (edit.frame_size(found), edit.rate_of(found)) == (shot.size, shot.rate)
    require(accepted, f"make a timeline of {shot.size[0]}x{shot.size[1]} at {shot.rate:g} fps")
    # A script cannot select clips, so the shot is found by its track names and the playhead.
    for track, name in enumerate(_TRACKS, 1):
        require(track in edit.tracks_of(timeline) or timeline.AddTrack(VIDEO), "add a track")
        require(timeline.SetTrackName(VIDEO, track, name), "name a track")


def _build(timeline: Any, media_pool: Any, shot: KnownShot, imported: list[Any]) -> None:
    start = int(timeline.GetStartFrame())
    frames, trim = range(start, start + len(shot.used)), shot.used.start - shot.numbers.start
    for track, files in enumerate([shot.plate, shot.plain, shot.moved], 1):
        imported.append(media := pool.import_sequence(media_pool, files, shot.numbers, shot.rate))
        pool.set_alpha(media, "None" if files == shot.plate else "Premultiplied")
        handle = pool.put_on_track(media_pool, timeline, media, track, frames, trim)
        if frames_of(handle) != frames:
            raise ComposeError(f"Resolve put {media.GetName()} on the wrong frames.")
    require(handle.SetProperty("Pan", float(shot.shift)), "move an element")
    imported.append(key := pool.import_still(media_pool, shot.key))
    frame = start + shot.key_number - shot.used.start
    placed = pool.append(media_pool, timeline, key, 4, frame, {"startFrame": 0, "endFrame": 1})
    require(placed and frames_of(placed[0])[0] == frame, "put the key on its frame")
    timeline.SetCurrentTimecode(timeline.GetStartTimecode())


def _clear(resolve: Any, timeline: Any, imported: list[Any]) -> None:
    """Delete the test's timeline. Add the result's clip to `imported`, which `stage` discards."""
    known = {media.GetUniqueId() for media in imported}
    items = [item for track in edit.tracks_of(timeline) for item in edit.items_on(timeline, track)]
    used = [item.GetMediaPoolItem() for item in items]
    imported.extend(media for media in used if media and media.GetUniqueId() not in known)
    edit.current_project(resolve).GetMediaPool().DeleteTimelines([timeline])
