"""How many of this machine's cores a render may use, and the threads that use them."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any, Self, TypeVar

from mvoc.bridge.base.limits import MAX_THREADS

T = TypeVar("T")

# Queues a call to run on the thread that owns the state: the broker's, or the panel's.
Post = Callable[[Callable[[], None]], None]


def usable_cores() -> int:
    """A farm says how many are ours through OpenMP's variable."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return min(int(asked), MAX_THREADS)
    return min(os.cpu_count() or 1, 16)


class ThreadGroup:
    """A turn with some threads. Then work that has begun ends, and the rest is dropped."""

    def __init__(self, trade: str, count: int, prepare: Callable[[], None] | None = None) -> None:
        self._pool = _pool(trade, count, prepare)
        self._open: set[Future[Any]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        wait([future for future in list(self._open) if not future.cancel()])

    def submit(self, work: Callable[..., T], *arguments: object) -> Future[T]:
        future = self._pool.submit(work, *arguments)
        self._open.add(future)
        future.add_done_callback(self._open.discard)
        return future


@cache
def _pool(_trade: str, count: int, prepare: Callable[[], None] | None) -> ThreadPoolExecutor:
    """Threads are kept, since Python waits for ever for one that has no memory to start in."""
    return ThreadPoolExecutor(count, initializer=prepare)
