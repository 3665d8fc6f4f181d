"""Starts `python -m mvoc.ui.host`, sends one request, and reads JSON lines without blocking."""

from __future__ import annotations

import json
import os
import queue
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import installation
from .host import ComposeError, Status, Steps

_DROPPED_VARIABLES = ("PYTHON", "QT_", "OCIO")
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_")
_NO_ANSWER = "mvoc stopped without an answer. Run `mvoc doctor` in a terminal."


def ask(request: dict[str, Any], program_folder: str) -> Steps[dict[str, Any]]:
    """Send a request, yield progress, and return the answer. Closing the generator stops mvoc."""
    process = _start(program_folder)
    lines: queue.Queue[bytes] = queue.Queue()
    finished = threading.Event()
    line = json.dumps(request).encode() + b"\n"
    threading.Thread(target=_send, args=(process, line, finished), daemon=True).start()
    threading.Thread(target=_receive, args=(process, lines), daemon=True).start()
    status = Status("starting", 0)
    try:
        while True:
            while lines.empty():
                yield status
            line = lines.get()
            if not line.endswith(b"\n"):
                raise ComposeError(_NO_ANSWER)
            message: dict[str, Any] = json.loads(line)
            if message["type"] == "failed":
                raise ComposeError(message["message"])
            if message["type"] == "answer":
                return message
            status = Status(message["stage"], message["done"], message["seconds_left"])
    finally:
        finished.set()


def clean_environment(program_folder: str) -> dict[str, str]:
    """Return the environment without the host's Python, Qt and libraries, which shadow mvoc's."""
    kept = {}
    for name, value in os.environ.items():
        if name.startswith(_SEARCH_PATHS):
            # Remove only the host's folders from a search path. The others may hold GPU drivers.
            paths = value.split(os.pathsep)
            outside = [path for path in paths if not Path(path).is_relative_to(program_folder)]
            kept[name] = os.pathsep.join(outside)
        elif not name.startswith(_DROPPED_VARIABLES):
            kept[name] = value
    return kept


def _start(program_folder: str) -> subprocess.Popen[bytes]:
    command = installation.command()
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("MVOC_DEBUG") else subprocess.DEVNULL,
            env=clean_environment(program_folder),
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise ComposeError(
            f"{command[0]}: {error.strerror}. If mvoc has moved, run `mvoc install` again."
        ) from None


def _send(process: subprocess.Popen[bytes], line: bytes, finished: threading.Event) -> None:
    """Send the request, and keep stdin open until `finished`: mvoc exits when stdin closes."""
    assert process.stdin
    with suppress(OSError), process.stdin as stdin:
        stdin.write(line)
        stdin.flush()
        finished.wait()


def _receive(process: subprocess.Popen[bytes], lines: queue.Queue[bytes]) -> None:
    """Queue each line of output, and then empty bytes once the process has exited."""
    assert process.stdout
    with process.stdout as output:
        for line in output:
            lines.put(line)
    process.wait()
    lines.put(b"")
