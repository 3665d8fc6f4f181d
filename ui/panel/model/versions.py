"""Finds a shot's versions (its renders, in `v001` and so on), and their finished frames."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mvoc.bridge.job.report import ColourSpaces, RenderReport
from mvoc.bridge.work.preview import FrameFile

WEDGES = "wedges"


class Version(NamedTuple):
    name: str
    folder: Path
    spaces: ColourSpaces
    # `frames` maps each frame to its comp file. A comp is written last, so its passes also exist.
    frames: dict[int, Path]
    is_finished: bool

    def frame_file(self, pass_name: str, frame: int) -> FrameFile | None:
        if frame not in self.frames:
            return None
        if pass_name == "comp":
            return FrameFile(path=self.frames[frame], colour_space=self.spaces.comp)
        number = self.frames[frame].stem.removeprefix("comp")
        path = self.folder / pass_name / f"{Path(pass_name).name}{number}.exr"
        return FrameFile(path=path, colour_space=self.spaces.working)


def scan(work: Path, started: dict[Path, ColourSpaces]) -> dict[str, Version]:
    """Return the versions in the work folder, by name.

    An unfinished version has no report, so it is listed only if `started` has its colour spaces.
    """
    folders = {*work.glob("v[0-9]*"), *work.glob(f"{WEDGES}/*/*"), *started}
    versions = {}
    for folder in sorted(folders, key=lambda each: (each.parent != work, each)):
        report = RenderReport.find(folder)
        spaces = report.colour if report else started.get(folder)
        if spaces and folder.is_relative_to(work):
            name = " ".join(folder.relative_to(work).parts).removeprefix(f"{WEDGES} ")
            versions[name] = Version(name, folder, spaces, dict(_frames(folder)), bool(report))
    return versions


def _frames(folder: Path) -> Iterator[tuple[int, Path]]:
    for path in (*folder.glob("comp/comp.*.*"), *folder.glob(".mvoc/comp/comp.*.*")):
        with suppress(ValueError):
            yield int(path.stem.removeprefix("comp.")), path
