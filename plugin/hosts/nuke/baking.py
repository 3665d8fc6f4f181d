"""Bakes an input of the mvoc node in Nuke, a few frames at a time so that Nuke stays usable."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nuke

from ...host import BakeSteps, ComposeError, Role, Size
from . import colour, script
from .recipe import cache_key_of

# Each step renders frames for this long, and then returns control to the artist.
_STEP_DURATION_S = 0.3


@dataclass(frozen=True)
class NodeBaker:
    source: Any
    role: Role

    @property
    def colour_space(self) -> str:
        return colour.working_space()

    def cache_key(self) -> str | None:
        self._check_source()
        key = cache_key_of(self.source)
        return None if key is None else f"{self.role} {key}"

    def render(self, frames: range, folder: Path, size: Size | None) -> BakeSteps:
        done = 0
        while done < len(frames):
            deadline = time.monotonic() + _STEP_DURATION_S
            # Delete the Write before each yield, so that the artist never sees it or saves it.
            with self._temporary_write_node(folder) as write:
                for frame in frames[done:]:
                    self._execute(write, frame)
                    done += 1
                    if time.monotonic() > deadline:
                        break
            yield done / len(frames)

    def _check_source(self) -> None:
        if not script.exists(self.source):
            raise ComposeError(f"the {self.role}'s node was deleted. Compose again.")

    def _grey_channel(self) -> str | None:
        """Return the channel to copy into RGB, if the layer is one channel of the source."""
        if self.role == "depth":
            return "depth.Z" if "depth.Z" in self.source.channels() else None
        # mvoc falls back to a matte's RGB if its alpha is empty, and an empty matte must stay so.
        return "a" if self.role in ("matte", "holdout") and script.has_alpha(self.source) else None

    def _execute(self, write: Any, frame: int) -> None:
        try:
            nuke.execute(write, frame, frame, 1)
        except (RuntimeError, nuke.CancelledError) as error:
            # Pressing Cancel on Nuke's own render progress bar also raises one of these errors.
            where = f"baking {self.source.name()} stopped on frame {frame}"
            raise ComposeError(f"{where}: {error}") from None

    @contextmanager
    def _temporary_write_node(self, folder: Path) -> Iterator[Any]:
        self._check_source()
        group = self.source.parent()
        with script.without_undo(), script.full_size(), group, ExitStack() as cleanup:
            picture, has_alpha = self.source, script.has_alpha(self.source)
            if grey := self._grey_channel():
                picture = script.make("Expression", picture, expr0=grey, expr1=grey, expr2=grey)
                cleanup.callback(nuke.delete, picture)
            write = script.make("Write", picture)
            cleanup.callback(nuke.delete, write)
            script.set_file(write, f"{folder.as_posix()}/bake.%04d.exr")
            # If the source has no alpha, write only RGB: Nuke would fill the alpha with zeros.
            channels = (
                "rgba" if has_alpha and self.role in ("element", "matte", "holdout") else "rgb"
            )
            # Set the file type first, since that creates the `datatype` knob.
            datatype = "32 bit float" if self.role == "depth" else "16 bit half"
            script.set_knobs(write, file_type="exr", datatype=datatype)
            script.set_knobs(write, raw=True, channels=channels)
            yield write
