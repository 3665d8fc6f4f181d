"""Helpers for the compositor's node trees, which hide what differs between Blender 4.5 and 5."""

from __future__ import annotations

from typing import Any

import bpy

from ....host import FileSequence
from ..scenes import portable

_IS_5 = bpy.app.version >= (5,)
_OUTPUT = "GROUP_OUTPUT" if _IS_5 else "COMPOSITE"


def tree_of(scene: Any) -> Any:
    """Return a scene's compositor tree, or None."""
    if _IS_5:
        return scene.compositing_node_group
    return scene.node_tree if scene.use_nodes else None


def new_tree(scene: Any) -> Any:
    """Give a scene an empty compositor tree."""
    if _IS_5:
        scene.compositing_node_group = bpy.data.node_groups.new(scene.name, "CompositorNodeTree")
    else:
        scene.use_nodes = True
        scene.node_tree.nodes.clear()
    return tree_of(scene)


def own_tree(copy: Any) -> Any:
    """Return a copied scene's own tree. In Blender 5, the copy starts with the original's."""
    if _IS_5:
        copy.compositing_node_group = copy.compositing_node_group.copy()
    return tree_of(copy)


def remove_scene(copy: Any) -> None:
    """Delete a copied scene together with its `own_tree`."""
    bpy.data.batch_remove([copy, copy.compositing_node_group] if _IS_5 else [copy])


def output_of(tree: Any) -> Any:
    """Return the socket whose picture the tree renders. Add the output node if there is none."""
    found = [node for node in tree.nodes if node.type == _OUTPUT]
    if _IS_5 and not any(
        x.item_type == "SOCKET" and x.in_out == "OUTPUT" for x in tree.interface.items_tree
    ):
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    active = [node for node in found if getattr(node, "is_active_output", False)] or found
    return (active or [add(tree, "NodeGroupOutput" if _IS_5 else "CompositorNodeComposite")])[
        0
    ].inputs[0]


def add(tree: Any, kind: str, **values: Any) -> Any:
    node = tree.nodes.new(kind)
    for name, value in {"select": False, **values}.items():
        setattr(node, name, value)
    return node


def add_image(tree: Any, path: str, space: str | None) -> Any:
    """Add an Image node. With no `space`, Blender leaves the file's values as they are."""
    image = bpy.data.images.load(path, check_existing=False)
    image.filepath = portable(path)
    if space:
        image.colorspace_settings.name = space
    else:
        image.colorspace_settings.is_data = True
    return add(tree, "CompositorNodeImage", image=image)


def add_sequence(
    tree: Any, files: FileSequence, numbers: range, start: int, space: str | None
) -> Any:
    node = add_image(tree, files.file(numbers[0]), space)
    node.image.source, node.use_auto_refresh = "SEQUENCE", True
    node.frame_start, node.frame_duration, node.frame_offset = start, len(numbers), numbers[0] - 1
    return node


def picture_of(node: Any) -> Any:
    """Return a node's first output that gives a picture, or None."""
    return next((x for x in node.outputs if x.enabled and x.type in ("RGBA", "VALUE")), None)


def upstream(node: Any) -> list[Any]:
    """Return a node and all that feed it."""
    found = [node]
    for each in found:
        sources = (link.from_node for socket in each.inputs for link in socket.links)
        found += [source for source in dict.fromkeys(sources) if source not in found]
    return found


def source_of(node: Any) -> Any:
    """Return the socket that a node's picture comes from, looking through reroutes."""
    socket = picture_of(node)
    while socket.node.type == "REROUTE" and socket.node.inputs[0].links:
        socket = socket.node.inputs[0].links[0].from_socket
    return socket
