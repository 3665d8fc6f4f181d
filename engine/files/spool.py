"""Keeps decoded frames on disk between a shot's analysis and its render, which both read them."""

import shutil
import tempfile
import threading
from collections.abc import Hashable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mvoc.engine.files.images import Image

_MAX_BYTES = 8e9
_SHARE_OF_FREE_SPACE = 0.25


class _Entry(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    spec: Any


class Spool:
    """An unnamed temporary file of images. Images that do not fit are not kept."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        free = shutil.disk_usage(tempfile.gettempdir()).free
        self._capacity, self._end = min(_MAX_BYTES, free * _SHARE_OF_FREE_SPACE), 0
        self._entries: dict[Hashable, _Entry] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()

    def put(self, name: Hashable, image: Image) -> None:
        pixels = np.ascontiguousarray(image.pixels)
        with self._lock, suppress(OSError):
            if self._end + pixels.nbytes <= self._capacity:
                start, self._end = self._end, self._end + pixels.nbytes
                self._file.seek(start)
                self._file.write(pixels.data)
                self._file.flush()
                self._entries[name] = _Entry(start, pixels.shape, pixels.dtype, image.spec)

    def get(self, name: Hashable) -> Image | None:
        if (entry := self._entries.get(name)) is None:
            return None
        pixels = np.empty(entry.shape, entry.dtype)
        with self._lock, suppress(OSError):
            self._file.seek(entry.offset)
            if self._file.readinto(pixels.reshape(-1).view(np.uint8).data) == pixels.nbytes:
                return Image(pixels, entry.spec)
        return None
