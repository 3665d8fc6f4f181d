"""Blender's compositor as a host: its selected nodes are the layers, and a result is a group."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import bpy

from ....host import ComposeError, HostFootage, HostLayer, Result, Selection
from ....nodes import HostNode, NodeLayer, assign_roles
from .. import scenes
from . import graph, sources
from .baking import CompositorBaker
from .group import build_group

# The tree stores the names of the nodes that were last selected in this custom property.
_REMEMBERED = "mvoc_layers"
_RESULT = "mvoc result"
_GAP = 260


class CompositorHost:
    program_folder = scenes.PROGRAM_FOLDER

    def __init__(self, scene: Any, folder: Path | None = None) -> None:
        self._scene_name, self._folder = scene.name, folder

    def selection(self) -> Selection:
        scene, tree = self._scene(), self._tree()
        folder = self._folder or scenes.results_folder()
        nodes = [_described(x) for x in tree.nodes if graph.picture_of(x) and not x.mute]
        layers = assign_roles(nodes, list(tree.get(_REMEMBERED, ())))
        tree[_REMEMBERED] = [layer.node.name for layer in layers]
        plate = sources.first_media(tree.nodes[layers[0].node.name])
        frames = sources.frames_of(plate) or range(scene.frame_start, scene.frame_end + 1)
        return Selection(
            name=layers[0].node.title,
            folder=folder,
            rate=scenes.rate_of(scene),
            layers=[self._layer(layer, frames) for layer in layers],
            settings=scenes.settings_of(scene),
            colour_config=scenes.colour_config(),
            size=sources.size_of(plate),
            centred=True,
            split_passes=True,
            full_frame=True,
            working_space=scenes.working_space(),
        )

    def place(self, result: Result, selection: Selection) -> CompositorBaker:
        """Put the version in the shot's group node, so that its wires and mixes are kept."""
        assert isinstance(selection.plate.baker, CompositorBaker)
        plate, tree = selection.plate.baker.find()[1], self._tree()
        group = build_group(f"{_RESULT} {result.version} {selection.name}", result)
        # The node's menu of trees then offers every version, even after the file is reopened.
        group.use_fake_user = True
        node = _group_node_of(plate) or _new_group_node(tree, group)
        mixes = {each.name: each.default_value for each in node.inputs[1:]}
        node.node_tree = group
        for each in node.inputs[1:]:
            each.default_value = mixes.get(each.name, 1)
        tree.links.new(graph.picture_of(plate), node.inputs[0])
        bpy.ops.ed.undo_push(message=f"mvoc {result.version}")
        return CompositorBaker(self._scene_name, node.name, "plate")

    def add_key(self, picture: HostFootage, frame: int) -> None:
        tree = self._tree()
        x = min(node.location.x for node in tree.nodes)
        y = min(node.location.y for node in tree.nodes) - 1.5 * _GAP
        image = graph.add_image(tree, picture.path, picture.colour_space)
        image.location = x, y
        # The key is a node of its own, so that the artist can insert others before it.
        key = graph.add(tree, "NodeReroute", label=f"mvoc key {frame}", location=(x + 2 * _GAP, y))
        tree.links.new(image.outputs["Image"], key.inputs[0])
        bpy.ops.ed.undo_push(message="mvoc: key this frame")

    def _scene(self) -> Any:
        return bpy.data.scenes[self._scene_name]

    def _tree(self) -> Any:
        if bpy.app.version < (4, 5):
            raise ComposeError("mvoc needs Blender 4.5 or later in the compositor.")
        if (tree := graph.tree_of(self._scene())) is None:
            raise ComposeError("the scene has no compositor nodes. Add the plate and the elements.")
        return tree

    def _layer(self, layer: NodeLayer, shot: range) -> HostLayer:
        socket = graph.source_of(self._tree().nodes[layer.node.name])
        own = sources.frames_of(socket.node)
        baker = CompositorBaker(self._scene_name, layer.node.name, layer.role)
        return layer.on_frames(shot, own, sources.footage_of(socket, layer.role), baker)


def _described(node: Any) -> HostNode:
    media = sources.media_of(node)
    file_name = media and re.sub(r"([._ ]?\d+)?\.[A-Za-z].*$", "", media.name)
    label = _RESULT if _is_result(node) else node.label or file_name or node.name
    x, y = node.location_absolute
    return HostNode(node.name, label, (x, -y), node.select)


def _is_result(node: Any) -> bool:
    return bool(node.type == "GROUP" and node.node_tree and node.node_tree.name.startswith(_RESULT))


def _group_node_of(plate: Any) -> Any:
    return next((x.to_node for x in graph.picture_of(plate).links if _is_result(x.to_node)), None)


def _new_group_node(tree: Any, group: Any) -> Any:
    """Add a group node to the right of all others, and have the scene render and view it."""
    x, y = max(tuple(node.location) for node in tree.nodes)
    node = graph.add(
        tree, "CompositorNodeGroup", node_tree=group, location=(x + _GAP, y), width=220
    )
    output = graph.output_of(tree)
    output.node.location = x + 2 * _GAP + 60, y
    for socket in (output, *(each.inputs[0] for each in tree.nodes if each.type == "VIEWER")):
        tree.links.new(node.outputs[0], socket)
    return node
