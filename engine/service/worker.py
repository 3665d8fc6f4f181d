"""A worker process: reads jobs from the engine's broker, and writes events back, as JSON lines."""

import ctypes
import os
import platform
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

from mvoc.bridge.base.atomic import discard_unfinished
from mvoc.bridge.base.errors import MvocError, explain
from mvoc.bridge.base.process import ParentPipe
from mvoc.bridge.protocol.messages import Cancelled, Event, Failed, Outcome
from mvoc.bridge.protocol.progress import Reporter
from mvoc.engine.service.policy import (
    ALIVE,
    NEEDS_RESTART,
    STOP,
    TOO_LONG,
    TooLongError,
    WorkerPolicy,
)

_MIN_CPU_S = 0.0005
_KEEP_MEMORY_S = 5


class _Cancel(BaseException):
    """Raised to cancel work. It is not an `Exception`, so no error handler catches it."""


def _exit_now() -> None:
    """Exit at once. Files are written atomically, so only temporary files need removing."""
    try:
        discard_unfinished()
    finally:
        os._exit(0)


def _run(broker: ParentPipe, policy: WorkerPolicy, text: bytes) -> Outcome | None:
    """Run work and return its outcome, or None if it is too long for this worker's lane."""

    def send(event: Event) -> None:
        # Any message from the broker during a job means cancel.
        if broker.has_message():
            raise _Cancel
        broker.send(event.model_dump_json().encode())

    try:
        # Import this late, so that a failed import is reported as the job's outcome.
        from mvoc.engine.service.dispatch import run_work

        return run_work(text, policy, Reporter(send))
    except _Cancel:
        return Cancelled()
    except TooLongError:
        return None
    except Exception as error:
        traceback.print_exc()
        # After an unexpected error, such as a GPU fault, every later call might fail too.
        if not isinstance(error, MvocError | OSError):
            broker.send(NEEDS_RESTART)
        return Failed.of(explain(error))


def _watch_activity(broker: ParentPipe) -> None:
    """Send heartbeats only while other threads use the CPU, so that a hung job times out.

    Once they have been idle for a while, return the memory of their freed images to the system.
    """
    used, idle_s = 0.0, 0
    while True:
        before, used = used, time.process_time() - time.thread_time()
        idle_s = 0 if used - before > _MIN_CPU_S else idle_s + 1
        if not idle_s:
            broker.send(ALIVE)
        elif idle_s == _KEEP_MEMORY_S and platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)
        time.sleep(1)


def main() -> None:
    broker = ParentPipe(on_leave=_exit_now)
    threading.Thread(target=_watch_activity, args=(broker,), daemon=True).start()
    os.environ["HF_HUB_OFFLINE"] = "1"
    # torch's threads would spin while they wait, which is many times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # If memory runs out, have Linux kill this worker rather than the broker or an artist's host.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")
    while True:
        # Skip a STOP that arrives between jobs, since the job that it cancels has ended.
        if (line := broker.receive()) != STOP:
            outcome = _run(broker, WorkerPolicy.model_validate_json(line), broker.receive())
            if outcome and outcome.payload:
                broker.send_binary(outcome.payload)
            broker.send(outcome.model_dump_json().encode() if outcome else TOO_LONG)


if __name__ == "__main__":
    main()
