"""Imports files into Resolve's media pool, and puts them on exact frames of a track."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from ...host import FileSequence
from .edit import frames_of, items_on, require

_BIN = "mvoc"
_PICTURE_ONLY = 1


def import_sequence(pool: Any, files: FileSequence, numbers: range, rate: float) -> Any:
    path = str(Path(files.printf))
    clip_info = {"FilePath": path, "StartIndex": numbers[0], "EndIndex": numbers[-1]}
    media = _import(pool, clip_info, path)
    # An imported sequence gets the project's frame rate, which may not be the timeline's.
    if abs(float(media.GetClipProperty("FPS") or 0) - rate) > 0.005:
        media.SetClipProperty("FPS", f"{rate:g}")
    return media


def import_still(pool: Any, path: str) -> Any:
    return _import(pool, str(Path(path)), path)


def set_alpha(media: Any, mode: str) -> None:
    if media.GetClipProperty("Alpha mode") != mode:
        require(media.SetClipProperty("Alpha mode", mode), f"set the alpha of {media.GetName()}")


def discard(pool: Any, media: list[Any]) -> None:
    """Remove clips from the pool but not from disk, and remove the mvoc bin if it is then empty."""
    if media:
        pool.DeleteClips(media)
    mvoc_bin = _find_bin(pool)
    if mvoc_bin and not mvoc_bin.GetClipList() and not mvoc_bin.GetSubFolderList():
        pool.DeleteFolders([mvoc_bin])


@contextmanager
def in_mvoc_bin(pool: Any) -> Iterator[None]:
    """Open the mvoc bin for the block, as Resolve puts anything new in the open bin."""
    before = pool.GetCurrentFolder()
    mvoc_bin = _find_bin(pool) or pool.AddSubFolder(pool.GetRootFolder(), _BIN)
    require(mvoc_bin, "add a bin")
    try:
        require(pool.SetCurrentFolder(mvoc_bin), "open a bin")
        yield
    finally:
        pool.SetCurrentFolder(before)


def put_on_track(
    pool: Any, timeline: Any, media: Any, track: int, frames: range, offset: int = 0
) -> Any:
    """Put a clip on an empty track and return its item. The caller must check the item's frames.

    Resolve versions differ on whether `endFrame` is inclusive, and on whether a sequence counts
    from 0 or by file number. Try each combination until the clip is on the right frames.
    """
    origins = dict.fromkeys([int(float(media.GetClipProperty("Start") or 0)), 0])
    placed: list[Any] = []
    for origin, length in product(origins, [len(frames), len(frames) - 1]):
        if placed:
            require(timeline.DeleteClips(placed, False), "take a misplaced clip off again")
        source = {"startFrame": origin + offset, "endFrame": origin + offset + length}
        placed = append(pool, timeline, media, track, frames[0], source)
        if placed and (frames_of(placed[0]), placed[0].GetLeftOffset()) == (frames, offset):
            return placed[0]
    # No attempt was exact. The caller checks only the frames, so raise here for a wrong offset.
    require(placed and frames_of(placed[0]) != frames, f"put {media.GetName()} on the timeline")
    return placed[0]


def append(
    pool: Any, timeline: Any, media: Any, track: int, frame: int, source: dict[str, int]
) -> list[Any]:
    """Append a clip and return the track's items, as Resolve may report a failed clip as added."""
    where = {"trackIndex": track, "recordFrame": frame, "mediaType": _PICTURE_ONLY}
    pool.AppendToTimeline([{"mediaPoolItem": media, **source, **where}])
    return items_on(timeline, track)


def _find_bin(pool: Any) -> Any:
    bins = pool.GetRootFolder().GetSubFolderList() or []
    return next((each for each in bins if each.GetName() == _BIN), None)


def _import(pool: Any, source: Any, path: str) -> Any:
    with in_mvoc_bin(pool):
        return require(pool.ImportMedia([source]), f"import {path}")[0]
