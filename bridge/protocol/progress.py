"""Sends a render's progress to the client, and records timings and notices for the report."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mvoc.bridge.base.errors import LayerId
from mvoc.bridge.protocol.messages import Notice, Progress

REPORT_INTERVAL_S = 0.1

# A callback that receives the finished share of some work, from 0 to 1.
OnProgress = Callable[[float], None]
OnNotice = Callable[[str, LayerId | None], None]
Listener = Callable[[Progress | Notice], None]


class Reporter:
    """Sends events to `listen`, which may raise to stop the work."""

    def __init__(self, listen: Listener | None) -> None:
        self._send = listen or (lambda _event: None)
        self._thread, self._sent = threading.current_thread(), 0
        self.seconds: dict[str, float] = {}
        # The layer that each notice is about, by the notice's text.
        self.notices: dict[str, LayerId | None] = {}

    def notice(self, text: str, layer: LayerId | None = None) -> None:
        """Record a notice, and send it unless the same text has already been sent."""
        # Only the thread that made this reporter sends now. Other threads' notices are sent later.
        self.notices.setdefault(text, layer)
        if threading.current_thread() is self._thread:
            self._send_notices()

    def _send_notices(self) -> None:
        for text in list(self.notices)[self._sent :]:
            self._sent += 1
            self._send(Notice(text=text))

    @contextmanager
    def stage(self, name: str) -> Iterator[OnProgress]:
        """Time a stage, and yield a function to call with the share of it that is done."""
        start = last_sent = time.monotonic()

        def on_progress(done: float) -> None:
            nonlocal last_sent
            self._send_notices()
            now = time.monotonic()
            if 0 < done < 1 and now - last_sent >= REPORT_INTERVAL_S:
                last_sent = now
                seconds_left = (now - start) * (1 / done - 1)
                self._send(Progress(stage=name, done=done, seconds_left=seconds_left))

        self._send(Progress(stage=name, done=0, seconds_left=None))
        yield on_progress
        self._send_notices()
        self.seconds[name] = round(self.seconds.get(name, 0) + time.monotonic() - start, 3)
        self._send(Progress(stage=name, done=1, seconds_left=0))


def part_of(on_progress: OnProgress, index: int, count: int) -> OnProgress:
    """Return a callback for part `index` of `count` equal parts, which reports overall progress."""
    return lambda done: on_progress((index + done) / count)
