"""A Resolve timeline as a host. It reads the selection, and refuses what mvoc cannot reproduce."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from ... import timeline
from ...host import ComposeError, HostLayer, Result, Selection
from ..blackmagic.script import program_folder
from . import results, settings
from .baking import ResolveBaker, grade_layers
from .colour import is_managed
from .edit import TimelineRef, frame_size, playhead, rate_of
from .items import Item, read_items, selected_ids

_CUTS_OUT = re.compile(r"magic mask|keyer|matte", re.IGNORECASE)


class ResolveHost:
    def __init__(self, ref: TimelineRef, marker: settings.MarkerSettings) -> None:
        self._ref, self._marker = ref, marker
        self.program_folder = program_folder()

    def selection(self) -> Selection:
        ref = self._ref
        with ref.opened() as shown:
            chosen, values = selected_ids(shown), ref.settings()
            enabled = [item for item in read_items(ref) if item.is_on]
            clips = [_clip(ref, item, item.id in chosen) for item in enabled]
            size, rate, folder = frame_size(values), rate_of(values), self._marker.folder
            selection = timeline.select(clips, playhead(shown, rate), size, rate, folder)
            for layer in selection.layers:
                if reason := _refusal(_item(layer), layer.role):
                    raise ComposeError(f"{layer.role} {layer.name} {reason}")
        layers = selection.layers if is_managed(values) else _match_bakes(selection.layers)
        return replace(selection, layers=layers, settings=self._marker.values)

    def place(self, result: Result, selection: Selection) -> ResolveBaker:
        layers = [_item(layer) for layer in selection.layers]
        name = timeline.result_name(selection.name, result.version)
        try:
            added = results.place(self._ref, result, name, layers, not selection.plate.footage)
        except ComposeError as error:
            where = "" if result.folder in str(error) else f" The result is in {result.folder}."
            raise ComposeError(f"{error}{where}") from None
        return ResolveBaker(self._ref, added)


def _clip(ref: TimelineRef, item: Item, selected: bool) -> timeline.HostClip:
    clip = timeline.HostClip(
        name=_plain_name(item.name),
        track=item.track,
        track_name=item.track_name,
        frames=item.frames,
        selected=selected,
        baker=ResolveBaker(ref, item),
        is_still=bool(item.exported and item.exported.is_still),
        size=item.size,
    )
    if clip.named_role in ("matte", "holdout", "depth"):
        item = replace(item, is_matte=True)
    footage = item.footage()
    shown = item.shown() if footage else None
    return replace(clip, baker=ResolveBaker(ref, item), footage=footage, shown=shown)


def _plain_name(name: str) -> str:
    """Strip the range and extension from a default clip name, such as `robot.[1001-1100].exr`."""
    return re.sub(r"([._ ]?\[\d+-\d+\])?\.[A-Za-z]\w{1,3}$", "", name) or name


def _item(layer: HostLayer) -> Item:
    assert isinstance(layer.baker, ResolveBaker)
    return layer.baker.item


def _refusal(item: Item, role: str) -> str | None:
    exported = item.exported
    if item.name.startswith("Adjustment Clip"):
        return "has no picture of its own. Leave it out."
    if exported and exported.has_dissolve:
        return "has a transition across its edge. Take that off, and put it on the result instead."
    if role in ("plate", "element") and item.inspector.get("CompositeMode"):
        return "has a composite mode other than Normal. Set it to Normal, or leave it out."
    if role == "element" and (tool := next(filter(_CUTS_OUT.search, _grade_tools(item)), None)):
        return (
            f"has {tool} in its grade, but mvoc ignores grades. Make it a compound clip, "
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


def _match_bakes(layers: list[HostLayer]) -> list[HostLayer]:
    """If any layer is baked, give each unbaked layer the colour space that a bake would have."""
    if all(layer.footage for layer in layers):
        return layers
    # An unmanaged bake loses its files' colour tags, so the other layers must ignore theirs too.
    footage = [x.footage and replace(x.footage, colour_space=x.baker.colour_space) for x in layers]
    return [replace(layer, footage=each) for layer, each in zip(layers, footage)]
