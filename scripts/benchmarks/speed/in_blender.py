"""Builds and renders, in Blender 4.5's compositor, the comp that an artist would make by hand.

    python in_blender.py FOLDER FRAMES

Each element gets a grade, and a sheared and blurred copy of its matte as its shadow.
"""

import sys
from pathlib import Path
from typing import Any

import bpy

FIRST = 1001
# A corner pin lays the frame down to the right. These are its upper corners, and then its lower.
_CORNERS = (0.25, 0.65), (1.25, 0.65), (-0.1, 0.1), (0.9, 0.1)


def node(kind: str, *inputs: Any, **values: Any) -> Any:
    """Add a node, and return its first output. Each input is a socket to link, or a value."""
    tree = bpy.context.scene.node_tree
    new = tree.nodes.new(f"CompositorNode{kind}")
    for name, value in values.items():
        setattr(new, name, value)
    for socket, given in zip(new.inputs, inputs, strict=False):
        if isinstance(given, bpy.types.NodeSocket):
            tree.links.new(given, socket)
        else:
            socket.default_value = given
    return next(iter(new.outputs), None)


def sequence(folder: Path, frames: int) -> Any:
    image = bpy.data.images.load(str(folder / f"{folder.name}.{FIRST}.exr"))
    image.source = "SEQUENCE"
    return node("Image", image=image, frame_duration=frames, frame_start=1, frame_offset=FIRST - 1)


def main(folder: Path, frames: int) -> None:
    scene = bpy.context.scene
    scene.use_nodes, scene.frame_end = True, frames
    scene.node_tree.nodes.clear()
    comp, *elements = (sequence(folder / name, frames) for name in ("plate", "a", "b"))
    scene.render.resolution_x, scene.render.resolution_y = comp.node.image.size
    for element in elements:
        sheared = node("CornerPin", element.node.outputs["Alpha"], *_CORNERS)
        shadow = node("Blur", sheared, (20, 20), filter_type="GAUSS")
        comp = node("MixRGB", shadow, comp, (0.4, 0.4, 0.5, 1), blend_type="MULTIPLY")
    for element in elements:
        graded = node("MixRGB", 1, element, (0.9, 0.8, 0.7, 1), blend_type="MULTIPLY")
        comp = node("AlphaOver", 1, comp, graded)
    node("Composite", comp)
    scene.render.filepath, files = str(folder / "by_hand/comp."), scene.render.image_settings
    files.file_format, files.color_mode, files.color_depth = "OPEN_EXR", "RGB", "16"
    files.exr_codec = "ZIP"
    bpy.ops.render.render(animation=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
