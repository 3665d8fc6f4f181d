"""Holds decoded frames between a shot's analysis and its render, which both read them all."""

import shutil
import tempfile
import threading
from collections.abc import Hashable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mvoc.engine.files.images import Image

_MOST_BYTES = 8e9
_SHARE_OF_FREE_SPACE = 0.25


class _Entry(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    spec: Any


class Spool:
    """A file with no name, which goes when the process does. What does not fit is left out."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        free = shutil.disk_usage(tempfile.gettempdir()).free
        self._room, self._end = min(_MOST_BYTES, free * _SHARE_OF_FREE_SPACE), 0
        self._entries: dict[Hashable, _Entry] = {}
        self._turn = threading.Lock()

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()

    def put(self, name: Hashable, image: Image) -> None:
        pixels = np.ascontiguousarray(image.pixels)
        with self._turn, suppress(OSError):
            if self._end + pixels.nbytes <= self._room:
                start, self._end = self._end, self._end + pixels.nbytes
                self._file.seek(start)
                self._file.write(pixels.data)
                self._file.flush()
                self._entries[name] = _Entry(start, pixels.shape, pixels.dtype, image.spec)

    def get(self, name: Hashable) -> Image | None:
        if (entry := self._entries.get(name)) is None:
            return None
        pixels = np.empty(entry.shape, entry.dtype)
        with self._turn, suppress(OSError):
            self._file.seek(entry.offset)
            if self._file.readinto(pixels.reshape(-1).view(np.uint8).data) == pixels.nbytes:
                return Image(pixels, entry.spec)
        return None
