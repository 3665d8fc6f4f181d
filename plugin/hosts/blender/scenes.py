"""What both editors need of a Blender scene: its settings and files, and rendering one frame."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from ... import installation
from ...host import ComposeError, Size

PROGRAM_FOLDER = str(Path(bpy.app.binary_path or sys.executable).parent)
ALPHAS: dict[str, Any] = {"STRAIGHT": "straight", "PREMUL": "premultiplied"}


def frame_size(scene: Any) -> Size:
    return scene.render.resolution_x, scene.render.resolution_y


def rate_of(scene: Any) -> float:
    return float(scene.render.fps / scene.render.fps_base)


def settings_of(scene: Any) -> dict[str, Any]:
    return {each.name: getattr(scene.mvoc, each.name) for each in installation.controls()}


def colour_config() -> str:
    bundled = Path(bpy.utils.system_resource("DATAFILES", path="colormanagement"))
    return os.environ.get("OCIO") or str(bundled / "config.ocio")


def working_space() -> str:
    """Return the space that Blender works in. Before Blender 5, that is the config's own role."""
    return str(bpy.data.colorspace.working_space if bpy.app.version >= (5,) else "scene_linear")


def results_folder() -> Path:
    if not bpy.data.filepath:
        raise ComposeError("save the .blend file first: results go beside it.")
    return Path(bpy.data.filepath).parent / "mvoc"


def absolute(path: str) -> str:
    return Path(os.path.normpath(bpy.path.abspath(path))).as_posix()


def portable(path: str) -> str:
    """Make a path relative if it is beside the .blend file, so that the two can move together."""
    is_beside = bpy.data.filepath and Path(path).is_relative_to(Path(bpy.data.filepath).parent)
    return str(bpy.path.relpath(path) if is_beside else path)


@contextmanager
def temporary_scene() -> Iterator[Any]:
    """Yield a new scene. On exit, delete it with the images and node trees that only it used."""
    kinds = bpy.data.node_groups, bpy.data.images
    before = [set(kind.keys()) for kind in kinds]
    name = bpy.data.scenes.new("mvoc self-test").name
    try:
        yield bpy.data.scenes[name]
    finally:
        if name in bpy.data.scenes:
            bpy.data.scenes.remove(bpy.data.scenes[name])
        for kind, known in zip(kinds, before):
            # A tree may be the only user of another, so look until none is left.
            while unused := [x for x in kind if x.name not in known and x.users <= x.use_fake_user]:
                bpy.data.batch_remove(unused)


def render_exr(scene: Any, path: Path, name: str, bits: str = "16") -> None:
    """Render the current frame of a temporary scene, whose output settings this changes."""
    render, image = scene.render, scene.render.image_settings
    render.use_border = render.use_stamp = render.use_multiview = False
    if hasattr(image, "media_type"):
        image.media_type = "IMAGE"
    image.file_format, image.color_mode, image.color_depth = "OPEN_EXR", "RGBA", bits
    image.exr_codec, image.color_management, render.filepath = "ZIP", "FOLLOW_SCENE", str(path)
    try:
        # Passing `scene=` to the operator would render the frame of the artist's scene.
        with bpy.context.temp_override(scene=scene):
            bpy.ops.render.render(write_still=True)
    except RuntimeError as error:
        raise ComposeError(f"baking {name} failed: {error}") from None
