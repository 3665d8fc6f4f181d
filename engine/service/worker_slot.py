"""Supervises one worker process, which is kept between jobs so that its model stays loaded."""

import threading
from collections.abc import Callable
from functools import partial

from pydantic import TypeAdapter

from mvoc.bridge.base.cores import Post
from mvoc.bridge.base.errors import interrupted
from mvoc.bridge.base.process import BINARY, ChildProcess, describe_exit
from mvoc.bridge.protocol.messages import Cancelled, Event, Failed, Notice, Outcome, Progress
from mvoc.engine.service.job_queue import JobQueue, QueuedJob
from mvoc.engine.service.policy import ALIVE, NEEDS_RESTART, STOP, TOO_LONG, WorkerPolicy

# These timeouts use the seconds passed to `tick`, so they pause while the machine sleeps.
STOP_TIMEOUT_S = 3
SILENCE_TIMEOUT_S = 120

_COMMAND = ["-m", "mvoc.engine.service.worker"]
_MESSAGES: TypeAdapter[Event | Outcome] = TypeAdapter(Event | Outcome)


class WorkerSlot:
    def __init__(self, jobs: JobQueue, post: Post) -> None:
        self._queue, self._post = jobs, post
        self.job: QueuedJob | None = None
        self._worker: ChildProcess | None = None
        # The generation counts workers, so that late output from a stopped worker is ignored.
        self._generation = 0
        self._needs_restart = False
        # This holds the payload of the outcome that the worker is about to send.
        self._payload = b""
        self._silent_s = 0.0
        self._stopping_s: float | None = None

    def start(self, job: QueuedJob, policy: WorkerPolicy) -> None:
        self.job, self._payload = job, b""
        self._queue.start(job)
        try:
            self._worker = self._worker or self._new_worker()
        except OSError as error:
            self._end(Failed(message=f"the engine could not start a worker ({error.strerror})."))
            return
        self._worker.send(policy.model_dump_json().encode())
        self._worker.send(job.work.replace(b"\n", b" "))

    def cancel(self) -> None:
        """Ask the worker to abandon its job. If it takes too long, `tick` stops the process."""
        if self._worker and self._stopping_s is None:
            self._worker.send(STOP)
            self._stopping_s = 0

    def tick(self, seconds: float) -> None:
        if self._worker and self.job:
            self._silent_s += seconds
            if self._stopping_s is not None:
                self._stopping_s += seconds
            if (self._stopping_s or 0) > STOP_TIMEOUT_S:
                self._stop_worker(lambda _status: Cancelled())
            elif self._silent_s > SILENCE_TIMEOUT_S:
                self._stop_worker(lambda _: Failed.of(interrupted("the engine's worker froze.")))

    def close(self) -> None:
        self._stop_worker(lambda _status: Cancelled())

    def _new_worker(self) -> ChildProcess:
        self._needs_restart = False
        on_line = partial(self._on_line, self._generation)
        return ChildProcess(_COMMAND, lambda line: self._post(partial(on_line, line)))

    def _on_line(self, generation: int, line: bytes | None) -> None:
        if generation != self._generation:
            return
        self._silent_s = 0
        if line is None:
            self._stop_worker(_crash)
        elif line.startswith(BINARY):
            self._payload = line.removeprefix(BINARY)
        elif line.strip() == NEEDS_RESTART:
            self._needs_restart = True
        elif line.strip() == TOO_LONG:
            self._defer()
        elif line.strip() != ALIVE and self.job:
            self._relay(self.job, _MESSAGES.validate_json(line))

    def _defer(self) -> None:
        if self._stopping_s is not None:
            self._end(Cancelled())
        elif self.job:
            self._queue.defer(self.job)
            self.job = None

    def _relay(self, job: QueuedJob, message: Event | Outcome) -> None:
        if isinstance(message, Progress | Notice):
            self._queue.report(job, message)
        elif self._needs_restart:
            self._stop_worker(lambda _status: message.replace(payload=self._payload))
        else:
            self._end(message.replace(payload=self._payload))

    def _stop_worker(self, outcome: Callable[[int | None], Outcome]) -> None:
        """Stop the worker on a thread, as that can take seconds, and only then end its job."""
        worker, self._worker, job = self._worker, None, self.job
        self._generation += 1

        def stop(worker: ChildProcess) -> None:
            worker.stop()
            if job:
                self._post(partial(self._end, outcome(worker.status)))

        if worker:
            threading.Thread(target=stop, args=(worker,)).start()

    def _end(self, outcome: Outcome) -> None:
        assert self.job
        self._queue.end(self.job, outcome)
        self.job, self._stopping_s, self._silent_s = None, None, 0


def _crash(status: int | None) -> Failed:
    ending = describe_exit(status)
    return Failed.of(interrupted(f"the engine's worker {ending}, perhaps for lack of memory."))
