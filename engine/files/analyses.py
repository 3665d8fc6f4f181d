"""Stores the results of a method's tasks in the render's folder, and loads them again."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.job.folder import RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.engine.methods.method import Analysis

# Frames come back to a few small results again and again, so this many are kept in memory.
_KEPT_RESULTS, _MOST_KEPT_BYTES = 12, 64e6

_Load = Callable[[Path], dict[str, np.ndarray]]


class _StoredArrays(Mapping[str, np.ndarray]):
    """Reads arrays on demand, so that a long shot's results need not fit in memory."""

    def __init__(self, path: Path, names: list[str], load: _Load | None) -> None:
        """`load` reads the whole file. Without it, each array is read by itself."""
        self._path, self._names, self._load = path, names, load

    def __getitem__(self, name: str) -> np.ndarray:
        if self._load:
            return self._load(self._path)[name]
        with safetensors.safe_open(self._path, "numpy") as file:
            return np.asarray(file.get_tensor(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Analyses:
    def __init__(self, job: Job) -> None:
        self._job, self._folder = job, RenderFolder(job)
        self.result, self._arrays = cache(self._load), lru_cache(_KEPT_RESULTS)(_shared_arrays)

    def has(self, task: str) -> bool:
        return self._folder.is_intact(self._file(task))

    def store(self, task: str, analysis: Analysis) -> None:
        data = safetensors.numpy.save(dict(analysis.arrays), {"analysis": analysis.fields_json()})
        with self._folder.atomic_path(self._file(task)) as draft:
            draft.write_bytes(data)

    def _load(self, task: str) -> Analysis:
        path = self._job.at(self._file(task))
        try:
            with safetensors.safe_open(path, "numpy") as file:
                load = self._arrays if path.stat().st_size < _MOST_KEPT_BYTES else None
                arrays = _StoredArrays(path, file.offset_keys(), load)
                return Analysis(arrays=arrays, **json.loads(file.metadata()["analysis"]))
        except safetensors.SafetensorError:
            remedy = "Run the same command again."
            raise MvocError(f"{path}: is damaged. {remedy}") from None

    def _file(self, task: str) -> Path:
        return self._folder.state_folder / "tasks" / f"{task}.safetensors"


def _shared_arrays(path: Path) -> dict[str, np.ndarray]:
    arrays = safetensors.numpy.load_file(path)
    for each in arrays.values():
        each.flags.writeable = False
    return arrays
