"""Builds the self-test's shot in a scene of its own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ...host import Files
from ...self_test import KnownShot
from .baking import LINEAR
from .host import BlenderHost
from .strips import strips_of

# The frame on which file number 1001 would lie.
_START = 11


@contextmanager
def stage(shot: KnownShot) -> Iterator[BlenderHost]:
    scene = bpy.data.scenes.new("mvoc self-test")
    name = scene.name
    try:
        build(scene, shot)
        yield BlenderHost(scene, shot.folder)
    finally:
        if name in bpy.data.scenes:
            bpy.data.scenes.remove(bpy.data.scenes[name])


def build(scene: Any, shot: KnownShot) -> None:
    scene.render.resolution_x, scene.render.resolution_y = shot.size
    scene.render.fps, scene.render.fps_base = round(shot.rate), 1
    every = strips_of(scene.sequence_editor_create())
    shift = _START - shot.numbers.start

    def add(name: str, files: Files, channel: int) -> Any:
        strip = every.new_image(
            name, files.file(shot.numbers[0]), channel, _START, fit_method="ORIGINAL"
        )
        for number in shot.numbers[1:]:
            strip.elements.append(files.name(number))
        strip.frame_final_start = shot.used.start + shift
        strip.frame_final_end = shot.used.stop + shift
        return strip

    add("plate", shot.plate, 1)
    add("plain", shot.plain, 2)
    add("moved", shot.moved, 3).transform.offset_x = shot.shift
    every.new_image("key", shot.key, 4, shot.key_number + shift, fit_method="ORIGINAL")
    for strip in every:
        strip.colorspace_settings.name, strip.select = LINEAR, True
