"""Slow work, off the panel's thread. Results come back on it, through `post`."""

import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from mvoc.bridge.base.cores import Post
from mvoc.bridge.base.errors import InputError, MvocError, explain
from mvoc.bridge.base.process import debugging
from mvoc.bridge.client.client import Client, private_engine
from mvoc.bridge.client.remote import shared_engine
from mvoc.bridge.protocol.messages import Notice, Progress

T = TypeVar("T")


class Engines:
    """For one thread: a private engine that stays, and so keeps its model, until it fails."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._own: Client | None = None

    def own(self) -> Client:
        self._own = self._own or self._stack.enter_context(private_engine())
        return self._own

    def close(self) -> None:
        self._own = None
        self._stack.close()

    def failed(self, error: Exception) -> MvocError:
        """The next call starts a new engine, in case it was the engine that failed."""
        if debugging():
            traceback.print_exception(error)
        if not isinstance(error, InputError):
            self.close()
        return explain(error)


class BackgroundTask:
    """One piece of work, as the panel sees it and as the work itself does."""

    def __init__(self, label: str, engines: Engines, changed: Callable[[], None]) -> None:
        self.label, self._engines, self._changed = label, engines, changed
        self.progress: Progress | None = None
        self.notices: list[str] = []
        self.error: MvocError | None = None
        self.is_running = True
        self.stack, self._cancelled = ExitStack(), threading.Event()

    def __str__(self) -> str:
        if self.is_cancelled or self.progress is None:
            return "cancelling" if self.is_cancelled else self.label
        minutes, seconds = divmod(round(self.progress.seconds_left or 0), 60)
        left = f", {minutes}:{seconds:02d} left" if self.progress.seconds_left else ""
        return f"{self.label}: {self.progress}{left}"

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled.is_set()

    def cancel(self) -> None:
        self._cancelled.set()

    def engine(self, address: str | None = None) -> Client:
        client = (
            self.stack.enter_context(shared_engine(address)) if address else self._engines.own()
        )
        client.check_cancelled = self.check_cancelled
        return client

    def check_cancelled(self) -> None:
        if self.is_cancelled:
            raise KeyboardInterrupt

    def listen(self, news: Progress | Notice) -> None:
        if isinstance(news, Notice):
            self.notices.append(news.text)
        else:
            self.progress = news
        self._changed()
        self.check_cancelled()


class Runner:
    """A thread that takes tasks in order."""

    def __init__(self, post: Post, changed: Callable[[], None]) -> None:
        self._post, self._changed = post, changed
        self._thread, self._engines = ThreadPoolExecutor(1), Engines()
        self.tasks: list[BackgroundTask] = []

    def run(
        self,
        label: str,
        work: Callable[[BackgroundTask], T],
        then: Callable[[T], None] = lambda _result: None,
        otherwise: Callable[[MvocError], None] = lambda _error: None,
    ) -> BackgroundTask:
        """Neither is called for a task that is cancelled."""
        task = BackgroundTask(label, self._engines, partial(self._post, self._changed))

        def attempt() -> Callable[[], None]:
            try:
                with task.stack:
                    task.check_cancelled()
                    return partial(then, work(task))
            except KeyboardInterrupt:
                return lambda: None
            except Exception as error:
                task.error = self._engines.failed(error)
                return partial(otherwise, task.error)

        self.tasks.append(task)
        self._thread.submit(lambda: self._post(partial(self._end, task, attempt())))
        self._changed()
        return task

    def cancel(self) -> None:
        for task in self.tasks:
            task.cancel()

    def close(self) -> None:
        """It returns at once. The process ends when the thread has."""
        self._thread.submit(self._engines.close)
        self._thread.shutdown(wait=False)

    def _end(self, task: BackgroundTask, conclude: Callable[[], None]) -> None:
        task.is_running = False
        self.tasks.remove(task)
        if not task.is_cancelled:
            conclude()
        self._changed()
