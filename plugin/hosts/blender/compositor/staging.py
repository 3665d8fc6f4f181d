"""Builds the self-test's shot in the compositor of a temporary Blender scene."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ....self_test import KnownShot
from ..scenes import temporary_scene
from . import graph
from .host import CompositorHost

# The shot's frames differ from its file numbers, so that confusing the two fails the test.
_START = 11


@contextmanager
def stage(shot: KnownShot) -> Iterator[CompositorHost]:
    with temporary_scene() as scene:
        build(scene, shot)
        yield CompositorHost(scene, shot.folder)


def build(scene: Any, shot: KnownShot) -> None:
    scene.render.resolution_x, scene.render.resolution_y = shot.size
    scene.render.fps, scene.render.fps_base = round(shot.rate), 1
    tree = graph.new_tree(scene)
    plate, plain, moved = (
        graph.add_sequence(tree, files, shot.used, _START, None)
        for files in (shot.plate, shot.plain, shot.moved)
    )
    move = graph.add(tree, "CompositorNodeTranslate", label="move")
    move.inputs["X"].default_value = shot.shift
    tree.links.new(moved.outputs["Image"], move.inputs["Image"])
    key = graph.add_image(tree, shot.key, None)
    key.label = f"mvoc key {_START + shot.used.index(shot.key_number)}"
    for row, node in enumerate([plate, plain, move]):
        node.select, node.location = True, (0, -400 * row)
