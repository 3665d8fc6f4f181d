"""Processes frames in parallel. Threads suffice, as decoding, OpenCV and numpy release the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

import cv2

from mvoc.bridge.base.cores import ThreadGroup, usable_cores
from mvoc.engine.pixels.boxes import Size

T = TypeVar("T")
R = TypeVar("R")

# A frame in progress takes about 60 bytes a pixel, so this limit keeps memory use to about 4 GB.
_MAX_PIXELS_AT_ONCE = 70e6

_own = threading.local()


def disable_ipp() -> None:
    """Turn off Intel IPP on this thread: its results vary with processor and memory alignment."""
    cv2.ipp.setUseIPP(False)


def frames_at_once(size: Size) -> int:
    return max(min(usable_cores(), int(_MAX_PIXELS_AT_ONCE / (size[0] * size[1]))), 1)


def share_cores(size: Size, frames: int) -> None:
    """Give OpenCV the cores that the frame threads leave idle."""
    cv2.setNumThreads(usable_cores() // min(frames_at_once(size), frames))


def frame_threads(size: Size) -> ThreadGroup:
    return ThreadGroup("frames", frames_at_once(size), _join_pool)


def map_ahead(work: Callable[[T], R], frames: Iterable[T], size: Size) -> Iterator[R]:
    """Yield `work(frame)` in order, computing only a few results ahead on the frame threads."""
    pending: deque[Future[R]] = deque()
    with frame_threads(size) as threads:
        for frame in frames:
            pending.append(threads.submit(work, frame))
            if len(pending) > frames_at_once(size):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def map_at_once(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Work on the parts of one picture in parallel, unless this thread is itself one of a pool."""
    if usable_cores() == 1 or getattr(_own, "is_pooled", False):
        return [*map(work, items)]
    with ThreadGroup("parts", usable_cores(), _join_pool) as threads:
        return [future.result() for future in [threads.submit(work, each) for each in items]]


def _join_pool() -> None:
    disable_ipp()
    _own.is_pooled = True
