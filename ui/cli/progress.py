"""Shows progress: as bars on a terminal, or as a line now and then in a log."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bars

from mvoc.bridge.base.errors import interrupted
from mvoc.bridge.protocol.messages import Notice, Progress

LOG_INTERVAL_S = 5


class ProgressDisplay:
    """A display whose `show` is the API's `on_progress`. Its `with` block makes Ctrl-C an error."""

    def __init__(self) -> None:
        self._console = Console(
            stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        self._bars: Bars | None = None
        self._stages: dict[str, TaskID] = {}
        self._log_after: dict[str, float] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.clear()
        if error_type is KeyboardInterrupt:
            raise interrupted("cancelled.") from None

    def clear(self) -> None:
        if self._bars:
            self._bars.stop()
        self._bars, self._stages, self._log_after = None, {}, {}

    def show(self, event: Progress | Notice) -> None:
        if isinstance(event, Notice):
            self._console.print(str(event))
        elif self._console.is_interactive:
            self._draw(event)
        elif event.done > 0 and time.monotonic() >= self._log_after.get(event.stage, 0):
            self._log_after[event.stage] = time.monotonic() + LOG_INTERVAL_S
            self._console.print(f"{event.stage}: {event.done:.0%} {_time_left(event)}".strip())

    def _draw(self, event: Progress) -> None:
        if self._bars is None:
            name, left = TextColumn("{task.description:<17}"), TextColumn("{task.fields[left]}")
            columns = name, BarColumn(), TaskProgressColumn(), left
            self._bars = Bars(*columns, console=self._console, transient=True)
            self._bars.start()
        if event.stage not in self._stages:
            self._stages[event.stage] = self._bars.add_task(event.stage, total=1, left="")
        self._bars.update(self._stages[event.stage], completed=event.done, left=_time_left(event))


def _time_left(event: Progress) -> str:
    return f"({timedelta(seconds=round(event.seconds_left))} left)" if event.seconds_left else ""
