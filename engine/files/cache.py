"""Keeps costly arrays on disk between runs, and evicts the least recently used when full."""

import math
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy
from platformdirs import user_cache_path

from mvoc.bridge.base.atomic import atomic_path
from mvoc.bridge.base.errors import InputError

DEFAULT_GIGABYTES = 20


class DiskCache:
    """A cache that ignores disk errors, since a render can always compute the arrays again."""

    def __init__(self) -> None:
        root = Path(os.environ.get("MVOC_CACHE") or user_cache_path("mvoc"))
        self._folder = root / "inversions"
        self._max_bytes = _gigabytes() * 1e9

    def get(self, key: str) -> dict[str, np.ndarray] | None:
        with suppress(OSError, safetensors.SafetensorError):
            arrays = safetensors.numpy.load(self._file(key).read_bytes())
            os.utime(self._file(key))
            return arrays
        return None

    def put(self, key: str, arrays: dict[str, np.ndarray]) -> None:
        size = sum(each.nbytes for each in arrays.values())
        with suppress(OSError):
            # An inversion can be decoded back into the footage, so only its owner may read it.
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            fits = size <= self._max_bytes
            self._shrink_to(self._max_bytes - size * fits)
            if fits:
                with atomic_path(self._file(key)) as draft:
                    draft.write_bytes(safetensors.numpy.save(arrays))

    def _file(self, key: str) -> Path:
        return self._folder / f"{key}.inversion"

    def _shrink_to(self, room: float) -> None:
        entries = [(path.stat(), path) for path in self._folder.glob("*.inversion")]
        for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            room -= stat.st_size
            if room < 0:
                path.unlink(missing_ok=True)


def _gigabytes() -> float:
    text = os.environ.get("MVOC_CACHE_GB") or DEFAULT_GIGABYTES
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    remedy = "Set it to a number of gigabytes, or 0 for no cache."
    raise InputError(f"MVOC_CACHE_GB is '{text}'. {remedy}")
