"""Bakes one Resolve timeline item in a copy of the timeline, leaving the original untouched."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...host import BakeSteps, ComposeError, Size
from . import deliver, edit
from .edit import VIDEO, TimelineRef, require
from .items import UNSCALED, Item, find, read_items

_LOCAL_VERSION = 0
# These settings decide which other settings can be changed, so they are set first.
_FIRST = ("colorScienceMode", "isAutoColorManage", "rcmPresetMode", "separateColorSpaceAndGamma")
# Settings with these prefixes are copied from the artist's timeline to the bake's timeline.
_INHERITED = ("colorSpace", "colorAces", "image", "timeline", "inputDRT", "outputDRT", "useCA")


@dataclass(frozen=True)
class ResolveBaker:
    ref: TimelineRef
    # This is the item as it was when the compose began.
    item: Item

    @property
    def colour_space(self) -> str | None:
        return self.item.colour.baked.name

    def cache_key(self) -> str | None:
        with self.ref.opened():
            return self._reread().cache_key()

    def render(self, frames: range, folder: Path, size: Size | None) -> BakeSteps:
        project = self.ref.project
        with self.ref.opened() as timeline:
            item = self._reread()
            if (item.frames, item.colour) != (self.item.frames, self.item.colour):
                raise ComposeError(f"{item.name} was changed during the compose. Compose again.")
            size = size or edit.frame_size(item.settings)
            with deliver.restoring_settings(project), _copy_of(timeline, self.ref) as copy:
                _set_up(copy, item, size)
                _ungrade(_solo(copy, item), copy, item)
                yield from deliver.render(project, item.name, frames, folder, size)

    def _reread(self) -> Item:
        found = find(read_items(self.ref), self.item.id, self.item.name)
        return replace(found, is_matte=self.item.is_matte)


def grade_layers(handle: Any, item: Item) -> list[Any]:
    count = int(item.settings.get("nodeStackLayers") or 1)
    return [graph for graph in map(handle.GetNodeGraph, range(1, count + 1)) if graph]


@contextmanager
def _copy_of(timeline: Any, ref: TimelineRef) -> Iterator[Any]:
    project = ref.project
    name = f"mvoc bake {uuid.uuid4().hex[:8]}"
    copy = require(timeline.DuplicateTimeline(name), f"copy {timeline.GetName()}")
    try:
        require(edit.show(project, copy), f"open {name}")
        # Saving the render settings opened the Deliver page, where tracks cannot be disabled.
        require(ref.resolve.OpenPage("edit"), "open the Edit page")
        yield copy
    finally:
        edit.show(project, timeline)
        project.GetMediaPool().DeleteTimelines([copy])


def _set_up(copy: Any, item: Item, size: Size) -> None:
    """Give the timeline's copy the resolution and colour settings that the bake needs."""
    before, needed = item.settings, item.colour.bake_settings
    # Do not resize the timeline if the clip is unscaled, as the clip would then cover a different
    # part of the picture. For such a clip, only the render's output is resized.
    resized = size != edit.frame_size(before) and item.scaling != UNSCALED
    if not (needed or resized):
        return
    # Custom timeline settings start from the factory defaults, so copy the current values over.
    kept = {name: before[name] for name in _FIRST if name in before}
    kept.update({name: value for name, value in before.items() if name.startswith(_INHERITED)})
    resolution = {**edit.size_settings(size), "timelineOutputResMatchTimelineRes": "1"}
    edit.customise(copy, {**kept, **(resolution if resized else {}), **needed})
    for name, value in {"colorScienceMode": before["colorScienceMode"], **needed}.items():
        if name in before and copy.GetSetting(name) != value:
            raise ComposeError(
                f"{item.name} cannot be baked in a known colour space, as Resolve would not set "
                f"{name} to {value}. Give the clip another input colour space."
            )


def _solo(copy: Any, item: Item) -> Any:
    """Disable every track of the copy except the item's, and return the item's copy."""
    for kind in (VIDEO, "subtitle"):
        for track in range(1, copy.GetTrackCount(kind) + 1):
            wanted = (kind, track) == (VIDEO, item.track)
            copy.SetTrackLock(kind, track, False)
            copy.SetTrackEnable(kind, track, wanted)
            require(bool(copy.GetIsTrackEnabled(kind, track)) == wanted, f"show {item.name} alone")
    aligned = [x for x in edit.items_on(copy, item.track) if edit.frames_of(x) == item.frames]
    matches = [each for each in aligned if each.GetName() == item.name]
    duplicate = require(matches, f"copy {item.name}")[0]
    if item.inspector.get("CompositeMode"):
        require(duplicate.SetProperty("CompositeMode", 0), f"show {item.name} alone")
    return duplicate


def _ungrade(duplicate: Any, copy: Any, item: Item) -> None:
    """Remove the grade and colour group from the duplicate clip, and the timeline copy's grade."""
    action = f"take the grade off a copy of {item.name}"
    graphs = [copy.GetNodeGraph()]
    if grade_layers(duplicate, item):
        # Reset a new local grade version, as the current one may be shared with the artist's clip.
        version = f"mvoc {uuid.uuid4().hex[:8]}"
        require(duplicate.AddVersion(version, _LOCAL_VERSION), action)
        duplicate.LoadVersionByName(version, _LOCAL_VERSION)
        require((duplicate.GetCurrentVersion() or {}).get("versionName") == version, action)
        graphs += grade_layers(duplicate, item)
    for graph in graphs:
        if graph and graph.GetNumNodes():
            require("ResetAllGrades" in dir(graph) and graph.ResetAllGrades(), action)
    if duplicate.GetColorGroup():
        require(duplicate.RemoveFromColorGroup(), action)
