"""Adds a result to a new Resolve track, rolling back on failure, and removes results."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from ... import timeline as shared
from ...host import ComposeError, Result, overlap
from . import colour, pool
from .edit import VIDEO, TimelineRef, frames_of, items_on, playhead, rate_of, require
from .items import STRETCH, Item, find, read_items, selected_ids

_MIX = ("Opacity", "CompositeMode")


def place(
    ref: TimelineRef, result: Result, name: str, layers: list[Item], plate_was_baked: bool
) -> Item:
    """Add the result and return its item. `layers` are the composed items, plate first."""
    with ref.opened() as timeline, ExitStack() as undo:
        items, media_pool = read_items(ref), ref.project.GetMediaPool()
        plate = find(items, layers[0].id, layers[0].name)
        result.check_frames(plate.name, plate.frames)
        imported: list[Any] = []
        undo.callback(pool.discard, media_pool, imported)
        rate = rate_of(plate.settings)
        media = pool.import_sequence(media_pool, result.comp, result.numbers, rate)
        imported.append(media)
        _set_clip_properties(media, name, layers[0], plate_was_baked)
        overlapping = [item for item in items if overlap(item.frames, result.frames)]
        track = _add_track(timeline, overlapping, {layer.id for layer in layers}, result)
        undo.callback(timeline.DeleteTrack, VIDEO, track)
        require(timeline.SetTrackName(VIDEO, track, name), "name the new track")
        handle = pool.put_on_track(media_pool, timeline, media, track, result.frames)
        result.check_frames(name, frames_of(handle))
        # The plate's scaling and position are already in its bake, so the result fills the frame.
        scaling = STRETCH if plate_was_baked else plate.inspector.get("Scaling", 0)
        _set_property(handle, "Scaling", scaling)
        _copy_grade(plate, handle, result)
        showing = (item for item in overlapping if item.is_result and item.is_on)
        earlier = [item for item in showing if shared.is_version_of(item.frames, result.frames)]
        _replace_earlier(handle, earlier, result, undo)
        placed = find(read_items(ref), handle.GetUniqueId(), name)
        undo.pop_all()
    return placed


def take_off(ref: TimelineRef) -> str:
    """Remove the top result at the selection or playhead, and enable the previous version."""
    with ref.opened() as timeline:
        items, chosen = read_items(ref), selected_ids(timeline)
        starts = [item.frames[0] for item in items if item.id in chosen]
        frame = starts[0] if starts else playhead(timeline, rate_of(ref.settings()))
        results = [item for item in items if item.is_result and frame in item.frames]
        if not results:
            raise ComposeError("no result lies here. Select it, or put the playhead on it.")
        *earlier, last = results
        media = last.handle.GetMediaPoolItem()
        alone = len(items_on(timeline, last.track)) == 1 and shared.is_result(last.track_name)
        if alone:
            require(timeline.DeleteTrack(VIDEO, last.track), f"delete {last.name}")
        else:
            require(timeline.DeleteClips([last.handle], False), f"delete {last.name}")
        # Keep a clip that is still used, since deleting it from the pool removes it everywhere.
        if media and str(media.GetClipProperty("Usage")) == "0":
            pool.discard(ref.project.GetMediaPool(), [media])
        if earlier and not any(item.is_on for item in earlier):
            require(earlier[-1].handle.SetClipEnabled(True), f"switch {earlier[-1].name} on")
    return f"Took off {last.name}. Its files are still on disk."


def _set_clip_properties(media: Any, name: str, plate: Item, was_baked: bool) -> None:
    media.SetClipProperty("Clip Name", name)
    # Ignore the comp's alpha, or the elements below would show through it a second time.
    pool.set_alpha(media, "None")
    space = plate.colour.baked if was_baked else plate.colour.source
    assert space
    colour.tag(media, space, plate.settings)


def _add_track(timeline: Any, overlapping: list[Item], layer_ids: set[str], result: Result) -> int:
    """Add a track above the layers and earlier versions but below any title. Return its index."""
    top = max(item.track for item in overlapping if item.id in layer_ids or item.is_result)
    over = next((item for item in overlapping if item.track > top), None)
    inserted = over and timeline.AddTrack(VIDEO, {"index": over.track})
    require(inserted or timeline.AddTrack(VIDEO), "add a track")
    if over and not items_on(timeline, over.track):
        return over.track
    if over:
        result.notices.append(f"The result covers {over.name}. Move its track down.")
    return int(timeline.GetTrackCount(VIDEO))


def _set_property(handle: Any, name: str, value: Any) -> None:
    if handle.GetProperty(name) != value:
        # Resolve returns menu choices as floats, but accepts them only as integers.
        exact = float(value) if name == "Opacity" else int(value)
        require(handle.SetProperty(name, exact), f"set the result's {name}")


def _copy_grade(plate: Item, handle: Any, result: Result) -> None:
    action = f"copy the grade of {plate.name}"
    # A generator clip has no node graph, and so no grade to copy.
    if plate.handle.GetNodeGraph(1):
        require(plate.handle.CopyGrades([handle]), action)
    if group := plate.handle.GetColorGroup():
        require(handle.AssignToColorGroup(group), action)
    if int(plate.settings.get("nodeStackLayers") or 1) > 1:
        result.notices.append(
            f"Only the current node stack layer of {plate.name} was copied. Copy the others."
        )


def _replace_earlier(handle: Any, showing: list[Item], result: Result, undo: ExitStack) -> None:
    """Disable the earlier versions. Give `handle` the top one's opacity and composite mode."""
    if showing:
        top = showing[-1]
        for name in _MIX:
            _set_property(handle, name, top.inspector[name])
        if top.exported and top.exported.has_keyed_opacity:
            result.notices.append(
                f"Scripts cannot copy the opacity keyframes of {top.name}. Use Paste Attributes."
            )
    for item in showing:
        require(item.handle.SetClipEnabled(False), f"switch {item.name} off")
        undo.callback(item.handle.SetClipEnabled, True)
