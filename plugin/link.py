"""Talks to mvoc's own process: one request in, then JSON lines out, and never a wait."""

from __future__ import annotations

import json
import os
import queue
import subprocess
import threading
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import installation
from .host import ComposeError, Status

_DROPPED_VARIABLES = ("PYTHON", "QT_", "OCIO")
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_")


def ask(request: dict[str, Any], home: str) -> Generator[Status, None, dict[str, Any]]:
    """Yields the latest progress until the answer is there. Closing it ends the process."""
    process = _start(home)
    lines: queue.Queue[bytes] = queue.Queue()
    letting_go = threading.Event()
    line = json.dumps(request).encode() + b"\n"
    threading.Thread(target=_speak, args=(process, line, letting_go), daemon=True).start()
    threading.Thread(target=_listen, args=(process, lines), daemon=True).start()
    status = Status("starting", 0)
    try:
        while True:
            while lines.empty():
                yield status
            news = _decode(lines.get())
            if news["type"] == "answer":
                return news
            status = Status(news["stage"], news["done"], news["seconds_left"])
    finally:
        letting_go.set()


def clean_environment(home: str) -> dict[str, str]:
    """The host's Python, Qt and libraries would shadow ours. GPU drivers' entries stay."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(_DROPPED_VARIABLES)
    }
    for name in [name for name in kept if name.startswith(_SEARCH_PATHS)]:
        entries = kept[name].split(os.pathsep)
        kept[name] = os.pathsep.join(
            each for each in entries if not Path(each).is_relative_to(home)
        )
    return kept


def _start(home: str) -> subprocess.Popen[bytes]:
    command = installation.command()
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("MVOC_DEBUG") else subprocess.DEVNULL,
            env=clean_environment(home),
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise ComposeError(
            f"{command[0]}: {error.strerror}. If mvoc has moved, run `mvoc install` again."
        ) from None


def _speak(process: subprocess.Popen[bytes], line: bytes, letting_go: threading.Event) -> None:
    """Its input is its lifeline: it ends when that closes, as it also does if the host dies."""
    assert process.stdin
    with suppress(OSError), process.stdin as lifeline:
        lifeline.write(line)
        lifeline.flush()
        letting_go.wait()


def _listen(process: subprocess.Popen[bytes], lines: queue.Queue[bytes]) -> None:
    assert process.stdout
    with process.stdout as output:
        for line in output:
            lines.put(line)
    process.wait()
    lines.put(b"")


def _decode(line: bytes) -> dict[str, Any]:
    if not line.endswith(b"\n"):
        raise ComposeError("mvoc stopped without an answer. Run `mvoc doctor` in a terminal.")
    news: dict[str, Any] = json.loads(line)
    if news["type"] == "failed":
        raise ComposeError(news["message"])
    return news
