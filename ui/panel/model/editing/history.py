"""The undo stack. Shots are immutable, so each step simply stores the whole shot."""

from typing import NamedTuple

from mvoc.bridge.shot.shot import Shot

_MAX_STEPS = 500


class UndoEntry(NamedTuple):
    label: str
    shot: Shot | None


class History:
    def __init__(self, shot: Shot | None) -> None:
        self._done, self._undone = [UndoEntry("", shot)], list[UndoEntry]()
        self._gesture: object = None

    @property
    def shot(self) -> Shot | None:
        return self._done[-1].shot

    @property
    def undo_label(self) -> str:
        return self._done[-1].label if len(self._done) > 1 else ""

    @property
    def redo_label(self) -> str:
        return self._undone[-1].label if self._undone else ""

    def add(self, label: str, shot: Shot, gesture: object = None) -> None:
        """Add an undo step. Edits that pass the same `gesture`, as in a drag, share one step."""
        if gesture is not None and gesture is self._gesture:
            self._done.pop()
        self._done = [*self._done[-_MAX_STEPS:], UndoEntry(label, shot)]
        self._undone, self._gesture = [], gesture

    def undo(self) -> None:
        if self.undo_label:
            self._undone.append(self._done.pop())
        self._gesture = None

    def redo(self) -> None:
        if self._undone:
            self._done.append(self._undone.pop())
        self._gesture = None
