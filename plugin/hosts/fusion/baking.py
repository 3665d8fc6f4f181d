"""Bakes a Fusion tool through a temporary Saver, a few frames at a time."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...host import BakeSteps, ComposeError, Size
from . import tools

_FRAMES_PER_STEP = 4
# This flag keeps Fusion from announcing the end of each render in a dialog.
_QUIET = 524288


@dataclass(frozen=True)
class ToolBaker:
    comp: Any
    name: str
    colour_space: str | None

    def cache_key(self) -> None:
        """Return None, as a script cannot tell when a tool's picture has changed."""

    def render(self, frames: range, folder: Path, size: Size | None) -> BakeSteps:
        for start in range(0, len(frames), _FRAMES_PER_STEP):
            part = frames[start : start + _FRAMES_PER_STEP]
            self._save(part, folder)
            yield (start + len(part)) / len(frames)

    def _save(self, frames: range, folder: Path) -> None:
        """Delete the Saver again at once, so that the artist never saves it with the comp."""
        comp, source = self.comp, tools.find(self.comp, self.name)
        with tools.undo_step(comp, "mvoc: bake", is_kept=False):
            saver = tools.add(comp, "Saver", file=f"{folder.as_posix()}/bake.0000.exr")
            saver.SetInput("OutputFormat", "OpenEXRFormat")
            saver.ConnectInput("Input", source)
            quality = {"HiQ": True, "Proxy": 1, "Wait": True, "RenderFlags": _QUIET}
            if not comp.Render({"Tool": saver, "Start": frames[0], "End": frames[-1], **quality}):
                where = f"baking {self.name} stopped on frames {frames[0]}-{frames[-1]}"
                raise ComposeError(f"{where}. The Console says why.")
            saver.Delete()
