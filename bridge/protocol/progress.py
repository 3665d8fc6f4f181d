"""Tells the client how far a render is, and keeps the timings and notices for its report."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mvoc.bridge.protocol.messages import Notice, Progress

REPORT_INTERVAL_S = 0.1

# Takes the share of some work that is done, from 0 to 1.
OnProgress = Callable[[float], None]


class Reporter:
    def __init__(self, send: Callable[[Progress | Notice], None]) -> None:
        """`tell` may raise, to stop the work."""
        self._tell, self._thread, self._told = send, threading.current_thread(), 0
        self.seconds: dict[str, float] = {}
        self.notices: list[str] = []

    def notice(self, text: str) -> None:
        """From another thread, it waits for this one's next word."""
        if text not in self.notices:
            self.notices.append(text)
        if threading.current_thread() is self._thread:
            self._tell_notices()

    def _tell_notices(self) -> None:
        for text in self.notices[self._told :]:
            self._told += 1
            self._tell(Notice(text=text))

    @contextmanager
    def stage(self, name: str) -> Iterator[Callable[[float], None]]:
        """Yields a function to call with the share of the stage that is done."""
        start = told = time.monotonic()

        def on_progress(done: float) -> None:
            nonlocal told
            self._tell_notices()
            now = time.monotonic()
            if 0 < done < 1 and now - told >= REPORT_INTERVAL_S:
                told = now
                self._tell(
                    Progress(stage=name, done=done, seconds_left=(now - start) * (1 / done - 1))
                )

        self._tell(Progress(stage=name, done=0, seconds_left=None))
        yield on_progress
        self._tell_notices()
        self.seconds[name] = round(time.monotonic() - start, 3)
        self._tell(Progress(stage=name, done=1, seconds_left=0))
