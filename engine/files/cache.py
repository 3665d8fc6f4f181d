"""Keeps costly arrays on disk between runs, and evicts the least recently used when full.

The folder and files are named after the diffusion method's inversions (footage turned into a
model's noise), but they hold any arrays, such as a task's result or the matte tracker's state.
"""

import math
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy

from mvoc.bridge.base.atomic import atomic_path, discard_abandoned
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.paths import cache_folder, make_private

DEFAULT_GIGABYTES = 20
# Other processes share the cache, so each measures it again after storing this much.
_UNMEASURED_BYTES = 100e6


class DiskCache:
    """A cache that ignores disk errors, since a render can always compute the arrays again."""

    def __init__(self) -> None:
        self._folder = cache_folder() / "inversions"
        self._max_bytes = _gigabytes() * 1e9
        # This many more bytes may be stored before the folder is measured again.
        self._room = 0.0

    def get(self, key: str) -> dict[str, np.ndarray] | None:
        with suppress(OSError, safetensors.SafetensorError):
            arrays = safetensors.numpy.load(self._file(key).read_bytes())
            os.utime(self._file(key))
            return arrays
        return None

    def put(self, key: str, arrays: dict[str, np.ndarray]) -> None:
        size = sum(each.nbytes for each in arrays.values())
        with suppress(OSError):
            # Footage can be rebuilt from some entries, so only this user may read the folder.
            make_private(self._folder)
            if size > self._max_bytes:
                # Store nothing, but still apply the limit, which may have been lowered.
                self._shrink_to(self._max_bytes)
                return
            if size > self._room:
                self._room = size + min(self._shrink_to(self._max_bytes - size), _UNMEASURED_BYTES)
            self._room -= size
            with atomic_path(self._file(key)) as draft:
                draft.write_bytes(safetensors.numpy.save(arrays))

    def _file(self, key: str) -> Path:
        return self._folder / f"{key}.inversion"

    def _shrink_to(self, limit: float) -> float:
        """Evict the entries beyond a limit, and return the room that is left below it."""
        discard_abandoned(self._folder)
        entries = [(path.stat(), path) for path in self._folder.glob("*.inversion")]
        for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            limit -= stat.st_size
            if limit < 0:
                path.unlink(missing_ok=True)
        return max(limit, 0)


def _gigabytes() -> float:
    text = os.environ.get("MVOC_CACHE_GB") or DEFAULT_GIGABYTES
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    remedy = "Set it to a number of gigabytes, or 0 for no cache."
    raise InputError(f"MVOC_CACHE_GB is '{text}'. {remedy}")
