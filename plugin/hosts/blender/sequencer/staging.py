"""Builds the self-test's shot in a temporary Blender scene."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ....self_test import KnownShot
from ..scenes import temporary_scene
from .baking import LINEAR
from .host import SequencerHost
from .strips import add_sequence, strips_of

# The first file of each sequence would be on this frame if it were not trimmed off.
_START = 11


@contextmanager
def stage(shot: KnownShot) -> Iterator[SequencerHost]:
    with temporary_scene() as scene:
        build(scene, shot)
        yield SequencerHost(scene, shot.folder)


def build(scene: Any, shot: KnownShot) -> None:
    scene.render.resolution_x, scene.render.resolution_y = shot.size
    scene.render.fps, scene.render.fps_base = round(shot.rate), 1
    strips = strips_of(scene.sequence_editor_create())
    shift = _START - shot.numbers.start
    sequences = {"plate": shot.plate, "plain": shot.plain, "moved": shot.moved}
    for channel, (name, files) in enumerate(sequences.items(), 1):
        strip = add_sequence(strips, name, files, shot.numbers, channel, _START)
        strip.frame_final_start = shot.used.start + shift
        strip.frame_final_end = shot.used.stop + shift
    strips["moved"].transform.offset_x = shot.shift
    strips.new_image("key", shot.key, 4, shot.key_number + shift, fit_method="ORIGINAL")
    for strip in strips:
        strip.colorspace_settings.name, strip.select = LINEAR, True
