"""Bakes one Hiero track item in a background Nuke process, as Hiero's exporter does."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hiero import core
from hiero.core import nuke as nk

from ...host import BakeSteps, ComposeError, Size, fingerprint
from . import colour, effects, paths, scripts
from .spans import frames_of

_NO_LICENCE_STATUS = 100


@dataclass(frozen=True)
class HieroBaker:
    """Bakes a track item. The item is found by GUID each time, as the artist may delete it."""

    project: Any
    sequence_guid: str
    item_guid: str
    name: str

    @classmethod
    def of(cls, item: Any) -> HieroBaker:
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

    def cache_key(self) -> str | None:
        item = self.find()
        trackable = all(map(effects.is_self_contained, effects.non_grade(item)))
        if scripts.is_nuke_script(item) or not trackable:
            return None
        source = item.source()
        files, numbers = paths.files_of(source), range(source.sourceIn(), source.sourceOut() + 1)
        sources = [files.file(number) for number in numbers] if files else [paths.path_of(source)]
        config = colour.config_of(self.project, program_folder())
        fingerprints = [fingerprint(path) for path in [*sources, config]]
        return repr((str(scripts.script_of(item, frames_of(item), [])), fingerprints))

    def render(self, frames: range, folder: Path, size: Size | None) -> BakeSteps:
        item = self.find()
        sequence = item.parentSequence()
        path, aspect = f"{folder.as_posix()}/bake.%06d.exr", sequence.format().pixelAspect()
        nodes = scripts.output_nodes(path, size or size_of(sequence), aspect)
        script, log = folder / f"bake{scripts.script_suffix()}", folder / "bake.log"
        scripts.script_of(item, frames, nodes).writeToDisk(script.as_posix())
        with log.open("w") as log_file:
            try:
                process = nk.executeNukeScript(script.as_posix(), log_file)
            except RuntimeError as error:
                raise ComposeError(f"baking {self.name} failed: {error}") from None
            try:
                while process.poll() is None:
                    yield len(list(folder.glob("*.exr"))) / len(frames)
            finally:
                # Nuke must have exited before the caller deletes the folder that Nuke writes to.
                process.kill()
                process.wait()
        if process.returncode:
            raise ComposeError(f"baking {self.name} failed: {_diagnose(process.returncode, log)}")


def program_folder() -> str:
    return str(Path(nk.getBundledNukePath()).parent)


def size_of(clip_or_sequence: Any) -> Size:
    return clip_or_sequence.format().width(), clip_or_sequence.format().height()


def _diagnose(status: int, log: Path) -> str:
    if status == _NO_LICENCE_STATUS:
        return "Nuke found no licence to render with. Check that an export works."
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    errors = [line.strip() for line in lines if re.search("error|cannot", line, re.IGNORECASE)]
    return errors[0] if errors else f"Nuke ended with status {status}. Check that an export works."
