"""Renders one track item in a Nuke process of the host's own, as its exporter does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hiero import core
from hiero.core import nuke as nk

from ...host import ComposeError, Shares, Size, file_stamp
from . import colour, effects, paths, scripts
from .spans import frames_of

_NO_LICENCE = 100


@dataclass(frozen=True)
class ItemBaker:
    """It keeps identifiers, since the artist may delete the item or close the project meanwhile."""

    project: Any
    sequence_guid: str
    item_guid: str
    name: str

    @classmethod
    def of(cls, item: Any) -> ItemBaker:
        return cls(item.project(), item.parentSequence().guid(), item.guid(), item.name())

    @property
    def colour_space(self) -> str:
        return colour.working_space(self.find().project())

    def find(self) -> Any:
        sequences = self.project.sequences() if self.project in core.projects() else []
        for sequence in (each for each in sequences if each.guid() == self.sequence_guid):
            for item in (item for track in sequence.videoTracks() for item in track.items()):
                if item.guid() == self.item_guid:
                    return item
        raise ComposeError(f"{self.name} was deleted, or its project closed. Compose again.")

    def recipe(self) -> str | None:
        item = self.find()
        if scripts.is_comp(item) or not all(map(effects.is_self_contained, effects.shaping(item))):
            return None
        source = item.source()
        files, numbers = paths.files_of(source), range(source.sourceIn(), source.sourceOut() + 1)
        read = [files.file(number) for number in numbers] if files else [paths.path_of(source)]
        stamps = [file_stamp(path) for path in [*read, colour.config_of(self.project, home())]]
        return repr((str(scripts.script_of(item, frames_of(item), [])), stamps))

    def render(self, frames: range, folder: Path, size: Size | None) -> Shares:
        item = self.find()
        sequence = item.parentSequence()
        ending = scripts.output(
            f"{folder.as_posix()}/bake.%06d.exr",
            size or size_of(sequence),
            sequence.format().pixelAspect(),
        )
        script, log = folder / "bake.nk", folder / "bake.log"
        scripts.script_of(item, frames, ending).writeToDisk(script.as_posix())
        with self._rendering(script, log) as process:
            while process.poll() is None:
                yield len(list(folder.glob("*.exr"))) / len(frames)
        if process.returncode:
            raise ComposeError(f"baking {self.name} failed: {_reason(process.returncode, log)}")

    @contextmanager
    def _rendering(self, script: Path, log: Path) -> Iterator[Any]:
        with log.open("w") as output:
            try:
                process = nk.executeNukeScript(script.as_posix(), output)
            except RuntimeError as error:
                raise ComposeError(f"baking {self.name} failed: {error}") from None
            try:
                yield process
            finally:
                # It must be gone before its folder is.
                process.kill()
                process.wait()


def home() -> str:
    return str(Path(nk.getBundledNukePath()).parent)


def size_of(clip_or_sequence: Any) -> Size:
    return clip_or_sequence.format().width(), clip_or_sequence.format().height()


def _reason(status: int, log: Path) -> str:
    if status == _NO_LICENCE:
        return "Nuke found no licence to render with. Check that an export works."
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    errors = [line.strip() for line in lines if re.search("error|cannot", line, re.IGNORECASE)]
    return errors[0] if errors else f"Nuke ended with status {status}. Check that an export works."
