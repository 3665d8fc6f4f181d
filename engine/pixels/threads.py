"""Spreads a shot's frames over the cores. Decoding, OpenCV and numpy all let other threads run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

import cv2

from mvoc.bridge.base.cores import ThreadGroup, usable_cores
from mvoc.engine.pixels.boxes import Size

T = TypeVar("T")
R = TypeVar("R")

# A frame in hand takes about 60 bytes a pixel, so this keeps them all within some 4 GB.
_MOST_PIXELS_IN_HAND = 70e6


def disable_ipp() -> None:
    """For this thread. IPP picks its code by processor and by memory alignment."""
    cv2.ipp.setUseIPP(False)


def frames_at_once(size: Size) -> int:
    return max(min(usable_cores(), int(_MOST_PIXELS_IN_HAND / (size[0] * size[1]))), 1)


def share_cores(size: Size, frames: int) -> None:
    """OpenCV gets those that whole frames leave idle."""
    cv2.setNumThreads(usable_cores() // min(frames_at_once(size), frames))


def frame_threads(size: Size) -> ThreadGroup:
    return ThreadGroup("frames", frames_at_once(size), disable_ipp)


def map_ahead(work: Callable[[T], R], frames: Iterable[T], size: Size) -> Iterator[R]:
    """The results in order, with only a few worked out before they are asked for."""
    begun: deque[Future[R]] = deque()
    with frame_threads(size) as threads:
        for frame in frames:
            begun.append(threads.submit(work, frame))
            if len(begun) > frames_at_once(size):
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
