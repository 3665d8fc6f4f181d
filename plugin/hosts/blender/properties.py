"""Reads and copies Blender's properties by their declarations, so that none is overlooked."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

# These change how a strip is drawn in the editor, or where it is stacked; not its picture.
_COSMETIC = ("rna_type", "name", "select", "lock", "color_tag", "show_")
_STACKING = ("channel", "mute")


def values(struct: Any) -> Iterator[tuple[Any, str]]:
    """Each plain value within a struct, as its owner and its name. Other strips are left out."""
    for declared in struct.bl_rna.properties:
        name = declared.identifier
        if name.startswith(_COSMETIC) or (name in _STACKING and _is_strip(struct)):
            continue
        if declared.type not in ("POINTER", "COLLECTION"):
            yield struct, name
            continue
        found = getattr(struct, name)
        for part in found if declared.type == "COLLECTION" else [found]:
            if part is not None and not isinstance(part, bpy.types.ID) and not _is_strip(part):
                yield from values(part)


def read(owner: Any, name: str) -> Any:
    value = getattr(owner, name)
    return tuple(value) if getattr(owner.bl_rna.properties[name], "is_array", False) else value


def state(struct: Any) -> list[Any]:
    return [read(owner, name) for owner, name in values(struct)]


def copy_modifier(source: Any, strip: Any) -> Any:
    copy = strip.modifiers.new(source.name, source.type)
    mapping = getattr(source, "curve_mapping", None)
    for curve, twin in zip(mapping.curves, copy.curve_mapping.curves) if mapping else ():
        while len(twin.points) > len(curve.points):
            twin.points.remove(twin.points[1])
        while len(twin.points) < len(curve.points):
            twin.points.new(len(twin.points) / 100, 0)
    for (owner, name), (twin, _) in zip(values(source), values(copy)):
        if not twin.is_property_readonly(name):
            setattr(twin, name, read(owner, name))
    copy.input_mask_id, copy.input_mask_strip = source.input_mask_id, source.input_mask_strip
    if mapping:
        copy.curve_mapping.update()
    return copy


@contextmanager
def visiting(scene: Any, frames: range) -> Iterator[Iterator[int]]:
    """Steps the scene through the frames; or stays on one, if nothing in it is animated."""
    now = scene.frame_current

    def visit() -> Iterator[int]:
        for frame in frames:
            scene.frame_set(frame)
            yield frame

    try:
        yield visit() if scene.animation_data else iter(frames[:1])
    finally:
        if scene.frame_current != now:
            scene.frame_set(now)


def _is_strip(struct: Any) -> bool:
    return hasattr(struct, "frame_final_start")
