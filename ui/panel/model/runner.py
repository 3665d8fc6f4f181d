"""Runs slow work on background threads, and posts the results back to the UI thread."""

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
Callback = Callable[[], None]


class PrivateEngine:
    """An engine process for one thread. It starts on first use, and keeps its model loaded."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._client: Client | None = None

    def client(self) -> Client:
        self._client = self._client or self._stack.enter_context(private_engine())
        return self._client

    def close(self) -> None:
        self._client = None
        self._stack.close()

    def handle_error(self, error: Exception) -> MvocError:
        """Return the error for display. Also close the engine, unless the input was at fault."""
        if debugging():
            traceback.print_exception(error)
        if not isinstance(error, InputError):
            self.close()
        return explain(error)


class BackgroundTask:
    def __init__(self, label: str, engine: PrivateEngine, changed: Callback) -> None:
        self.label, self._engine, self._changed = label, engine, changed
        self.progress: Progress | None = None
        # `stack` holds any connection to a shared engine. The runner closes it when the work ends.
        self.stack, self.is_cancelled = ExitStack(), False

    def __str__(self) -> str:
        if self.is_cancelled or self.progress is None:
            return "cancelling" if self.is_cancelled else self.label
        minutes, seconds = divmod(round(self.progress.seconds_left or 0), 60)
        left = f", {minutes}:{seconds:02d} left" if self.progress.seconds_left else ""
        return f"{self.label}: {self.progress}{left}"

    def engine(self, address: str | None = None) -> Client:
        """Return the shared engine at `address`, or else this thread's private engine."""
        shared = self.stack.enter_context(shared_engine(address)) if address else None
        client = shared or self._engine.client()
        client.check_cancelled = self.check_cancelled
        return client

    def check_cancelled(self) -> None:
        if self.is_cancelled:
            raise KeyboardInterrupt

    def on_progress(self, message: Progress | Notice) -> None:
        if isinstance(message, Progress):
            self.progress = message
        self._changed()
        self.check_cancelled()


class Runner:
    """A background thread that runs tasks one at a time, in order."""

    def __init__(self, post: Post, changed: Callback) -> None:
        self.post, self._changed = post, changed
        self._thread, self._engine = ThreadPoolExecutor(1), PrivateEngine()
        self.tasks: list[BackgroundTask] = []

    def run(
        self,
        label: str,
        work: Callable[[BackgroundTask], T],
        on_done: Callable[[T], None] = lambda _result: None,
        on_error: Callable[[MvocError], None] = lambda _error: None,
    ) -> BackgroundTask:
        """Queue `work`. Unless it is cancelled, `on_done` or `on_error` runs on the UI thread."""
        task = BackgroundTask(label, self._engine, partial(self.post, self._changed))

        def attempt() -> Callback:
            try:
                with task.stack:
                    task.check_cancelled()
                    return partial(on_done, work(task))
            except KeyboardInterrupt:
                return lambda: None
            except Exception as error:
                return partial(on_error, self._engine.handle_error(error))

        self.tasks.append(task)
        self._thread.submit(lambda: self.post(partial(self._end, task, attempt())))
        self._changed()
        return task

    def is_running(self, label: str) -> bool:
        return any(task.label == label for task in self.tasks)

    def cancel(self, label: str | None = None) -> None:
        for task in self.tasks:
            task.is_cancelled |= label in (None, task.label)

    def close(self) -> None:
        """Let the thread end after its queued tasks. Do not wait; Python waits for it at exit."""
        self._thread.submit(self._engine.close)
        self._thread.shutdown(wait=False)

    def _end(self, task: BackgroundTask, callback: Callback) -> None:
        self.tasks.remove(task)
        if not task.is_cancelled:
            callback()
        self._changed()
