"""A sequence as a host: its selection, and where results go."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from hiero import core, ui

from ... import timeline
from ...host import ComposeError, Layer, Result, Selection
from . import colour, items, placing, refusals, settings
from .baking import ItemBaker, home, size_of


class HieroHost:
    def __init__(
        self, sequence: Any, selected: list[Any], playhead: int, folder: Path | None = None
    ) -> None:
        self._sequence, self._selected, self._playhead = sequence, selected, playhead
        self._folder = folder
        self.home = home()

    @classmethod
    def of(cls, editor: Any) -> HieroHost:
        viewer = ui.currentViewer()
        return cls(editor.sequence(), list(editor.selection()), viewer.time() if viewer else 0)

    def selection(self) -> Selection:
        sequence = self._sequence
        if not isinstance(sequence, core.Sequence):
            raise ComposeError("this timeline is a source clip's. Open the sequence.")
        project = sequence.project()
        if not self._folder and not project.path():
            raise ComposeError("save the project first: results go beside it.")
        clips = items.clips_near(sequence, self._selected, self._playhead)
        stack = timeline.choose_layers(clips, self._playhead, size_of(sequence))
        found = _items(stack.layers)
        for item, layer in zip(found, stack.layers):
            refusals.check_layer(item, layer.role)
        refusals.check_between(found)
        # Now, rather than after the render.
        placing.find_room(found)
        return Selection(
            name=stack.plate.name,
            folder=self._folder or Path(project.path()).parent / "mvoc",
            rate=sequence.framerate().toFloat(),
            layers=stack.layers,
            settings=settings.load(project),
            colour_config=colour.config_of(project, self.home),
            size=stack.size,
        )

    def place(self, result: Result, selection: Selection) -> ItemBaker:
        plate = selection.plate
        baked_space = None if plate.footage else plate.baker.colour_space
        return ItemBaker.of(placing.place(result, _items(selection.layers), baked_space))


def _items(layers: list[Layer]) -> list[Any]:
    return [layer.baker.find() for layer in layers if isinstance(layer.baker, ItemBaker)]
