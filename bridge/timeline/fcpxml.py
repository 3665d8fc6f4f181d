"""Final Cut Pro's FCPXML, whose adapter reads 29.97 as 29 and drops links, switches and effects."""

from fractions import Fraction
from typing import Any

import opentimelineio as otio
from otio_fcpx_xml_adapter.fcpx_xml import FcpxXml

# What changes a clip's picture, and has no counterpart in the adapter's timeline.
_EFFECTS = (
    "timeMap", "filter-video", "filter-video-mask", "adjust-transform", "adjust-crop",
    "adjust-blend", "adjust-corners", "adjust-stabilization", "adjust-rollingShutter",
)  # fmt: skip


class FinalCutReader(FcpxXml):
    def _format_frame_rate(self, format_id: str) -> float:
        return float(1 / _seconds(self._format_by_id(format_id).get("frameDuration")))

    def _format_id_for_clip(self, clip: Any, default_format: str) -> str:
        """The adapter adds frame counts up, so all must be the sequence's."""
        return default_format

    def _number_of_frames(self, time_value: str | None, format_id: str) -> int:
        return round(_seconds(time_value) * self._format_frame_rate(format_id))

    def _time_range(self, element: Any, format_id: str) -> Any:
        rate = self._format_frame_rate(format_id)
        values = (round(_seconds(element.get(name)) * rate, 6) for name in ("start", "duration"))
        return otio.opentime.TimeRange(*(otio.opentime.RationalTime(v, rate) for v in values))

    def _reference_from_id(self, asset_id: str, default_format: str) -> Any:
        asset = self._asset_by_id(asset_id)
        holders = [] if asset is None else [asset, *asset.iterfind("media-rep")]
        url = next((each.get("src") for each in holders if each.get("src")), None)
        if url is None:
            return otio.schema.MissingReference()
        own = self._format_by_id(asset.get("format"))
        timed = own is not None and own.get("frameDuration")
        return otio.schema.ExternalReference(
            url, self._time_range(asset, asset.get("format") if timed else default_format)
        )

    def _build_composable(self, element: Any, default_format: str) -> Any:
        item = super()._build_composable(element, default_format)
        clip = self._timing_clip(element)
        item.enabled = "0" not in (clip.get("enabled"), element.get("enabled"))
        own = [*clip]
        if element is not clip:
            # The footage lies somewhere in the clip's own time.
            slip = _seconds(element.get("start")) - _seconds(element.get("offset"))
            start, length = item.source_range.start_time, item.source_range.duration
            later = otio.opentime.RationalTime(round(slip * start.rate, 6), start.rate)
            item.source_range = otio.opentime.TimeRange(start + later, length)
            own += element
        siblings = list(self.child_parent_map[clip])
        place = siblings.index(clip)
        joins = [
            each for each in siblings[max(place - 1, 0) : place + 2] if each.tag == "transition"
        ]
        for each in [*(child for child in own if child.tag in _EFFECTS), *joins]:
            effect = otio.schema.Effect(each.get("name", ""), each.get("name") or each.tag)
            effect.enabled = each.get("enabled") != "0"
            item.effects.append(effect)
        return item


def _seconds(text: str | None) -> Fraction:
    return Fraction((text or "0").removesuffix("s"))
