"""Child processes that cannot outlive their parent.

The parent holds the child's standard input open, and the child exits when that pipe closes. The
system closes the pipe if the parent dies, so a crash is handled in the same way as a normal stop.
"""

import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, BinaryIO

ASK_TIMEOUT_S = 3.0
TERMINATE_TIMEOUT_S = 1.0
# A line of this prefix and a number is followed by that many bytes, which may hold anything. The
# other process receives the prefix and those bytes.
BINARY = b"\0binary "

CHILD_ENVIRONMENT = {
    # Make glibc keep the memory of freed images, so that the next image causes no page faults.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    # Its threads share that memory, or each would keep and release its own.
    "MALLOC_ARENA_MAX": "1",
    # mvoc's matrices are too small to gain from OpenBLAS's threads.
    "OPENBLAS_NUM_THREADS": "1",
}


def debugging() -> bool:
    return bool(os.environ.get("MVOC_DEBUG"))


class ChildProcess:
    """A Python subprocess. `receive` gets each line that it prints, then None when it exits."""

    def __init__(self, arguments: list[str], receive: Callable[[bytes | None], None]) -> None:
        self._process = subprocess.Popen(
            # -P keeps a stray `numpy.py` in the working folder from being imported.
            [sys.executable, "-P", *arguments],
            env=CHILD_ENVIRONMENT | os.environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if debugging() else subprocess.DEVNULL,
            # Keep Ctrl-C from reaching the child, so that the parent can cancel its jobs cleanly.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        # Read and write on threads, since a pipe blocks while the child is busy or frozen.
        self._outbox: queue.Queue[bytes | None] = queue.Queue()
        threading.Thread(target=self._write_lines, daemon=True).start()
        threading.Thread(target=self._read_lines, args=(receive,), daemon=True).start()

    def _write_lines(self) -> None:
        assert self._process.stdin
        # Ignore a broken pipe: `_read_lines` reports that the child has exited.
        with suppress(OSError), self._process.stdin as stdin:
            for message in iter(self._outbox.get, None):
                stdin.write(message)
                stdin.flush()

    def _read_lines(self, receive: Callable[[bytes | None], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            for message in _messages(output):
                if message.endswith(b"\n") or message.startswith(BINARY):
                    receive(message)
        receive(None)

    def send(self, line: bytes) -> None:
        self._outbox.put(line + b"\n")

    def send_binary(self, data: bytes) -> None:
        self._outbox.put(_binary(data))

    @property
    def status(self) -> int | None:
        """Return the exit status, which is negative for a signal, or None if still running."""
        return self._process.poll()

    def stop(self) -> None:
        """Close the child's input. If the child does not exit, terminate it, and then kill it."""
        self._outbox.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(ASK_TIMEOUT_S)
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(TERMINATE_TIMEOUT_S)
        self._process.kill()
        self._process.wait()


class ParentPipe:
    """The child's side of the pipes. A thread calls `on_leave` when standard input closes."""

    def __init__(self, on_leave: Callable[[], None]) -> None:
        # Move the pipes off descriptors 0 and 1. Otherwise a library's prints would corrupt the
        # messages, and on Windows libraries would stall while a thread reads standard input.
        stdin = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._inbox: queue.Queue[bytes] = queue.Queue()
        self._write_lock = threading.Lock()
        threading.Thread(target=self._read_lines, args=(stdin, on_leave), daemon=True).start()

    def _read_lines(self, stdin: BinaryIO, on_leave: Callable[[], None]) -> None:
        for message in _messages(stdin):
            self._inbox.put(message if message.startswith(BINARY) else message.strip())
        on_leave()

    def receive(self) -> bytes:
        return self._inbox.get()

    def has_message(self) -> bool:
        return not self._inbox.empty()

    def send(self, line: bytes) -> None:
        self._write(line + b"\n")

    def send_binary(self, data: bytes) -> None:
        self._write(_binary(data))

    def _write(self, message: bytes) -> None:
        # Ignore a broken pipe: the parent has gone, so `on_leave` is about to be called.
        with suppress(OSError), self._write_lock:
            self._output.write(message)
            self._output.flush()


def _binary(data: bytes) -> bytes:
    return b"%b%d\n%b" % (BINARY, len(data), data)


def _messages(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield lines and binary messages. Drop a binary one that the sender's death has cut short."""
    for line in stream:
        if not line.startswith(BINARY):
            yield line
        elif line.endswith(b"\n"):
            size = int(line.removeprefix(BINARY))
            if len(data := stream.read(size)) == size:
                yield BINARY + data


def describe_exit(status: int | None) -> str:
    if status is not None and status < 0:
        return f"was killed by signal {-status}"
    return f"ended with status {status}"
