"""A Resolve timeline as a host: its selection, and what in it cannot be honoured."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from ... import timeline
from ...host import ComposeError, Layer, Result, Selection
from . import results, settings
from .baking import ItemBaker, grade_layers
from .colour import is_managed
from .edit import Edit, frame_size, playhead, rate_of
from .items import Item, read_items, selected_ids

_CUTS_OUT = re.compile(r"magic mask|keyer|matte", re.IGNORECASE)


def home() -> str:
    """Scripts run in the artist's own Python, whose path says nothing of where Resolve is."""
    folders = {
        "win32": Path(os.environ.get("PROGRAMFILES", ""), "Blackmagic Design"),
        "darwin": Path("/Applications/DaVinci Resolve"),
    }
    return str(folders.get(sys.platform, "/opt/resolve"))


class ResolveHost:
    def __init__(self, edit: Edit, choices: settings.Choices) -> None:
        self._edit, self._choices = edit, choices
        self.home = home()

    def selection(self) -> Selection:
        edit = self._edit
        with edit.opened() as shown:
            chosen, project = selected_ids(shown), edit.settings()
            clips = [
                _clip(edit, item, item.id in chosen) for item in read_items(edit) if item.is_on
            ]
            now = playhead(shown, rate_of(project))
            stack = timeline.choose_layers(clips, now, frame_size(project))
            for layer in stack.layers:
                if reason := _objection(_item(layer), layer.role):
                    raise ComposeError(f"{layer.role} {layer.name} {reason}")
        return Selection(
            name=stack.plate.name,
            folder=self._choices.folder,
            rate=rate_of(project),
            layers=stack.layers if is_managed(project) else _alike_in_colour(stack.layers),
            settings=self._choices.values,
            size=stack.size,
        )

    def place(self, result: Result, selection: Selection) -> ItemBaker:
        layers = [_item(layer) for layer in selection.layers]
        name, was_baked = timeline.result_name(selection.name, result), not selection.plate.footage
        try:
            placed = results.place(self._edit, result, name, layers, was_baked)
        except ComposeError as error:
            where = "" if result.folder in str(error) else f" The result is in {result.folder}."
            raise ComposeError(f"{error}{where}") from None
        return ItemBaker(self._edit, placed)


def _clip(edit: Edit, item: Item, selected: bool) -> timeline.Clip:
    clip = timeline.Clip(
        name=_plain_name(item.name),
        track=item.track,
        track_name=item.track_name,
        frames=item.frames,
        selected=selected,
        baker=ItemBaker(edit, item),
        is_still=bool(item.exported and item.exported.is_still),
        size=item.size,
    )
    if clip.named_role in ("matte", "holdout"):
        item = replace(item, is_matte=True)
    footage = item.footage()
    shown = item.shown() if footage else None
    return replace(clip, baker=ItemBaker(edit, item), footage=footage, shown=shown)


def _plain_name(name: str) -> str:
    """A clip is named like `robot.[1001-1100].exr` or `robot.mov` until it is renamed."""
    return re.sub(r"([._ ]?\[\d+-\d+\])?\.[A-Za-z]\w{1,3}$", "", name) or name


def _item(layer: Layer) -> Item:
    assert isinstance(layer.baker, ItemBaker)
    return layer.baker.item


def _objection(item: Item, role: str) -> str | None:
    exported = item.exported
    if item.name.startswith("Adjustment Clip"):
        return "has no picture of its own. Leave it out."
    if exported and exported.dissolves:
        return "has a transition across its edge. Take that off, and put it on the result instead."
    if role in ("plate", "element") and item.inspector.get("CompositeMode"):
        return "has a composite mode other than Normal. Set it to Normal, or leave it out."
    if role == "element" and (tool := next(filter(_CUTS_OUT.search, _grade_tools(item)), None)):
        return (
            f"has {tool} in its grade, and layers go ungraded. Make it a compound clip, "
            "or give it a matte on a track named 'mvoc matte' and take the tool off."
        )
    if not (item.is_matte or item.colour.baked.name):
        return (
            f"is in the timeline's colour space, {item.settings.get('colorSpaceTimeline')}, which "
            "mvoc does not know. Switch colour management on, and set its input colour space."
        )
    return None


def _grade_tools(item: Item) -> list[Any]:
    return [
        tool
        for graph in grade_layers(item.handle, item)
        for node in range(1, (graph.GetNumNodes() or 0) + 1)
        for tool in graph.GetToolsInNode(node) or []
    ]


def _alike_in_colour(layers: list[Layer]) -> list[Layer]:
    """Unmanaged, a bake has lost its files' tags. Beside one, no other file's tags may count."""
    if all(layer.footage for layer in layers):
        return layers
    return [
        replace(layer, footage=replace(layer.footage, colour_space=layer.baker.colour_space))
        if layer.footage
        else layer
        for layer in layers
    ]
