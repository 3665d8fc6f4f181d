"""Brings files into the media pool, and from there onto exact frames of a track."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from ...host import Files
from .edit import frames_of, items_on, must

_BIN = "mvoc"
_PICTURE_ONLY = 1


def bring_sequence(pool: Any, files: Files, numbers: range, rate: float) -> Any:
    path = str(Path(files.printf))
    media = _bring(
        pool, {"FilePath": path, "StartIndex": numbers[0], "EndIndex": numbers[-1]}, path
    )
    # A sequence takes the project's rate, which need not be the timeline's.
    if abs(float(media.GetClipProperty("FPS") or 0) - rate) > 0.005:
        media.SetClipProperty("FPS", f"{rate:g}")
    return media


def bring_still(pool: Any, path: str) -> Any:
    return _bring(pool, str(Path(path)), path)


def set_alpha(media: Any, mode: str) -> None:
    if media.GetClipProperty("Alpha mode") != mode:
        must(media.SetClipProperty("Alpha mode", mode), f"set the alpha of {media.GetName()}")


def discard(pool: Any, media: list[Any]) -> None:
    """From the pool, not from the disk. Our bin goes with its last clip."""
    if media:
        pool.DeleteClips(media)
    ours = _our_bin(pool)
    if ours and not ours.GetClipList() and not ours.GetSubFolderList():
        pool.DeleteFolders([ours])


@contextmanager
def in_our_bin(pool: Any) -> Iterator[None]:
    """Whatever is imported or made lands in the bin that is open."""
    before = pool.GetCurrentFolder()
    ours = _our_bin(pool) or must(pool.AddSubFolder(pool.GetRootFolder(), _BIN), "add a bin")
    try:
        must(pool.SetCurrentFolder(ours), "open a bin")
        yield
    finally:
        pool.SetCurrentFolder(before)


def lay(pool: Any, timeline: Any, media: Any, track: int, frames: range, offset: int = 0) -> Any:
    """Onto an empty track. Returns what lies there in the end, which the caller must check.

    Versions differ on whether `endFrame` is the last frame or the one after, and on whether a
    sequence counts from 0 or by its file numbers. So each reading is tried until one lands.
    """
    origins = dict.fromkeys([int(float(media.GetClipProperty("Start") or 0)), 0])
    placed: list[Any] = []
    for origin, length in product(origins, [len(frames), len(frames) - 1]):
        if placed:
            must(timeline.DeleteClips(placed, False), "take a misplaced clip off again")
        source = {"startFrame": origin + offset, "endFrame": origin + offset + length}
        placed = append(pool, timeline, media, track, frames[0], source)
        if placed and (frames_of(placed[0]), placed[0].GetLeftOffset()) == (frames, offset):
            return placed[0]
    # On the right frames but slipped, it would pass the caller's check.
    must(placed and frames_of(placed[0]) != frames, f"put {media.GetName()} on the timeline")
    return placed[0]


def append(
    pool: Any, timeline: Any, media: Any, track: int, frame: int, source: dict[str, int]
) -> list[Any]:
    """Returns the track's items, since Resolve may answer with one that it has dropped."""
    where = {"trackIndex": track, "recordFrame": frame, "mediaType": _PICTURE_ONLY}
    pool.AppendToTimeline([{"mediaPoolItem": media, **source, **where}])
    return items_on(timeline, track)


def _our_bin(pool: Any) -> Any:
    bins = pool.GetRootFolder().GetSubFolderList() or []
    return next((each for each in bins if each.GetName() == _BIN), None)


def _bring(pool: Any, what: Any, path: str) -> Any:
    with in_our_bin(pool):
        return must(pool.ImportMedia([what]), f"import {path}")[0]
