"""A cache that keeps the latest result of each kind of work until that work's inputs change."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Speeds up the viewer, which asks for the same frame again with one value changed."""

    def __init__(self) -> None:
        self._last: dict[Hashable, tuple[object, Any]] = {}

    def get(self, kind: Hashable, inputs: object, make: Callable[[], T]) -> T:
        if kind not in self._last or self._last[kind][0] != inputs:
            # Free the old result first, as it may be a whole picture.
            self._last.pop(kind, None)
            self._last[kind] = inputs, make()
        result: T = self._last[kind][1]
        return result
