"""The number of cores that a render may use, and shared thread pools."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any, Self, TypeVar

from mvoc.bridge.base.limits import MAX_THREADS

T = TypeVar("T")

# A function that queues a call to run on the event loop of the engine's server or of the panel.
Post = Callable[[Callable[[], None]], None]


def usable_cores() -> int:
    """Return $OMP_NUM_THREADS, which farms set, or else the number of cores up to 16."""
    requested = os.environ.get("OMP_NUM_THREADS", "")
    if requested.isdecimal() and int(requested):
        return min(int(requested), MAX_THREADS)
    return min(os.cpu_count() or 1, 16)


class ThreadGroup:
    """Borrows a shared thread pool. On exit, cancels queued futures and waits for running ones."""

    def __init__(self, purpose: str, count: int, prepare: Callable[[], None] | None = None) -> None:
        self._pool = _pool(purpose, count, prepare)
        self._pending: set[Future[Any]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        wait([future for future in list(self._pending) if not future.cancel()])

    def submit(self, work: Callable[..., T], *arguments: object) -> Future[T]:
        future = self._pool.submit(work, *arguments)
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        return future


@cache
def _pool(_purpose: str, count: int, prepare: Callable[[], None] | None) -> ThreadPoolExecutor:
    """Keep one pool per purpose, because starting a new thread can hang when memory is full."""
    return ThreadPoolExecutor(count, initializer=prepare)
