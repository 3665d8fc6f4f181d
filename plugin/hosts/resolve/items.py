"""Reads the items of a Resolve timeline, and decides which of them need baking."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ... import installation
from ...host import ComposeError, HostFootage, Size, fingerprint
from ...timeline import is_result
from . import edit
from .colour import Colour, as_coverage, colour_of
from .edit import VIDEO, SettingValues, TimelineRef, frame_size, rate_of
from .export import ExportedClip, export

# These are the values of an item's `Scaling` property. With 0, the timeline's setting applies.
UNSCALED, FIT, FILL, STRETCH = 1, 2, 3, 4
_SCALINGS = {"centerCrop": UNSCALED, "scaleToFit": FIT, "scaleToCrop": FILL, "stretch": STRETCH}
_ALPHAS: dict[str, Any] = {"None": "none", "Straight": "straight", "Premultiplied": "premultiplied"}
# A clip is baked unless its attributes have these values. The values are in English, so a clip is
# also baked if Resolve reports them in another language.
_NEUTRAL = {
    "Data Level": "Auto",
    "Enable Deinterlacing": "0",
    "H-FLIP": "Off",
    "V-FLIP": "Off",
    "Input LUT": "",
    "Input Sizing Preset": "None",
    "PAR": "Square",
}
_PICTURE_ATTRIBUTES = (*_NEUTRAL, "Alpha mode", "FPS", "Super Scale")
_PICTURE_SETTINGS = ("colorScience", "colorSpaceInput", "colorAcesIDT", "image", "timelineInputRes")


@dataclass(frozen=True)
class Item:
    """A snapshot of a timeline item. `handle` is Resolve's object for the item."""

    handle: Any
    id: str
    name: str
    track: int
    track_name: str
    frames: range
    # An item is on if both the item and its track are enabled.
    is_on: bool
    exported: ExportedClip | None
    settings: SettingValues
    is_matte: bool = False

    @property
    def is_result(self) -> bool:
        return is_result(self.name, self.track_name)

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """Return the properties of the item's media pool clip. A title has none."""
        media = self.handle.GetMediaPoolItem()
        return dict((media and media.GetClipProperty()) or {})

    @cached_property
    def inspector(self) -> dict[str, Any]:
        return dict(self.handle.GetProperty() or {})

    @cached_property
    def files(self) -> list[str]:
        found = self.exported.files() if self.exported else []
        return found or list(filter(None, [self.attributes.get("File Path")]))

    @cached_property
    def colour(self) -> Colour:
        if self.is_matte:
            return as_coverage(self.settings)
        return colour_of(self.attributes, self.files, self.settings)

    @property
    def size(self) -> Size | None:
        match = re.fullmatch(r"(\d+)x(\d+)", str(self.attributes.get("Resolution")))
        return (int(match[1]), int(match[2])) if match else None

    @property
    def scaling(self) -> int | None:
        shared = _SCALINGS.get(self.settings.get("timelineInputResMismatchBehavior", ""))
        return int(self.inspector.get("Scaling") or 0) or shared

    def shown(self) -> Size | None:
        """Return the drawn size, or None if it is unknown, distorted or in non-square pixels."""
        size, frame = self.size, frame_size(self.settings)
        square = self.settings.get("timelinePixelAspectRatio", "square") == "square"
        if not size or not all(size) or not square:
            return None
        low, high = sorted([frame[0] / size[0], frame[1] / size[1]])
        scales = {UNSCALED: 1, FIT: low, FILL: high, STRETCH: low if low == high else None}
        scale = scales.get(self.scaling or 0)
        return (round(size[0] * scale), round(size[1] * scale)) if scale else None

    def footage(self) -> HostFootage | None:
        exported, alpha = self.exported, _ALPHAS.get(self.attributes.get("Alpha mode", ""))
        if not (exported and exported.is_untouched and alpha and self._is_unaltered()):
            return None
        offset = 0 if exported.is_still else self._offset(exported)
        found = None if offset is None else exported.footage(offset)
        space = self.colour.source
        return HostFootage(*found, space.name, alpha) if found and space else None

    def cache_key(self) -> str | None:
        """Return the bake's cache key, or None if a change could go unseen, as in a Fusion comp."""
        if not (self.exported and self.exported.is_fully_described and self._is_plain_media()):
            return None
        settings = sorted(s for s in self.settings.items() if s[0].startswith(_PICTURE_SETTINGS))
        attributes = [self.attributes.get(name) for name in _PICTURE_ATTRIBUTES]
        tags = [self.attributes.get(name) for name in ("Input Color Space", "Input Gamma", "IDT")]
        source = self.handle.GetSourceStartFrame(), self.handle.GetSourceEndFrame()
        layout = self.frames, source, frame_size(self.settings), rate_of(self.settings)
        files = [fingerprint(path) for path in self.files]
        inspector = sorted(self.inspector.items())
        exported = self.exported.cache_key()
        return repr((exported, inspector, attributes, tags, settings, layout, files))

    def _is_plain_media(self) -> bool:
        readable = bool(self.files) and installation.is_readable(self.files[0])
        return readable and not self.handle.GetFusionCompCount()

    def _is_unaltered(self) -> bool:
        neutral = all(self.attributes.get(name, value) == value for name, value in _NEUTRAL.items())
        return neutral and self._is_plain_media()

    def _offset(self, exported: ExportedClip) -> int | None:
        """Return the source offset. Return None for a subclip, or if `GetLeftOffset` disagrees."""
        # `GetSourceStartFrame` is not consulted, as it can be off by one frame.
        offset = exported.offset(rate_of(self.settings))
        is_subclip = len(self.files) == 1 and str(self.attributes.get("Start") or 0) != "0"
        return offset if offset == self.handle.GetLeftOffset() and not is_subclip else None


def read_items(ref: TimelineRef) -> list[Item]:
    """Return the video items, lowest track first. Call this inside `TimelineRef.opened`."""
    timeline, settings = ref.timeline, ref.settings()
    exports = export(ref.resolve, timeline, rate_of(settings))
    items = []
    for track in edit.tracks_of(timeline):
        track_name = timeline.GetTrackName(VIDEO, track)
        track_is_on = timeline.GetIsTrackEnabled(VIDEO, track)
        for handle in edit.items_on(timeline, track):
            frames = edit.frames_of(handle)
            matches = exports.get((track_name, frames))
            exported = matches.pop(0) if matches else None
            # Skip transitions, which Resolve lists as items with no media and no properties.
            if exported or handle.GetMediaPoolItem() or handle.GetProperty():
                is_on = bool(track_is_on and handle.GetClipEnabled())
                naming = handle.GetUniqueId(), handle.GetName(), track, track_name
                items.append(Item(handle, *naming, frames, is_on, exported, settings))
    return items


def find(items: list[Item], item_id: str, name: str) -> Item:
    for item in items:
        if item.id == item_id:
            return item
    raise ComposeError(f"{name} was deleted or replaced. Compose again.")


def selected_ids(timeline: Any) -> set[str]:
    """Return the selected items' IDs. Before Resolve 21.0.4, scripts cannot see any selection."""
    chosen = timeline.GetSelectedClips() if "GetSelectedClips" in dir(timeline) else None
    return {handle.GetUniqueId() for handle in chosen or []}
