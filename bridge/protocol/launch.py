"""Starts an engine as a child process. Encryption keys go by pipe, not on the command line."""

import queue
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.base.process import ChildProcess
from mvoc.bridge.base.value import Value
from mvoc.bridge.protocol.messages import Failed

START_TIMEOUT_S = 60


class SharingOptions(Value):
    """The folders that the operator of a shared engine has configured."""

    # `config` holds the encryption keys and the list of admitted artists. Jobs may use files under
    # `roots`, uploads go to `store`, and `models` are the model folders that jobs may load.
    config: Path
    roots: tuple[Path, ...]
    store: Path | None
    models: tuple[Path, ...]


class EngineSetup(Value):
    listen: str = "tcp://127.0.0.1:*"
    # Both encryption keys are in hexadecimal.
    secret_key: str
    # The public key of the user who starts the engine. That user is always admitted.
    operator: str
    sharing: SharingOptions | None = None


class Listening(Value):
    address: str


class LaunchedEngine(NamedTuple):
    process: ChildProcess
    address: str
    # This queue receives each line of the engine's log, then None when the engine exits.
    log: "queue.Queue[bytes | None]"


@contextmanager
def launch_engine(setup: EngineSetup) -> Iterator[LaunchedEngine]:
    log: queue.Queue[bytes | None] = queue.Queue()
    process = ChildProcess(["-m", "mvoc.engine"], log.put)
    process.send(setup.model_dump_json().encode())
    try:
        yield LaunchedEngine(process, _await_address(log), log)
    finally:
        process.stop()


def _await_address(log: "queue.Queue[bytes | None]") -> str:
    line = None
    with suppress(queue.Empty):
        line = log.get(timeout=START_TIMEOUT_S)
    if line is None:
        raise MvocError("the engine did not start. Run again with MVOC_DEBUG=1 to see why.")
    reply: Listening | Failed = TypeAdapter(Listening | Failed).validate_json(line)
    if isinstance(reply, Failed):
        raise reply.error()
    return reply.address
