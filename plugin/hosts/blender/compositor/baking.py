"""Bakes one compositor node in a copy of the scene, so that the artist's own is untouched."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ....host import BakeSteps, ComposeError, Role, Size, fingerprint
from .. import properties, scenes
from . import graph, sources


@dataclass(frozen=True)
class CompositorBaker:
    """Bakes a node. It finds the node by name, because an undo invalidates Blender's objects."""

    scene_name: str
    node_name: str
    role: Role

    @property
    def colour_space(self) -> str:
        return scenes.working_space()

    def find(self) -> tuple[Any, Any]:
        scene = bpy.data.scenes.get(self.scene_name)
        tree = scene and graph.tree_of(scene)
        node = tree and tree.nodes.get(self.node_name)
        if node is None:
            raise ComposeError(f"the node {self.node_name} was renamed or deleted. Compose again.")
        return scene, node

    def cache_key(self) -> str | None:
        node = self.find()[1]
        nodes = graph.upstream(node)
        states = [_state(each, nodes) for each in nodes]
        is_animated = node.id_data.animation_data is not None
        return None if is_animated or None in states else repr((self.role, states))

    def render(self, frames: range, folder: Path, size: Size | None) -> BakeSteps:
        for count, frame in enumerate(frames, 1):
            # Copy the scene per frame. A copy kept across a yield could get into a save or an undo.
            with self._solo_scene(frame, size) as scene:
                bits = "32" if self.role == "depth" else "16"
                scenes.render_exr(scene, folder / f"bake.{count:06d}.exr", self.node_name, bits)
            yield count / len(frames)

    @contextmanager
    def _solo_scene(self, frame: int, size: Size | None) -> Iterator[Any]:
        """Yield a temporary copy of the scene, on `frame`, whose tree renders only this node."""
        original = self.find()[0]
        scene = original.copy()
        tree = graph.own_tree(scene)
        try:
            node = tree.nodes[self.node_name]
            kept = graph.upstream(node)
            # This also removes File Output nodes, which would overwrite the artist's files.
            for other in [each for each in tree.nodes if each not in kept]:
                tree.nodes.remove(other)
            tree.links.new(graph.picture_of(node), graph.output_of(tree))
            renders = [each for each in kept if each.type == "R_LAYERS"]
            for each in (each for each in renders if each.scene == original):
                each.scene, each.layer = scene, each.layer
            _set_output(scene.render, None if renders else size)
            scene.frame_set(frame)
            yield scene
        finally:
            graph.remove_scene(scene)


def _set_output(render: Any, size: Size | None) -> None:
    render.use_compositing, render.use_sequencer = True, False
    if size:
        (render.resolution_x, render.resolution_y), render.resolution_percentage = size, 100


def _state(node: Any, nodes: list[Any]) -> list[Any] | None:
    """Return what decides a node's picture, or None if that lies in data that is not tracked."""
    own = set(node.bl_rna.properties.keys()) - set(bpy.types.Node.bl_rna.properties.keys())
    media = sources.media_of(node)
    files = sources.files_of(node) if media else []
    linked = [x for x in (getattr(node, name) for name in own) if isinstance(x, bpy.types.ID)]
    if files is None or linked != [media] * bool(media):
        return None
    values = [properties.read(*each) for each in properties.values(node, own)]
    links = (link for socket in node.inputs for link in socket.links if not link.is_muted)
    wires = [
        (nodes.index(x.from_node), x.from_socket.identifier, x.to_socket.identifier) for x in links
    ]
    sockets = (each for each in (*node.inputs, *node.outputs) if hasattr(each, "default_value"))
    values += [properties.read(each, "default_value") for each in sockets]
    return [node.bl_idname, node.mute, values, wires, _reading(media), [*map(fingerprint, files)]]


def _reading(media: Any) -> list[Any]:
    names = ("source", "alpha_mode", "frame_start", "frame_offset")
    return (
        [media.colorspace_settings.name, *(getattr(media, x, None) for x in names)] if media else []
    )
