"""An mvoc node in Nuke as a host: its inputs are the layers, and results are built inside it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import nuke

from ...host import ComposeError, HostLayer, Result, Role, Selection
from . import colour, inputs, panel, reads, script, tree
from .baking import NodeBaker


class NukeHost:
    def __init__(self, node: Any, needs_key: bool = True) -> None:
        self._node, self._needs_key = node, needs_key
        # Remember which element inputs were used, as the artist may rewire them mid-render.
        self._slots: list[int] = []
        self.program_folder = script.program_folder()

    def selection(self) -> Selection:
        if len(nuke.views()) > 1:
            raise ComposeError("mvoc composes one view. Work on each eye in a script of its own.")
        with script.full_size():
            elements = inputs.elements(self._node)
            layers = list(self._layers(elements))
        self._slots = [each.slot for each in elements]
        return Selection(
            name=self._node.name(),
            folder=self._folder(),
            rate=nuke.root().fps(),
            layers=layers,
            settings=panel.settings(self._node),
            colour_config=colour.config(),
            split_passes=True,
            working_space=colour.working_space(),
        )

    def place(self, result: Result, selection: Selection) -> NodeBaker:
        with self._undo_context(result), script.full_size():
            tree.add(self._node, result, self._slots)
        return NodeBaker(self._node, "plate")

    def _undo_context(self, result: Result) -> AbstractContextManager[None]:
        return script.undo_step(f"mvoc {'preview' if result.is_preview else result.version}")

    def _layers(self, elements: list[inputs.ElementInput]) -> Iterator[HostLayer]:
        node, plate = self._node, inputs.plate(self._node)
        frames = panel.chosen_frames(node) or _frames_of(plate)
        yield _layer("plate", plate, frames)
        for each in elements:
            visible = reads.visible_frames(each.picture, frames)
            yield _layer("element", each.picture, visible)
            if each.matte is not None:
                yield _layer("matte", each.matte, visible)
        if node.input(inputs.HOLDOUT) is not None:
            yield _layer("holdout", node.input(inputs.HOLDOUT), frames)
        if node.input(inputs.DEPTH) is not None:
            yield _layer("depth", node.input(inputs.DEPTH), frames)
        yield from self._keys(frames)

    def _keys(self, frames: range) -> Iterator[HostLayer]:
        key, keyed = self._node.input(inputs.KEY), panel.key_frames(self._node)
        chosen = panel.settings(self._node)
        # No key is needed for a plain paste, or if the `change` setting says what to change.
        if key is None and (chosen["method"] == "paste" or chosen["change"].strip()):
            return
        if key is None or not keyed:
            if not self._needs_key:
                return
            raise ComposeError("no frame is keyed. Go to one, and press Key this frame.")
        for frame in keyed:
            if frame not in frames:
                raise ComposeError(
                    f"key frame {frame} is outside the shot, {frames[0]}-{frames[-1]}. "
                    "Take it out of the key frames."
                )
            yield _layer("key", key, range(frame, frame + 1))

    def _folder(self) -> Path:
        chosen, saved = self._node["results"].evaluate(), nuke.root()["name"].getText()
        if not chosen and not saved:
            raise ComposeError("save the script first, or choose a results folder.")
        folder = Path(script.absolute(chosen)) if chosen else Path(saved).absolute().parent / "mvoc"
        if set("#%") & set(str(folder)):
            raise ComposeError(
                f"{folder}: Nuke takes # and % for a frame number. Choose another results folder."
            )
        return folder


def _frames_of(plate: Any) -> range:
    """Return the plate's frame range, or the script's if the plate is a still."""
    timed = plate if plate.lastFrame() > plate.firstFrame() else nuke.root()
    return range(timed.firstFrame(), timed.lastFrame() + 1)


def _layer(role: Role, source: Any, frames: range) -> HostLayer:
    footage = reads.footage_of(source, role, frames)
    return HostLayer(role, source.name(), frames, footage, NodeBaker(source, role))
