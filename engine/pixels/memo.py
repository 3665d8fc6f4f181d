"""Keeps the last result of each kind of work, for as long as what it rests on stays the same."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """A render asks for everything once. A viewer asks again with one value changed."""

    def __init__(self) -> None:
        self._last: dict[Hashable, tuple[object, Any]] = {}

    def get(self, kind: Hashable, basis: object, make: Callable[[], T]) -> T:
        if kind not in self._last or self._last[kind][0] != basis:
            # The old one goes first, as it may be a whole picture.
            self._last.pop(kind, None)
            self._last[kind] = basis, make()
        result: T = self._last[kind][1]
        return result
