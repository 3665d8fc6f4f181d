"""Reads the effects on a clip: Resolve's inspector and Hiero's time warps. Others are named."""

from collections.abc import Callable, Iterator
from typing import Any

import opentimelineio as otio

from mvoc.bridge.shot.transform import CROPS, ClipTransform, Quantity, ScaleMode, default_value
from mvoc.bridge.timeline.document import metadata_entry
from mvoc.bridge.timeline.flatten import NestingLevel, TimelineClip, TransitionSpan
from mvoc.bridge.timeline.keyframes import curve_of

_RESOLVE = "Resolve_OTIO"
# Resolve lists these on every clip, with the parameters that are not at their defaults.
_INSPECTOR = (
    "Transform", "Cropping", "Composite", "Retime and Scaling", "Lens Correction", "Video Faders",
)  # fmt: skip
# A point gives two quantities.
_QUANTITIES: dict[str, tuple[Quantity, ...]] = {
    "transformationZoomX": ("zoom_x",),
    "transformationZoomY": ("zoom_y",),
    "transformationPan": ("pan",),
    "transformationTilt": ("tilt",),
    "transformationRotationAngle": ("rotate",),
    "transformationAnchorPoint": ("anchor_x", "anchor_y"),
    "transformationFlipX": ("flip_x",),
    "transformationFlipY": ("flip_y",),
    "cropLeft": ("crop_left",),
    "cropRight": ("crop_right",),
    "cropTop": ("crop_top",),
    "cropBottom": ("crop_bottom",),
    "opacity": ("opacity",),
}
_SCALING = "scale"
# The first is the project's own, which is to fit unless someone has changed it.
_FITS: dict[int, ScaleMode] = {0: "fit", 1: "centre", 2: "fit", 3: "fill", 4: "stretch"}


def time_warps(clip: Any) -> list[list[float]]:
    """For each warp, how many frames later each frame of the clip looks."""
    lookups = (effect.metadata.get("lookup") for effect in clip.effects if effect.enabled)
    return [[float(offset) for offset in lookup] for lookup in lookups if lookup]


def unknown_effects(piece: TimelineClip) -> Iterator[str]:
    """The names of those that neither `framings` nor the clip's timing accounts for."""
    for depth, (node, _) in enumerate(piece.levels):
        if (blend := node.metadata.get("fcp_xml", {}).get("compositemode") or "normal") != "normal":
            yield f"composite mode {blend}"
        for effect in (each for each in node.effects if each.enabled):
            warp = depth == 0 and effect.metadata.get("lookup")
            if not warp and not isinstance(effect, otio.schema.LinearTimeWarp):
                yield from _unknown_in(effect, is_nested=depth > 0)


def clip_transforms(piece: TimelineClip, frames: range, shift: int) -> tuple[ClipTransform, ...]:
    """From the clip outwards, on these frames of the timeline, which `shift` makes the shot's."""
    found = [
        ClipTransform(fit=None if depth else _fit(level.node), curves=_curves(level, frames, shift))
        for depth, level in enumerate(piece.levels)
    ]
    return tuple(transform for transform in found if transform.fit or transform.curves)


def transform_effects(clip: Any) -> list[Any]:
    """The effects that put a clip where it is in the frame."""
    placing = ("Transform", "Retime and Scaling")
    return [e for e in clip.effects if metadata_entry(e, _RESOLVE).get("Effect Name") in placing]


def is_dissolve(join: TransitionSpan) -> bool:
    """Resolve and the XML adapter call every transition one, and keep its real kind elsewhere."""
    in_resolve = metadata_entry(join.node, _RESOLVE).get("Transition Type")
    in_xml = "fcp_xml" in join.node.metadata and join.node.name
    kind = str(in_resolve or in_xml or "Cross Dissolve").lower()
    return join.node.transition_type == "SMPTE_Dissolve" and kind.startswith("cross ")


def _unknown_in(effect: Any, is_nested: bool) -> Iterator[str]:
    stored = metadata_entry(effect, _RESOLVE)
    name = stored.get("Effect Name") or effect.effect_name or effect.name or effect.schema_name()
    if not stored.get("Enabled", True):
        return
    if not stored or name not in _INSPECTOR:
        yield name
        return
    for key in _parameters(stored):
        crops_nested = is_nested and any(each in CROPS for each in _QUANTITIES.get(key, ()))
        if crops_nested or key not in (*_QUANTITIES, _SCALING):
            yield f"{name}: {key}"


def _parameters(stored: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Those in use, by their id."""
    return {
        each["Parameter ID"]: each
        for each in stored.get("Parameters", [])
        if each.get("Key Frames")
        or each.get("Parameter Value") != each.get("Default Parameter Value")
    }


def _inspector(node: Any) -> dict[str, dict[str, Any]]:
    entries = (metadata_entry(effect, _RESOLVE) for effect in node.effects if effect.enabled)
    used = (e for e in entries if e.get("Effect Name") in _INSPECTOR and e.get("Enabled", True))
    return {key: value for entry in used for key, value in _parameters(entry).items()}


def _fit(clip: Any) -> ScaleMode | None:
    if any(_RESOLVE in each.metadata for each in (clip, *clip.effects)):
        return _FITS[_inspector(clip).get(_SCALING, {}).get("Parameter Value", 0)]
    return "centre" if "fcp_xml" in clip.metadata else None


def _curves(level: NestingLevel, frames: range, shift: int) -> dict[Quantity, dict[int, float]]:
    curves = {}
    for key, parameter in _inspector(level.node).items():
        for axis, quantity in enumerate(_QUANTITIES.get(key, ())):
            unit = 100 if quantity == "opacity" else 1
            values = _sampled(curve_of(parameter, axis), level, frames)
            if values != [default_value(quantity) * unit]:
                curves[quantity] = {frames[n] + shift: v / unit for n, v in enumerate(values)}
    return curves


def _sampled(curve: Callable[[float], float], level: NestingLevel, frames: range) -> list[float]:
    """One value, if it does not move. Keys count timeline frames from the clip's start."""
    values = [curve(float(level.clock.at(frame) * level.clock.rate)) for frame in frames]
    return values if len(set(values)) > 1 else values[:1]
