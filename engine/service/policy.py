"""What passes between the broker and a worker, besides the work and its news."""

from pathlib import Path

from mvoc.bridge.base.path_resolver import PathAllowlist
from mvoc.bridge.base.value import Value

STOP = b"stop"
# A worker says so every second in which it has done anything.
ALIVE = b"alive"
# Before an outcome: the worker has met something unforeseen, and should get no more work.
SPENT = b"spent"
# Before an outcome: the start of a line that holds its pixels, in base 64.
PAYLOAD = b"payload "


class WorkerPolicy(Value):
    """The line before each piece of work."""

    quick: bool
    # Those of a shared engine. A private one reaches whatever its owner can.
    allowlist: PathAllowlist | None = None
    models: tuple[Path, ...] = ()
