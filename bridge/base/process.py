"""Child processes that cannot outlive their parent.

A child's standard input is its lifeline: the parent holds it open, and the child ends when it
closes. Since the system closes it when the parent dies, cancelling and crashing take one path.
"""

import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

ASK_TIMEOUT_S = 3.0
TERMINATE_TIMEOUT_S = 1.0

CHILD_ENVIRONMENT = {
    # glibc would hand each freed picture back to the system, and fault the next in page by page.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    # Our matrices are small, and its threads would only wait for each other.
    "OPENBLAS_NUM_THREADS": "1",
}


def debugging() -> bool:
    return bool(os.environ.get("MVOC_DEBUG"))


class ChildProcess:
    """The parent's end. Each line that the child prints goes to `hear`, then None when it ends."""

    def __init__(self, arguments: list[str], receive: Callable[[bytes | None], None]) -> None:
        self._process = subprocess.Popen(
            # -P keeps a stray `numpy.py` in the working folder from being imported.
            [sys.executable, "-P", *arguments],
            env=CHILD_ENVIRONMENT | os.environ,
            # A line may hold a whole picture.
            bufsize=2**20,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if debugging() else subprocess.DEVNULL,
            # Ctrl-C must reach the client alone, which then cancels in good order.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        # Threads do the talking, since a pipe blocks for as long as the child is busy or frozen.
        self._outbox: queue.Queue[bytes | None] = queue.Queue()
        threading.Thread(target=self._speak, daemon=True).start()
        threading.Thread(target=self._listen, args=(receive,), daemon=True).start()

    def _speak(self) -> None:
        assert self._process.stdin
        # A child that has died is reported by the end of its output.
        with suppress(OSError), self._process.stdin as lifeline:
            for line in iter(self._outbox.get, None):
                lifeline.write(line + b"\n")
                lifeline.flush()

    def _listen(self, receive: Callable[[bytes | None], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            for line in output:
                if line.endswith(b"\n"):
                    receive(line)
        receive(None)

    def send(self, line: bytes) -> None:
        self._outbox.put(line)

    @property
    def status(self) -> int | None:
        """The exit status, negative for a signal; None while it runs."""
        return self._process.poll()

    def stop(self) -> None:
        """Ask, then terminate, then kill."""
        self._outbox.put(None)
        if not self._ends_within(ASK_TIMEOUT_S):
            self._process.terminate()
            if not self._ends_within(TERMINATE_TIMEOUT_S):
                self._process.kill()
                self._process.wait()

    def _ends_within(self, timeout_s: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout_s)
        return self.status is not None


class ParentPipe:
    """The child's end. `on_leave` is called from a thread when the parent lets go or dies."""

    def __init__(self, on_leave: Callable[[], None]) -> None:
        # Private copies: libraries print to standard output, and on Windows they stall while a
        # thread is reading standard input.
        lifeline = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._inbox: queue.Queue[bytes] = queue.Queue()
        self._speaking = threading.Lock()
        threading.Thread(target=self._watch, args=(lifeline, on_leave), daemon=True).start()

    def _watch(self, lifeline: BinaryIO, on_leave: Callable[[], None]) -> None:
        for line in lifeline:
            self._inbox.put(line.strip())
        on_leave()

    def receive(self) -> bytes:
        return self._inbox.get()

    def has_message(self) -> bool:
        return not self._inbox.empty()

    def send(self, line: bytes) -> None:
        # If nobody listens any more, the lifeline is about to say so.
        with suppress(OSError), self._speaking:
            self._output.write(line + b"\n")
            self._output.flush()


def describe_exit(status: int | None) -> str:
    if status is not None and status < 0:
        return f"was killed by signal {-status}"
    return f"ended with status {status}"
