"""A Hiero sequence as a host: reads the selected track items, and adds results as new tracks."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from hiero import core, ui

from ... import timeline
from ...host import ComposeError, HostLayer, Result, Selection
from . import colour, items, placing, refusals, settings
from .baking import HieroBaker, program_folder, size_of


class HieroHost:
    def __init__(self, sequence: Any, selected: list[Any], folder: Path | None = None) -> None:
        self._sequence, self._selected, self._folder = sequence, selected, folder
        viewer = ui.currentViewer()
        self._playhead = viewer.time() if viewer else 0
        self.program_folder = program_folder()

    @classmethod
    def of(cls, editor: Any) -> HieroHost:
        return cls(editor.sequence(), list(editor.selection()))

    def selection(self) -> Selection:
        sequence = self._sequence
        if not isinstance(sequence, core.Sequence):
            raise ComposeError("this timeline shows a source clip. Open the sequence.")
        project = sequence.project()
        if not self._folder and not project.path():
            raise ComposeError("save the project first: results go beside it.")
        clips = items.clips_near(sequence, self._selected, self._playhead)
        folder = self._folder or Path(project.path()).parent / "mvoc"
        rate = sequence.framerate().toFloat()
        selection = timeline.select(clips, self._playhead, size_of(sequence), rate, folder)
        track_items = _items(selection.layers)
        for item, layer in zip(track_items, selection.layers):
            refusals.check_layer(item, layer.role)
        refusals.check_between(track_items)
        # Call this only for its checks, so that a locked track is reported before the render.
        placing.find_neighbours(track_items)
        values, config = settings.load(project), colour.config_of(project, self.program_folder)
        space = colour.working_space(project)
        return replace(selection, settings=values, colour_config=config, working_space=space)

    def place(self, result: Result, selection: Selection) -> HieroBaker:
        plate = selection.plate
        baked_space = None if plate.footage else plate.baker.colour_space
        return HieroBaker.of(placing.place(result, _items(selection.layers), baked_space))


def _items(layers: list[HostLayer]) -> list[Any]:
    return [layer.baker.find() for layer in layers if isinstance(layer.baker, HieroBaker)]
