"""Renders one strip alone, in a copy of the scene, so that the artist's settings stay untouched."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ...host import ComposeError, Shares, Size, file_stamp
from . import properties, strips

# What these show depends on more than their own properties and files.
_OPEN_ENDED = ("SCENE", "MOVIECLIP", "MASK", "ADJUSTMENT", "MULTICAM")
LINEAR = "Linear Rec.709"


@dataclass(frozen=True)
class StripBaker:
    """It keeps names, since an undo leaves references to Blender's data dangling."""

    scene_name: str
    strip_name: str

    @property
    def colour_space(self) -> str:
        # A role, so that it holds in any config.
        return "scene_linear"

    def find(self) -> tuple[Any, Any]:
        scene = bpy.data.scenes.get(self.scene_name)
        strip = scene and strips.strips_of(scene.sequence_editor).get(self.strip_name)
        if strip is None:
            raise ComposeError(f"{self.strip_name} was renamed or deleted. Compose again.")
        return scene, strip

    def recipe(self) -> str | None:
        scene, strip = self.find()
        parts = list(strips.parts_of(strip))
        drawn_masks = (each.input_mask_id for part in parts for each in part.modifiers)
        if any(part.type in _OPEN_ENDED for part in parts) or any(drawn_masks):
            return None
        with properties.visiting(scene, strips.frames_of(strip)) as frames:
            states = [[_picture_state(part, strip) for part in parts] for _ in frames]
        stamps = [file_stamp(path) for part in parts for path in strips.files_of(part)]
        return repr((states, stamps, strips.frame_size(scene), strips.rate_of(scene)))

    def render(self, frames: range, folder: Path, size: Size | None) -> Shares:
        for count, frame in enumerate(frames, 1):
            # A copy for each frame, so that none is about when the artist saves or undoes.
            with self._alone(frame, size) as scene:
                scene.render.filepath = str(folder / f"bake.{count:06d}.exr")
                try:
                    # Given as `scene=`, it would be rendered on the frame of the artist's scene.
                    with bpy.context.temp_override(scene=scene):
                        bpy.ops.render.render(write_still=True)
                except RuntimeError as error:
                    raise ComposeError(f"baking {self.strip_name} failed: {error}") from None
            yield count / len(frames)

    @contextmanager
    def _alone(self, frame: int, size: Size | None) -> Iterator[Any]:
        scene = self.find()[0].copy()
        try:
            # Animation would put back the grade and the switches that are taken off below.
            scene.frame_set(frame)
            scene.animation_data_clear()
            every = strips.strips_of(scene.sequence_editor)
            own = every[self.strip_name]
            # With every strip muted, Blender would render the 3D scene instead.
            own.blend_alpha *= not own.mute
            for strip in every:
                strip.mute = strip != own
            _ungrade(own)
            _set_output(scene, size)
            yield scene
        finally:
            bpy.data.scenes.remove(scene)


def grade_modifiers(strip: Any) -> list[Any]:
    return [modifier for modifier in strip.modifiers if modifier.type != "MASK"]


def _picture_state(part: Any, strip: Any) -> list[Any]:
    # Blender notes a frame's size only once it has shown it.
    found = [pair for pair in properties.values(part) if not pair[1].startswith("orig_")]
    font = getattr(part, "font", None)
    return [
        part.mute,
        part != strip and part.channel,
        font and file_stamp(strips.absolute(font.filepath)),
    ] + [properties.read(owner, name) for owner, name in found if name != "filename"]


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
    render.use_border = render.use_stamp = render.use_multiview = False
    if hasattr(render.image_settings, "media_type"):
        render.image_settings.media_type = "IMAGE"
    image = render.image_settings
    image.file_format, image.color_mode, image.color_depth = "OPEN_EXR", "RGBA", "16"
    image.exr_codec, image.color_management = "ZIP", "FOLLOW_SCENE"
    # Strips blend in sRGB unless told otherwise, which would darken every soft edge.
    space = scene.sequencer_colorspace_settings
    try:
        space.name = LINEAR
    except TypeError:
        raise ComposeError(f"baking needs the colour space {LINEAR} in Blender's config.") from None
