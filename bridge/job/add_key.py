"""Adds a key to a timeline file.

The file's JSON is edited directly, because a parsed timeline has absolute paths and has lost
whatever this release of OpenTimelineIO does not know.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import opentimelineio as otio

from mvoc.bridge.base import atomic
from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.base.validation import validating
from mvoc.bridge.colour.spaces import Colours
from mvoc.bridge.job.checks import check_footage, with_studio_config
from mvoc.bridge.media.lineup.align import key_frame
from mvoc.bridge.media.lineup.specs import FootageSpec, read_fields
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.footage import Sequence, Still, find_footage
from mvoc.bridge.shot.shot import READ_FLAGS, Clip, ReadOptions
from mvoc.bridge.timeline.cut import Cut
from mvoc.bridge.timeline.document import home_folder, load_timeline, to_text
from mvoc.bridge.timeline.flatten import flatten
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.bridge.timeline.read import Timeline, parse_timeline
from mvoc.bridge.timeline.write import clip_item, track_of

_BY_HAND = "In your editor, put the key on its frame, on a track named 'mvoc key'."


def frame_to_key(cut: Cut, path: Path, asked: int | None) -> int:
    """Return the frame for the key file at `path`: `asked`, or else the cut's first frame."""
    frames, plate = cut.position.cut, cut.shot.plate.footage

    def in_plate(frame: int) -> bool:
        return frame in frames or (isinstance(plate, Sequence) and plate.file(frame).is_file())

    return key_frame(path, asked, frames, "--frame", in_plate)


def key_clip(spec: FootageSpec, frame: int) -> Clip:
    footage = find_footage(path := spec.path).footage
    if not isinstance(footage, Still):
        raise InputError(f"{path}: is not a single picture. Give the painted frame's own file.")
    with validating(str(path), READ_FLAGS):
        read_options = ReadOptions(**read_fields(spec))
    return Clip(footage=footage, frames=FrameRange.starting(frame, 1), read_options=read_options)


def write_key(path: Path, parsed: Timeline, cut: Cut, key: Clip, options: TimelineOptions) -> None:
    """Add a key, replacing any on its frame. Save the file only if the result passes the checks."""
    document = json.loads(path.read_bytes()) if path.suffix.lower() == ".otio" else {}
    if not str(document.get("OTIO_SCHEMA")).startswith("Timeline."):
        raise InputError(f"{path}: only a whole timeline in an .otio file is edited. {_BY_HAND}")
    frame, rate, folder = key.frames.first, float(cut.shot.rate), absolute(home_folder(path))
    start = cut.position.start + frame - cut.position.cut.first
    item = clip_item(str(frame), key, rate, folder)
    item.metadata["mvoc"]["reading"] = key.read_options.model_dump(exclude_defaults=True)
    flat_tracks = flatten(parsed.otio, cut.shot.rate, options.roles)
    keys = (clip for flat in flat_tracks if flat.role == "key" for clip in flat.clips)
    if old := next((clip for clip in keys if clip.span.start == start), None):
        _relink(_json_of(document, old.node), item, old.node.duration())
    else:
        track, tracks = track_of(f"mvoc key {frame}", "key", {start: item}), parsed.otio.tracks
        # Put the key's track below any titles. Results go above the key, and must not hide titles.
        index = len(tracks) if cut.position.below_track is None else cut.position.below_track
        document["tracks"]["children"].insert(index, json.loads(to_text(track)))
    # A reused look would be rendered in place of the new key.
    if len(parsed.cuts) == 1 and "look" in cut.shot.settings:
        del document["metadata"]["mvoc"]["settings"]["look"]
    with atomic.atomic_path(path.resolve(), folder) as draft:
        draft.write_text(json.dumps(document, indent=2, ensure_ascii=False), encoding="utf-8")
        _check(parsed, parse_timeline(load_timeline(draft), path, options), cut, frame)
        shutil.copymode(path, draft)


def _json_of(document: Any, node: Any) -> Any:
    """Return the part of the JSON document that an OTIO item was read from."""
    parent = node.parent()
    if parent is None:
        return document["tracks"]
    return _json_of(document, parent)["children"][list(parent).index(node)]


def _relink(old: dict[str, Any], item: Any, duration: Any) -> None:
    """Point a clip at new footage. Keep its position, length, markers and non-mvoc metadata."""
    item.source_range = otio.opentime.TimeRange(duration=duration)
    new = json.loads(to_text(item))
    old.pop("media_reference", None)
    old["metadata"] = (old.get("metadata") or {}) | new["metadata"]
    for field in ("OTIO_SCHEMA", "media_references", "active_media_reference_key", "source_range"):
        old[field] = new[field]


def _check(before: Timeline, after: Timeline, cut: Cut, frame: int) -> None:
    """Refuse an edit that changes more than the keys, or leaves footage that fails its checks."""
    old, new = (
        [each.shot.replace(keys=(), settings={}) for each in x.cuts] for x in (before, after)
    )
    shot = after.cut(cut.shot.name).shot if new == old else None
    if shot is None or set(shot.key_frames) != {*cut.shot.key_frames, frame}:
        raise InputError(f"{before.path}: a new track would change how it is read. {_BY_HAND}")
    problems, chosen = Problems(), settings.resolve(with_studio_config(shot.settings))
    check_footage(shot, Colours(chosen.ocio), problems)
    problems.raise_if_any()
