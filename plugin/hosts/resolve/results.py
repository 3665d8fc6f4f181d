"""Puts a result on a track of its own, whole or not at all; and takes it off again."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from ... import timeline as shared
from ...host import ComposeError, Result
from . import colour, pool
from .edit import VIDEO, Edit, frames_of, items_on, must, playhead, rate_of
from .items import STRETCH, Item, find, read_items, selected_ids

_MIX = ("Opacity", "CompositeMode")


def place(edit: Edit, result: Result, name: str, layers: list[Item], plate_was_baked: bool) -> Item:
    """`layers` are as they were when the compose began, the plate first."""
    with edit.opened() as timeline, ExitStack() as undo:
        items, media_pool = read_items(edit), edit.project.GetMediaPool()
        plate = find(items, layers[0].id, layers[0].name)
        shared.check_frames(plate.name, plate.frames, result)
        imported: list[Any] = []
        undo.callback(pool.discard, media_pool, imported)
        rate = rate_of(plate.settings)
        imported.append(media := pool.bring_sequence(media_pool, result.comp, result.numbers, rate))
        _describe(media, name, layers[0], plate_was_baked)
        beside = [item for item in items if item.overlaps(result.frames)]
        track = _add_track(timeline, beside, {layer.id for layer in layers}, result)
        undo.callback(timeline.DeleteTrack, VIDEO, track)
        must(timeline.SetTrackName(VIDEO, track, name), "name the new track")
        handle = pool.lay(media_pool, timeline, media, track, result.frames)
        shared.check_frames(name, frames_of(handle), result)
        # A bake is the whole frame already.
        _set(handle, "Scaling", STRETCH if plate_was_baked else plate.inspector.get("Scaling", 0))
        _copy_grade(plate, handle, result)
        showing = (item for item in beside if item.is_result and item.is_on)
        earlier = [item for item in showing if shared.is_version_of(item.frames, result.frames)]
        _take_over(handle, earlier, result, undo)
        placed = find(read_items(edit), handle.GetUniqueId(), name)
        undo.pop_all()
    return placed


def take_off(edit: Edit) -> str:
    """In place of an undo, which scripts do not have. The files stay."""
    with edit.opened() as timeline:
        items, chosen = read_items(edit), selected_ids(timeline)
        starts = [item.frames[0] for item in items if item.id in chosen]
        frame = starts[0] if starts else playhead(timeline, rate_of(edit.settings()))
        results = [item for item in items if item.is_result and frame in item.frames]
        if not results:
            raise ComposeError("no result lies here. Select it, or put the playhead on it.")
        *earlier, last = results
        media = last.handle.GetMediaPoolItem()
        alone = len(items_on(timeline, last.track)) == 1 and shared.is_result(last.track_name)
        must(
            timeline.DeleteTrack(VIDEO, last.track)
            if alone
            else timeline.DeleteClips([last.handle], False),
            f"delete {last.name}",
        )
        # Deleting it from the pool would also take it out of any other timeline.
        if media and str(media.GetClipProperty("Usage")) == "0":
            pool.discard(edit.project.GetMediaPool(), [media])
        if earlier and not any(item.is_on for item in earlier):
            must(earlier[-1].handle.SetClipEnabled(True), f"switch {earlier[-1].name} on")
    return f"Took off {last.name}. Its files are still on disk."


def _describe(media: Any, name: str, plate: Item, was_baked: bool) -> None:
    media.SetClipProperty("Clip Name", name)
    # Through the plate's alpha, the elements below would show a second time.
    pool.set_alpha(media, "None")
    space = plate.colour.baked if was_baked else plate.colour.own
    assert space
    colour.tag(media, space, plate.settings)


def _add_track(timeline: Any, beside: list[Item], layer_ids: set[str], result: Result) -> int:
    """Above the layers and the earlier versions, but below any title that lies over them."""
    top = max(item.track for item in beside if item.id in layer_ids or item.is_result)
    over = next((item for item in beside if item.track > top), None)
    inserted = over and timeline.AddTrack(VIDEO, {"index": over.track})
    must(inserted or timeline.AddTrack(VIDEO), "add a track")
    if over and not items_on(timeline, over.track):
        return over.track
    if over:
        result.notices.append(f"The result covers {over.name}. Move its track down.")
    return int(timeline.GetTrackCount(VIDEO))


def _set(handle: Any, name: str, value: Any) -> None:
    if handle.GetProperty(name) != value:
        # Resolve gives its menus' choices as floats, and takes them as integers.
        exact = float(value) if name == "Opacity" else int(value)
        must(handle.SetProperty(name, exact), f"set the result's {name}")


def _copy_grade(plate: Item, handle: Any, result: Result) -> None:
    action = f"copy the grade of {plate.name}"
    # A generator has no grade.
    if plate.handle.GetNodeGraph(1):
        must(plate.handle.CopyGrades([handle]), action)
    if group := plate.handle.GetColorGroup():
        must(handle.AssignToColorGroup(group), action)
    if int(plate.settings.get("nodeStackLayers") or 1) > 1:
        result.notices.append(
            f"Only the current node stack layer of {plate.name} was copied. Copy the others."
        )


def _take_over(handle: Any, showing: list[Item], result: Result, undo: ExitStack) -> None:
    """Earlier versions stay, switched off, and the one on top hands its mix on."""
    if showing:
        top = showing[-1]
        for name in _MIX:
            _set(handle, name, top.inspector[name])
        if top.exported and top.exported.has_keyed_opacity:
            result.notices.append(
                f"Scripts cannot copy the opacity keys of {top.name}. Use Paste Attributes."
            )
    for item in showing:
        must(item.handle.SetClipEnabled(False), f"switch {item.name} off")
        undo.callback(item.handle.SetClipEnabled, True)
