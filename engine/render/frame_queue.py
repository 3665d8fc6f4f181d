"""Renders frames on other threads, each as soon as the analysis that it needs is there."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cache

from mvoc.bridge.base.cores import ThreadGroup
from mvoc.bridge.protocol.progress import OnProgress


class FrameQueue:
    def __init__(
        self,
        threads: ThreadGroup,
        render: Callable[[int], None],
        frames: list[int],
        needs: Callable[[int], Sequence[str]],
    ) -> None:
        self._threads, self._render, self.frames, self._needs = threads, render, frames, needs
        self._begun: dict[int, Future[None]] = {}

    def start_ready(self, is_done: Callable[[str], bool]) -> None:
        """A frame that has failed stops the render now, and not once the model has finished."""
        for future in filter(Future.done, self._begun.values()):
            future.result()
        is_done = cache(is_done)
        for frame in self.frames:
            if frame not in self._begun and all(map(is_done, self._needs(frame))):
                self._begun[frame] = self._threads.submit(self._render, frame)

    def finish(self, on_progress: OnProgress) -> None:
        self.start_ready(lambda _task: True)
        for count, future in enumerate(self._begun.values(), 1):
            future.result()
            on_progress(count / len(self.frames))
