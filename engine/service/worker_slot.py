"""One worker process and the job that it has. The worker stays, and so does its model."""

import threading
from binascii import a2b_base64
from collections.abc import Callable
from functools import partial

from pydantic import TypeAdapter

from mvoc.bridge.base.cores import Post
from mvoc.bridge.base.errors import interrupted
from mvoc.bridge.base.process import ChildProcess, describe_exit
from mvoc.bridge.protocol.messages import (
    Cancelled,
    Event,
    Failed,
    Notice,
    Outcome,
    Progress,
)
from mvoc.engine.service.job_queue import JobQueue, QueuedJob
from mvoc.engine.service.policy import ALIVE, PAYLOAD, SPENT, STOP, WorkerPolicy

# Counted in the broker's ticks, and so not while the machine sleeps.
STOP_TIMEOUT_S = 3
SILENCE_TIMEOUT_S = 120

_LINES: TypeAdapter[Event | Outcome] = TypeAdapter(Event | Outcome)


class WorkerSlot:
    def __init__(self, jobs: JobQueue, post: Post) -> None:
        self._queue, self._post = jobs, post
        self.order: QueuedJob | None = None
        self._worker: ChildProcess | None = None
        # Tells a worker's lines from the last words of one that it replaced.
        self._generation = 0
        self._is_spent = False
        # The payload of the outcome that the worker is about to send.
        self._payload = b""
        self._silent_s = 0.0
        self._stopping_s: float | None = None

    def start(self, order: QueuedJob, policy: WorkerPolicy) -> None:
        work, self.order = order.work, order
        self._payload = b""
        self._queue.start(order)
        try:
            self._worker = self._worker or self._new_worker()
        except OSError as error:
            self._end(Failed(message=f"the engine could not start a worker ({error.strerror})."))
            return
        self._worker.send(policy.model_dump_json().encode())
        self._worker.send(work.replace(b"\n", b" "))

    def cancel(self) -> None:
        """Asked first, since a worker that stops by itself keeps its model."""
        if self._worker and self._stopping_s is None:
            self._worker.send(STOP)
            self._stopping_s = 0

    def tick(self, seconds: float) -> None:
        if self._worker and self.order:
            self._silent_s += seconds
            if self._stopping_s is not None:
                self._stopping_s += seconds
            if (self._stopping_s or 0) > STOP_TIMEOUT_S:
                self._retire(lambda _status: Cancelled())
            elif self._silent_s > SILENCE_TIMEOUT_S:
                self._retire(lambda _: Failed.of(interrupted("the engine's worker froze.")))

    def close(self) -> None:
        self._retire(lambda _status: Cancelled())

    def _new_worker(self) -> ChildProcess:
        generation, self._is_spent = self._generation, False
        return ChildProcess(
            ["-m", "mvoc.engine.service.worker"],
            lambda line: self._post(partial(self._on_line, generation, line)),
        )

    def _on_line(self, generation: int, line: bytes | None) -> None:
        if generation != self._generation:
            return
        self._silent_s = 0
        if line is None:
            self._retire(_crash)
        elif line.startswith(PAYLOAD):
            self._payload = a2b_base64(memoryview(line)[len(PAYLOAD) :])
        elif line.strip() == SPENT:
            self._is_spent = True
        elif line.strip() != ALIVE and self.order:
            self._relay(self.order, _LINES.validate_json(line))

    def _relay(self, order: QueuedJob, news: Event | Outcome) -> None:
        if isinstance(news, Progress | Notice):
            self._queue.report(order, news)
        elif self._is_spent:
            self._retire(lambda _status: news.replace(payload=self._payload))
        else:
            self._end(news.replace(payload=self._payload))

    def _retire(self, outcome: Callable[[int | None], Outcome]) -> None:
        """That can take seconds, so a thread does it. The job ends once nothing more is written."""
        worker, self._worker, order = self._worker, None, self.order
        self._generation += 1

        def stop(worker: ChildProcess) -> None:
            worker.stop()
            if order:
                self._post(partial(self._end, outcome(worker.status)))

        if worker:
            threading.Thread(target=stop, args=(worker,)).start()

    def _end(self, outcome: Outcome) -> None:
        assert self.order
        self._queue.end(self.order, outcome)
        self.order, self._stopping_s, self._silent_s = None, None, 0


def _crash(status: int | None) -> Failed:
    ending = describe_exit(status)
    return Failed.of(interrupted(f"the engine's worker {ending}, perhaps for lack of memory."))
