"""How many of this machine's cores a render may use."""

import os

from mvoc.bridge.limits import MAX_THREADS


def usable_cores() -> int:
    """A farm says how many are ours through OpenMP's variable."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return min(int(asked), MAX_THREADS)
    return min(os.cpu_count() or 1, 16)
