"""Renders what feeds an input, through a Write that is gone again whenever the artist can act."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nuke

from ...host import ComposeError, Role, Shares, Size
from . import colour, script
from .recipe import recipe_of

# Frames are rendered until this has passed; then the artist has a turn.
CHUNK_S = 0.3


@dataclass(frozen=True)
class NodeBaker:
    source: Any
    role: Role

    @property
    def colour_space(self) -> str:
        return colour.working_space()

    def recipe(self) -> str | None:
        self._check_source()
        recipe = recipe_of(self.source)
        return recipe and f"{self.role} {recipe}"

    def render(self, frames: range, folder: Path, size: Size | None) -> Shares:
        done = 0
        while done < len(frames):
            deadline = time.monotonic() + CHUNK_S
            with self._write(folder) as write:
                for frame in frames[done:]:
                    self._execute(write, frame)
                    done += 1
                    if time.monotonic() > deadline:
                        break
            yield done / len(frames)

    def _check_source(self) -> None:
        if not script.exists(self.source):
            raise ComposeError(f"the {self.role}'s node was deleted. Compose again.")

    def _execute(self, write: Any, frame: int) -> None:
        try:
            nuke.execute(write, frame, frame, 1)
        except (RuntimeError, nuke.CancelledError) as error:
            # Cancel on Nuke's own render bar also ends up here.
            where = f"baking {self.source.name()} stopped on frame {frame}"
            raise ComposeError(f"{where}: {error}") from None

    @contextmanager
    def _write(self, folder: Path) -> Iterator[Any]:
        self._check_source()
        with script.unrecorded(), script.full_size(), self.source.parent(), ExitStack() as made:
            picture, has_alpha = self.source, script.has_alpha(self.source)
            if has_alpha and self.role in ("matte", "holdout"):
                # So that an alpha which is empty throughout does not give way to the colours.
                picture = script.make("Expression", picture, expr0="a", expr1="a", expr2="a")
                made.callback(nuke.delete, picture)
            write = script.make("Write", picture)
            made.callback(nuke.delete, write)
            script.set_file(write, f"{folder.as_posix()}/bake.%04d.exr")
            # An alpha that is missing would be written as an empty one.
            channels = "rgba" if has_alpha and self.role not in ("plate", "key") else "rgb"
            # The file type goes first: it brings the data type's knob with it.
            values = {"file_type": "exr", "datatype": "16 bit half", "raw": True}
            for name, value in {**values, "channels": channels}.items():
                write[name].setValue(value)
            yield write
