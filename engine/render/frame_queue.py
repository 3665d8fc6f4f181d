"""Renders frames on other threads, each as soon as the analysis that it needs is stored."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cache

from mvoc.bridge.base.cores import ThreadGroup
from mvoc.bridge.protocol.progress import OnProgress

_GROUP_FRAMES = 32

# A `Prepare` function makes sure that the named tasks are done, and reports while it works.
Prepare = Callable[[Sequence[str], OnProgress], None]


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

    def finish(self, prepare: Prepare, on_progress: OnProgress) -> None:
        """Start the remaining frames in order, each once its tasks are done, and wait for all."""
        running = deque(self._started.values())

        def report(_share: float = 0) -> None:
            while running and running[0].done():
                running.popleft().result()
            on_progress((len(self._started) - len(running)) / len(self.frames))

        for frame in self.frames:
            if frame not in self._started:
                prepare(self.needs(frame), report)
                self._started[frame] = self.threads.submit(self.render, frame)
                running.append(self._started[frame])
        while running:
            running[0].result()
            report()


def outwards(frames: list[int], key: int) -> list[int]:
    """Order frames as they are tracked: on from a key, then back from it a group at a time."""
    # Each group runs forwards, as a movie is slow to read backwards.
    return sorted(frames, key=lambda x: (max((key - x - 1) // _GROUP_FRAMES + 1, 0), x))
