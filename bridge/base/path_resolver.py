"""Where a job's files are on the machine that runs it.

A job keeps the artist's own paths wherever it goes, so its timeline and report come out the same.
Each is looked up here at the moment when it is opened.
"""

import os
from pathlib import Path
from typing import Annotated

from pydantic import Field

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.paths import PathMap, mapped
from mvoc.bridge.base.value import PortablePath, Value, stored_as


class PathAllowlist(Value):
    """What a shared engine lets one artist reach. The folder nearest above a path decides."""

    open: tuple[Path, ...]
    closed: tuple[Path, ...] = ()

    def check(self, path: Path) -> None:
        # A file is replaced in the folder where its name stands, wherever a link there leads.
        ends = [path] if path.is_dir() else [path, path.parent]
        if not path.is_absolute() or not all(self._holds(os.path.realpath(end)) for end in ends):
            raise InputError(
                f"{path}: is outside the engine's roots, or links to a place that is. Move it "
                "under one, or ask the operator for a --root or a --store."
            )

    def _holds(self, real: str) -> bool:
        above = (Path(real), *Path(real).parents)
        nearest = next((each for each in above if each in self.open + self.closed), None)
        return nearest in self.open and nearest not in self.closed


class PathResolver(Value):
    # Files and folders that were sent to the engine, and their copies.
    copies: dict[PortablePath, PortablePath] = Field(default_factory=dict)
    # For storage that is mounted under another name.
    path_map: PathMap = ()
    allowlist: Annotated[PathAllowlist | None, stored_as("fence")] = None

    def find(self, path: Path) -> Path:
        above = (path, *path.parents) if self.copies else ()
        copied = next((each for each in above if each in self.copies), None)
        if copied:
            found = self.copies[copied] / path.relative_to(copied)
        else:
            found = mapped(path, self.path_map) or path
        if self.allowlist:
            self.allowlist.check(found)
        return found

    def with_original_paths(self, message: str) -> str:
        for own, copy in self.copies.items():
            message = message.replace(str(copy), str(own))
        return message
