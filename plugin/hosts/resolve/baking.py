"""Renders one item alone, in a copy of the timeline, so that the artist's own stays untouched."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...host import ComposeError, Shares, Size
from . import deliver
from .edit import VIDEO, Edit, customise, frame_size, frames_of, items_on, must, show, size_settings
from .items import UNSCALED, Item, find, read_items

_LOCAL_VERSION = 0
# These decide which of the others can be set, so they go first.
_LEADING = ("colorScienceMode", "isAutoColorManage", "rcmPresetMode", "separateColorSpaceAndGamma")
_INHERITED = ("colorSpace", "colorAces", "image", "timeline", "inputDRT", "outputDRT", "useCA")


@dataclass(frozen=True)
class ItemBaker:
    edit: Edit
    # As it was when the compose began.
    item: Item

    @property
    def colour_space(self) -> str | None:
        return self.item.colour.baked.name

    def recipe(self) -> str | None:
        with self.edit.opened():
            return self._now().recipe()

    def render(self, frames: range, folder: Path, size: Size | None) -> Shares:
        project = self.edit.project
        with self.edit.opened() as timeline:
            item = self._now()
            if (item.frames, item.colour) != (self.item.frames, self.item.colour):
                raise ComposeError(f"{item.name} was changed during the compose. Compose again.")
            size = size or frame_size(item.settings)
            with deliver.settings_kept(project), _copy_of(timeline, self.edit) as copy:
                _set_up(copy, item, size)
                _ungrade(_alone(copy, item), copy, item)
                yield from deliver.render(project, item.name, frames, folder, size)

    def _now(self) -> Item:
        found = find(read_items(self.edit), self.item.id, self.item.name)
        return replace(found, is_matte=self.item.is_matte)


def grade_layers(handle: Any, item: Item) -> list[Any]:
    count = int(item.settings.get("nodeStackLayers") or 1)
    return [graph for graph in map(handle.GetNodeGraph, range(1, count + 1)) if graph]


@contextmanager
def _copy_of(timeline: Any, edit: Edit) -> Iterator[Any]:
    project = edit.project
    name = f"mvoc bake {uuid.uuid4().hex[:8]}"
    copy = must(timeline.DuplicateTimeline(name), f"copy {timeline.GetName()}")
    try:
        must(show(project, copy), f"open {name}")
        # Asking about render settings has turned to the Deliver page, where switches do nothing.
        must(edit.resolve.OpenPage("edit"), "open the Edit page")
        yield copy
    finally:
        show(project, timeline)
        project.GetMediaPool().DeleteTimelines([copy])


def _set_up(copy: Any, item: Item, size: Size) -> None:
    before, needed = item.settings, item.colour.bake_settings
    # An unscaled clip would shrink in a larger frame, so there Resolve enlarges the finished one.
    resized = size != frame_size(before) and item.scaling != UNSCALED
    if not (needed or resized):
        return
    # A timeline that takes settings of its own starts from the factory's, not the project's.
    kept = {name: before[name] for name in _LEADING if name in before}
    kept.update({name: value for name, value in before.items() if name.startswith(_INHERITED)})
    larger = {**size_settings(size), "timelineOutputResMatchTimelineRes": "1"} if resized else {}
    customise(copy, {**kept, **larger, **needed})
    for name, value in {"colorScienceMode": before["colorScienceMode"], **needed}.items():
        if name in before and copy.GetSetting(name) != value:
            raise ComposeError(
                f"{item.name} cannot be baked in a known colour space, as Resolve would not set "
                f"{name} to {value}. Give the clip another input colour space."
            )


def _alone(copy: Any, item: Item) -> Any:
    """Returns the item's twin in the copy."""
    for kind in (VIDEO, "subtitle"):
        for track in range(1, copy.GetTrackCount(kind) + 1):
            wanted = (kind, track) == (VIDEO, item.track)
            copy.SetTrackLock(kind, track, False)
            copy.SetTrackEnable(kind, track, wanted)
            must(bool(copy.GetIsTrackEnabled(kind, track)) == wanted, f"show {item.name} alone")
    twins = [
        each
        for each in items_on(copy, item.track)
        if frames_of(each) == item.frames and each.GetName() == item.name
    ]
    twin = must(twins, f"copy {item.name}")[0]
    if item.inspector.get("CompositeMode"):
        must(twin.SetProperty("CompositeMode", 0), f"show {item.name} alone")
    return twin


def _ungrade(twin: Any, copy: Any, item: Item) -> None:
    action = f"take the grade off a copy of {item.name}"
    graphs = [copy.GetNodeGraph()]
    if grade_layers(twin, item):
        # A remote version belongs to every use of the clip: resetting it would wipe the artist's.
        version = f"mvoc {uuid.uuid4().hex[:8]}"
        must(twin.AddVersion(version, _LOCAL_VERSION), action)
        twin.LoadVersionByName(version, _LOCAL_VERSION)
        must((twin.GetCurrentVersion() or {}).get("versionName") == version, action)
        graphs += grade_layers(twin, item)
    for graph in graphs:
        if graph and graph.GetNumNodes():
            must("ResetAllGrades" in dir(graph) and graph.ResetAllGrades(), action)
    if twin.GetColorGroup():
        must(twin.RemoveFromColorGroup(), action)
