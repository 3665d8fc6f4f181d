"""The control messages between the engine's main loop (the broker) and its worker processes."""

from pathlib import Path

from mvoc.bridge.base.path_resolver import PathAllowlist
from mvoc.bridge.base.value import Value

STOP = b"stop"
# A worker sends this heartbeat for every second in which it has used the processor.
ALIVE = b"alive"
# After an unexpected error, a worker sends this before its outcome, and is then replaced.
NEEDS_RESTART = b"spent"
# A line with this prefix holds the pixels of the next outcome, in base 64.
PAYLOAD = b"payload "


class WorkerPolicy(Value):
    """The limits on a piece of work, which the broker sends on the line before that work."""

    quick: bool
    # Only a shared engine sets these. A private engine may open whatever its owner can.
    allowlist: PathAllowlist | None = None
    models: tuple[Path, ...] = ()
