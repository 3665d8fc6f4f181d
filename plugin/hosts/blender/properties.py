"""Reads and copies the properties of Blender's structs by introspection, so that none is missed."""

from __future__ import annotations

from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

# These properties affect how a strip is listed or stacked in the editor, but not its picture.
_COSMETIC = ("rna_type", "name", "select", "lock", "color_tag", "show_")
_STACKING = ("channel", "mute")


def values(struct: Any, only: Container[str] | None = None) -> Iterator[tuple[Any, str]]:
    """Yield (owner, name) for each property in a struct, except in linked strips or datablocks."""
    for declared in struct.bl_rna.properties:
        name = declared.identifier
        if only is not None and name not in only:
            continue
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


def copy_modifier(source: Any, strip: Any) -> Any:
    copy = strip.modifiers.new(source.name, source.type)
    mapping = getattr(source, "curve_mapping", None)
    # Give each curve as many points as its source. Their positions are copied below.
    for curve, target in zip(mapping.curves, copy.curve_mapping.curves) if mapping else ():
        while len(target.points) > len(curve.points):
            target.points.remove(target.points[1])
        while len(target.points) < len(curve.points):
            target.points.new(len(target.points) / 100, 0)
    for (owner, name), (target, _) in zip(values(source), values(copy)):
        if not target.is_property_readonly(name):
            setattr(target, name, read(owner, name))
    copy.input_mask_id, copy.input_mask_strip = source.input_mask_id, source.input_mask_strip
    if mapping:
        copy.curve_mapping.update()
    return copy


@contextmanager
def stepping(scene: Any, frames: range) -> Iterator[Iterator[int]]:
    """Yield an iterator that moves the scene to each frame, and restore the frame on exit.

    If the scene has no animation, the iterator gives only the first frame and moves nothing.
    """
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
