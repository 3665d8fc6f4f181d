"""Bakes one Blender strip in a copy of the scene, so that the artist's settings are untouched."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ....host import BakeSteps, ComposeError, Size, fingerprint
from .. import properties, scenes
from . import strips

# These strip types depend on data outside the sequencer, so their bakes cannot be reused.
_UNTRACKABLE = ("SCENE", "MOVIECLIP", "MASK", "ADJUSTMENT", "MULTICAM")
LINEAR = "Linear Rec.709"


@dataclass(frozen=True)
class StripBaker:
    """Bakes a strip. It finds the strip by name, because an undo invalidates Blender's objects."""

    scene_name: str
    strip_name: str

    @property
    def colour_space(self) -> str:
        return scenes.working_space()

    def find(self) -> tuple[Any, Any]:
        scene = bpy.data.scenes.get(self.scene_name)
        strip = scene and strips.strips_of(scene.sequence_editor).get(self.strip_name)
        if strip is None:
            raise ComposeError(f"{self.strip_name} was renamed or deleted. Compose again.")
        return scene, strip

    def cache_key(self) -> str | None:
        scene, strip = self.find()
        parts = list(strips.parts_of(strip))
        drawn_masks = (each.input_mask_id for part in parts for each in part.modifiers)
        if any(part.type in _UNTRACKABLE for part in parts) or any(drawn_masks):
            return None
        with properties.stepping(scene, strips.frames_of(strip)) as frames:
            states = [[_picture_state(part, strip) for part in parts] for _ in frames]
        files = [fingerprint(path) for part in parts for path in strips.files_of(part)]
        return repr((states, files, scenes.frame_size(scene), scenes.rate_of(scene)))

    def render(self, frames: range, folder: Path, size: Size | None) -> BakeSteps:
        for count, frame in enumerate(frames, 1):
            # Copy the scene per frame. A copy kept across a yield could get into a save or an undo.
            with self._solo_scene(frame, size) as scene:
                scenes.render_exr(scene, folder / f"bake.{count:06d}.exr", self.strip_name)
            yield count / len(frames)

    @contextmanager
    def _solo_scene(self, frame: int, size: Size | None) -> Iterator[Any]:
        """Yield a temporary copy of the scene, on `frame`, that shows only this strip, ungraded."""
        scene = self.find()[0].copy()
        try:
            # Clear the animation, which would override the mutes and the grade that are set below.
            scene.frame_set(frame)
            scene.animation_data_clear()
            all_strips = strips.strips_of(scene.sequence_editor)
            target = all_strips[self.strip_name]
            # If the target is muted on this frame, unmute it but make it transparent. With every
            # strip muted, Blender would render the 3D scene instead.
            if target.mute:
                target.blend_alpha = 0
            for strip in all_strips:
                strip.mute = strip != target
            _ungrade(target)
            _set_output(scene, size)
            yield scene
        finally:
            bpy.data.scenes.remove(scene)


def grade_modifiers(strip: Any) -> list[Any]:
    return [modifier for modifier in strip.modifiers if modifier.type != "MASK"]


def _picture_state(part: Any, strip: Any) -> list[Any]:
    """Return the values that decide how `part` looks now. It is `strip` or a strip feeding it."""
    # Skip `orig_width` and `orig_height`, which Blender fills in only once it has shown a frame.
    found = [pair for pair in properties.values(part) if not pair[1].startswith("orig_")]
    font = getattr(part, "font", None)
    font_file = font and fingerprint(scenes.absolute(font.filepath))
    values = [properties.read(owner, name) for owner, name in found if name != "filename"]
    # Leave out the channel of `strip`, which is baked alone. Other parts are stacked by channel.
    return [part.mute, part != strip and part.channel, font_file, *values]


def _ungrade(strip: Any) -> None:
    for modifier in grade_modifiers(strip):
        modifier.mute = True
    strip.color_saturation = 1
    if not strip.multiply_alpha:
        strip.color_multiply = 1
    strip.blend_type, strip.use_float = "ALPHA_OVER", True


def _set_output(scene: Any, size: Size | None) -> None:
    render = scene.render
    render.resolution_percentage = round(100 * size[0] / render.resolution_x) if size else 100
    render.use_sequencer, render.use_compositing = True, False
    # Blend in linear light. Blender's default, sRGB, would darken every soft edge.
    space = scene.sequencer_colorspace_settings
    try:
        space.name = LINEAR
    except TypeError:
        raise ComposeError(f"baking needs the colour space {LINEAR} in Blender's config.") from None
