"""Shows a render's progress: a bar on a terminal, and a line now and then in a log."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bars

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.client.client import Client
from mvoc.bridge.protocol.messages import RESUME, Done, Notice, Progress
from mvoc.bridge.work.kinds import Work

LOG_INTERVAL_S = 5


def follow(engine: Client, work: Work) -> Done:
    try:
        with ProgressDisplay() as display:
            return engine.run(work, display.show)
    except KeyboardInterrupt:
        raise MvocError(f"cancelled. {RESUME}") from None


class ProgressDisplay:
    def __init__(self) -> None:
        self._console = Console(
            stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        columns = TextColumn("{task.description:<17}"), BarColumn(), TaskProgressColumn()
        self._bars = Bars(
            *columns,
            TextColumn("{task.fields[left]}"),
            console=self._console,
            transient=True,
            disable=not self._console.is_interactive,
        )
        self._stages: dict[str, TaskID] = {}
        self._logged_at: dict[str, float] = {}

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.stop()

    def show(self, news: Progress | Notice) -> None:
        if isinstance(news, Notice):
            self._console.print(f"Note: {news.text}")
        elif self._console.is_interactive:
            if news.stage not in self._stages:
                self._stages[news.stage] = self._bars.add_task(news.stage, total=1, left="")
            self._bars.update(self._stages[news.stage], completed=news.done, left=_time_left(news))
        elif news.done > 0 and self._is_due(news.stage):
            self._console.print(f"{news.stage}: {news.done:.0%} {_time_left(news)}".strip())

    def _is_due(self, stage: str) -> bool:
        now = time.monotonic()
        due = stage not in self._logged_at or now - self._logged_at[stage] >= LOG_INTERVAL_S
        if due:
            self._logged_at[stage] = now
        return due


def _time_left(news: Progress) -> str:
    return f"({timedelta(seconds=round(news.seconds_left))} left)" if news.seconds_left else ""
