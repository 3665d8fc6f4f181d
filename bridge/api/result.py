"""`RenderResult`, which gives access to a render's report and passes."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import StrPath, absolute
from mvoc.bridge.job.passes import output_sequence, pass_names
from mvoc.bridge.job.report import RenderReport
from mvoc.bridge.shot.footage import IMAGE_EXTENSIONS, Sequence
from mvoc.bridge.work.kinds import PeakMemory


@dataclass(frozen=True)
class RenderResult:
    folder: Path
    # These are the requested frames. `open` gives the first to the last finished frame instead.
    frames: FrameRange
    # An earlier run had already rendered this many of the frames.
    reused: int = 0
    # This is the engine's job id. It is set only for a detached render, which may be unfinished.
    job_id: str | None = None
    # This is known only for a render that has just finished.
    peak_memory: PeakMemory | None = field(default=None, compare=False)

    @classmethod
    def open(cls, folder: StrPath) -> Self:
        """Open the folder of a finished render."""
        runs = _read_report(absolute(folder)).frames
        return cls(absolute(folder), FrameRange(first=runs[0][0], last=runs[-1][1]))

    @cached_property
    def report(self) -> RenderReport:
        return _read_report(self.folder)

    @cached_property
    def passes(self) -> dict[str, Sequence]:
        """Return each pass's image sequence by name, such as `comp` or `element/robot`."""
        is_padded = self._is_padded()
        names = pass_names(self.report.elements, bool(self.report.settings.get("split")))
        others = {x: output_sequence(self.folder / x, ".exr", is_padded) for x in names}
        return others | {"comp": self._comp(is_padded)}

    def _is_padded(self) -> bool:
        """Look at the files, since a shot with a negative frame may have rendered only others."""
        first = self.report.frames[0][0]
        short, long = (output_sequence(self.folder / "shadow", ".exr", x) for x in (False, True))
        return first >= 0 and (long.file(first).is_file() or not short.file(first).is_file())

    def _comp(self, is_padded: bool) -> Sequence:
        """Find the comp's files, whose format the report does not record. They may be deleted."""
        folder = self.folder / (".mvoc/comp" if self.report.is_movie else "comp")
        formats = [output_sequence(folder, suffix, is_padded) for suffix in IMAGE_EXTENSIONS]
        found = (x for frame in self.frames.numbers for x in formats if x.file(frame).is_file())
        return next(found, formats[0])


def _read_report(folder: Path) -> RenderReport:
    if (report := RenderReport.find(folder)) is None:
        raise InputError(f"{folder}: is not a finished render. Check the path, or render it again.")
    return report
