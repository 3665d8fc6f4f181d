"""Finds a job's files on the machine that runs the job.

A job stores each path as it is on the machine that submitted the job, so that the job's timeline
and report are the same wherever it runs. A path is translated only when its file is opened.
"""

import os
from pathlib import Path
from typing import Annotated

from pydantic import Field

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.paths import PathMap, apply_path_map
from mvoc.bridge.base.value import PortablePath, Value, stored_as


class PathAllowlist(Value):
    """The folders that an artist may (`open`) and may not (`closed`) use on a shared engine."""

    open: tuple[Path, ...]
    closed: tuple[Path, ...] = ()

    def check(self, path: Path) -> None:
        # Check a file's folder too. If the file is a link to an allowed place, writing to it
        # still replaces the link itself, in the link's own folder.
        paths = [path] if path.is_dir() else [path, path.parent]
        if not path.is_absolute() or not all(map(self._allows, paths)):
            raise InputError(
                f"{path}: is outside the engine's roots, or links to a place that is. Move it "
                "under one, or ask the operator for a --root or a --store."
            )

    def _allows(self, path: Path) -> bool:
        """Return whether the innermost listed folder that contains `path` is open."""
        real, listed = Path(os.path.realpath(path)), self.open + self.closed
        nearest = next((each for each in (real, *real.parents) if each in listed), None)
        return nearest in self.open and nearest not in self.closed


class PathResolver(Value):
    # Maps each uploaded file or folder to the engine's copy.
    copies: dict[PortablePath, PortablePath] = Field(default_factory=dict)
    # Translates paths on shared storage that is mounted under another name here.
    path_map: PathMap = ()
    allowlist: Annotated[PathAllowlist | None, stored_as("fence")] = None

    def find(self, path: Path) -> Path:
        ancestors = (path, *path.parents) if self.copies else ()
        copied = next((each for each in ancestors if each in self.copies), None)
        if copied:
            found = self.copies[copied] / path.relative_to(copied)
        else:
            found = apply_path_map(path, self.path_map) or path
        if self.allowlist:
            self.allowlist.check(found)
        return found

    def with_original_paths(self, message: str) -> str:
        for original, copy in self.copies.items():
            message = message.replace(str(copy), str(original))
        return message
