"""The control messages between the engine's main loop (the broker) and its worker processes."""

from pathlib import Path
from typing import Literal

from mvoc.bridge.base.path_resolver import PathAllowlist
from mvoc.bridge.base.value import Value

# Jobs wait only for those in the same lane. A job that its client calls quick starts as a preview.
# On a shared engine it moves to "long preview" if its one frame needs much of its shot read.
Lane = Literal["preview", "long preview", "render"]

STOP = b"stop"
# A worker sends this heartbeat for every second in which it has used the processor.
ALIVE = b"alive"
# After an unexpected error, a worker sends this before its outcome, and is then replaced.
NEEDS_RESTART = b"spent"
# A worker sends this in place of an outcome, to move its job to the lane "long preview".
TOO_LONG = b"too long"


class TooLongError(Exception):
    """Raised in a worker for work that would hold up other previews."""


class WorkerPolicy(Value):
    """The limits on a piece of work, which the broker sends on the line before that work."""

    lane: Lane
    # Only a shared engine sets these. A private engine may open whatever its owner can.
    allowlist: PathAllowlist | None = None
    models: tuple[Path, ...] = ()
