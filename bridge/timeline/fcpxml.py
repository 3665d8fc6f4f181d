"""Reads FCPXML, mending OTIO's adapter, which reads 29.97 fps as 29 and loses some fields.

The lost fields are the footage's paths, the clips' effects, and whether a clip is enabled.
"""

from fractions import Fraction
from typing import Any

import opentimelineio as otio
from otio_fcpx_xml_adapter.fcpx_xml import FcpxXml

# These XML elements change a clip's picture, but OTIO's adapter ignores them.
_EFFECTS = (
    "timeMap", "filter-video", "filter-video-mask", "adjust-transform", "adjust-crop",
    "adjust-blend", "adjust-corners", "adjust-stabilization", "adjust-rollingShutter",
)  # fmt: skip


class FinalCutReader(FcpxXml):
    def _format_frame_rate(self, format_id: str) -> float:
        return float(1 / _seconds(self._format_by_id(format_id).get("frameDuration")))

    def _format_id_for_clip(self, clip: Any, default_format: str) -> str:
        """Use the sequence's format, as the adapter sums frame counts without converting rates."""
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
        asset_format = self._format_by_id(asset.get("format"))
        has_rate = asset_format is not None and asset_format.get("frameDuration")
        available = self._time_range(asset, asset.get("format") if has_rate else default_format)
        return otio.schema.ExternalReference(url, available)

    def _build_composable(self, element: Any, default_format: str) -> Any:
        item = super()._build_composable(element, default_format)
        clip = self._timing_clip(element)
        item.enabled = "0" not in (clip.get("enabled"), element.get("enabled"))
        children = [*clip]
        if element is not clip:
            # The footage has its own start and offset within the enclosing clip.
            slip = _seconds(element.get("start")) - _seconds(element.get("offset"))
            start, length = item.source_range.start_time, item.source_range.duration
            later = otio.opentime.RationalTime(round(slip * start.rate, 6), start.rate)
            item.source_range = otio.opentime.TimeRange(start + later, length)
            children += element
        siblings = list(self.child_parent_map[clip])
        index = siblings.index(clip)
        neighbours = siblings[max(index - 1, 0) : index + 2]
        transitions = [each for each in neighbours if each.tag == "transition"]
        for each in [*(child for child in children if child.tag in _EFFECTS), *transitions]:
            effect = otio.schema.Effect(each.get("name", ""), each.get("name") or each.tag)
            effect.enabled = each.get("enabled") != "0"
            item.effects.append(effect)
        return item


def _seconds(text: str | None) -> Fraction:
    return Fraction((text or "0").removesuffix("s"))
