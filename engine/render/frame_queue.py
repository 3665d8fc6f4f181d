"""Renders frames on other threads, each as soon as the analysis that it needs is stored."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cache

from mvoc.bridge.base.cores import ThreadGroup
from mvoc.bridge.protocol.progress import OnProgress


@dataclass
class FrameQueue:
    """The frames to render. `needs(frame)` names the analysis tasks that must finish first."""

    threads: ThreadGroup
    render: Callable[[int], None]
    frames: list[int]
    needs: Callable[[int], Sequence[str]]
    _started: dict[int, Future[None]] = field(default_factory=dict)

    def start_ready(self, is_done: Callable[[str], bool]) -> None:
        """Start the frames whose tasks are done. First raise the error of any failed frame."""
        for future in filter(Future.done, self._started.values()):
            future.result()
        is_done = cache(is_done)
        for frame in self.frames:
            if frame not in self._started and all(map(is_done, self.needs(frame))):
                self._started[frame] = self.threads.submit(self.render, frame)

    def finish(self, on_progress: OnProgress) -> None:
        """Start all remaining frames, and wait for them. The analysis must be complete."""
        self.start_ready(lambda _task: True)
        for count, future in enumerate(self._started.values(), 1):
            future.result()
            on_progress(count / len(self.frames))
