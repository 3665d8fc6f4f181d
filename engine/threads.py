"""Spreads a shot's frames over the cores. Decoding, OpenCV and numpy all let other threads run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from mvoc.bridge.cores import usable_cores
from mvoc.engine.boxes import Size

T = TypeVar("T")
R = TypeVar("R")

# A frame in hand takes about 60 bytes a pixel, so this keeps them all within some 4 GB.
_MOST_PIXELS_IN_HAND = 70e6


def frames_at_once(size: Size) -> int:
    return max(min(usable_cores(), int(_MOST_PIXELS_IN_HAND / (size[0] * size[1]))), 1)


@contextmanager
def frame_pool(size: Size) -> Iterator[ThreadPoolExecutor]:
    """On the way out, work that has begun ends and the rest is dropped."""
    pool = ThreadPoolExecutor(frames_at_once(size))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(work: Callable[[T], R], frames: Iterable[T], size: Size) -> Iterator[R]:
    """The results in order, with only a few worked out before they are asked for."""
    begun: deque[Future[R]] = deque()
    with frame_pool(size) as pool:
        for frame in frames:
            begun.append(pool.submit(work, frame))
            if len(begun) > frames_at_once(size):
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
