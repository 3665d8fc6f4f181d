"""Reads a timeline's items: where they lie, and whether their files show what Resolve does."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ... import installation
from ...host import ComposeError, Footage, Size, file_stamp
from ...timeline import is_result
from .colour import Colour, as_coverage, colour_of
from .edit import VIDEO, Edit, Settings, frame_size, frames_of, items_on, rate_of, tracks_of
from .export import Exported, export

# The values of an item's `Scaling`. At 0 it is the timeline's.
UNSCALED, FIT, FILL, STRETCH = 1, 2, 3, 4
_SCALINGS = {"centerCrop": UNSCALED, "scaleToFit": FIT, "scaleToCrop": FILL, "stretch": STRETCH}
_ALPHAS: dict[str, Any] = {"None": "none", "Straight": "straight", "Premultiplied": "premultiplied"}
# Clip attributes that leave the picture alone. A translated value fails safe: it is baked.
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
    """As it was when it was read. `handle` is Resolve's own object."""

    handle: Any
    id: str
    name: str
    track: int
    track_name: str
    frames: range
    # Both it and its track.
    is_on: bool
    exported: Exported | None
    settings: Settings
    is_matte: bool = False

    @property
    def is_result(self) -> bool:
        return is_result(self.name) or is_result(self.track_name)

    def overlaps(self, frames: range) -> bool:
        return self.frames.start < frames.stop and frames.start < self.frames.stop

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """Those of its clip in the media pool. A title has none."""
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
        """For an item that has `footage`; see `timeline.Clip.shown`."""
        size, frame = self.size, frame_size(self.settings)
        square = self.settings.get("timelinePixelAspectRatio", "square") == "square"
        if not size or not all(size) or not square:
            return None
        low, high = sorted([frame[0] / size[0], frame[1] / size[1]])
        scales = {UNSCALED: 1, FIT: low, FILL: high, STRETCH: low if low == high else None}
        scale = scales.get(self.scaling or 0)
        return (round(size[0] * scale), round(size[1] * scale)) if scale else None

    def footage(self) -> Footage | None:
        exported, alpha = self.exported, _ALPHAS.get(self.attributes.get("Alpha mode", ""))
        if not (exported and exported.is_untouched and alpha and self._is_as_shot()):
            return None
        offset = 0 if exported.is_still else self._offset(exported)
        found = None if offset is None else exported.footage(offset)
        space = self.colour.own
        return Footage(*found, space.name, alpha) if found and space else None

    def recipe(self) -> str | None:
        """None for a Fusion comp or a raw clip, whose settings cannot be read."""
        if not (self.exported and self.exported.is_fully_described and self._is_plain_media()):
            return None
        settings = sorted(
            each for each in self.settings.items() if each[0].startswith(_PICTURE_SETTINGS)
        )
        attributes = [self.attributes.get(name) for name in _PICTURE_ATTRIBUTES]
        tags = [self.attributes.get(name) for name in ("Input Color Space", "Input Gamma", "IDT")]
        source = self.handle.GetSourceStartFrame(), self.handle.GetSourceEndFrame()
        place = self.frames, source, frame_size(self.settings), rate_of(self.settings)
        stamps = [file_stamp(path) for path in self.files]
        inspector = sorted(self.inspector.items())
        return repr((self.exported.recipe(), inspector, attributes, tags, settings, place, stamps))

    def _is_plain_media(self) -> bool:
        readable = bool(self.files) and installation.is_readable(self.files[0])
        return readable and not self.handle.GetFusionCompCount()

    def _is_as_shot(self) -> bool:
        neutral = all(self.attributes.get(name, value) == value for name, value in _NEUTRAL.items())
        return neutral and self._is_plain_media()

    def _offset(self, exported: Exported) -> int | None:
        """Two witnesses must agree. `GetSourceStartFrame` is none, as it may be a frame out."""
        offset = exported.offset(rate_of(self.settings))
        is_subclip = len(self.files) == 1 and str(self.attributes.get("Start") or 0) != "0"
        return offset if offset == self.handle.GetLeftOffset() and not is_subclip else None


def read_items(edit: Edit) -> list[Item]:
    """Lowest track first. The edit must be open."""
    timeline, settings = edit.timeline, edit.settings()
    places = export(edit.resolve, timeline, rate_of(settings))
    items = []
    for track in tracks_of(timeline):
        track_name = timeline.GetTrackName(VIDEO, track)
        track_is_on = timeline.GetIsTrackEnabled(VIDEO, track)
        for handle in items_on(timeline, track):
            frames = frames_of(handle)
            twins = places.get((track_name, frames))
            exported = twins.pop(0) if twins else None
            # Transitions are listed among the clips, with neither media nor an inspector.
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
    """Before 21.0.4 a script cannot see the selection."""
    chosen = timeline.GetSelectedClips() if "GetSelectedClips" in dir(timeline) else None
    return {handle.GetUniqueId() for handle in chosen or []}
