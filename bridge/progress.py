"""Tells the client how far a render is, and keeps the timings and notices for its report."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mvoc.bridge.protocol import Notice, Progress

REPORT_INTERVAL_S = 0.1


class Reporter:
    def __init__(self, tell: Callable[[Progress | Notice], None]) -> None:
        """`tell` may raise, to stop the work."""
        self._tell = tell
        self.seconds: dict[str, float] = {}
        self.notices: list[str] = []

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)
            self._tell(Notice(text=text))

    @contextmanager
    def stage(self, name: str) -> Iterator[Callable[[float], None]]:
        """Yields a function to call with the share of the stage that is done."""
        start = told = time.monotonic()

        def reached(done: float) -> None:
            nonlocal told
            now = time.monotonic()
            if 0 < done < 1 and now - told >= REPORT_INTERVAL_S:
                told = now
                self._tell(
                    Progress(stage=name, done=done, seconds_left=(now - start) * (1 / done - 1))
                )

        self._tell(Progress(stage=name, done=0, seconds_left=None))
        yield reached
        self.seconds[name] = round(time.monotonic() - start, 3)
        self._tell(Progress(stage=name, done=1, seconds_left=0))
