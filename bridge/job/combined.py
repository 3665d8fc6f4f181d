"""Every shot of a timeline in one folder, with one timeline that holds all their comps."""

from pathlib import Path
from typing import Self

from mvoc.bridge.base import atomic
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.paths import absolute
from mvoc.bridge.base.value import PortablePath, Value
from mvoc.bridge.job.folder import RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.outputs import folder_in_use, user_entries
from mvoc.bridge.job.passes import comp_clip
from mvoc.bridge.job.result_timeline import result_timeline
from mvoc.bridge.shot.shot import unique_name
from mvoc.bridge.timeline.document import load_timeline
from mvoc.bridge.timeline.read import Timeline

COMBINED_FILE = "all.otio"


def shot_folders(timeline: Timeline, out: Path) -> dict[str, Path]:
    cuts, names = [cut for cut in timeline.cuts if cut.shot.elements], [COMBINED_FILE]
    if not cuts:
        raise InputError(
            f"{timeline.path}: no shot has an element.",
            "Name its track 'mvoc element', or give --role.",
        )
    for cut in cuts:
        names.append(unique_name(cut.shot.name, names, reserved=()))
    found = user_entries(out)
    if (out / ".mvoc").exists():
        raise folder_in_use(out, "the render of a single shot")
    if timeline.is_file(out / COMBINED_FILE):
        raise folder_in_use(out, "the input timeline, which the result would replace")
    if COMBINED_FILE in found and not any((out / name / ".mvoc").exists() for name in names):
        raise folder_in_use(out, f"another timeline's {COMBINED_FILE}")
    return {cut.shot.name: out / name for cut, name in zip(cuts, names[1:], strict=True)}


class CombinedTimeline(Value):
    """The shots that go into one `all.otio`, each without its copy of the timeline."""

    out: PortablePath
    shots: tuple[Job, ...]
    # Whether those are all that the timeline has.
    is_whole: bool

    @classmethod
    def of(cls, jobs: list[Job], out: Path, is_whole: bool) -> Self:
        shots = tuple(job.replace(timeline="") for job in jobs)
        return cls(out=absolute(out), shots=shots, is_whole=is_whole)

    def only(self, folders: list[Path]) -> Self:
        """Leave out the shots whose renders failed, as their folders may hold other renders."""
        shots = tuple(job for job in self.shots if job.out in folders)
        return self.replace(shots=shots, is_whole=self.is_whole and shots == self.shots)

    def write(self, job: Job) -> int:
        """With the shots that are complete; it returns how many. `job` is any one of them."""
        path, written = job.at(self.out / COMBINED_FILE), 0
        # On a farm two shots may end at once, and the one that saw less may write last.
        while len(done := self._complete(job)) > written:
            # One from an earlier run is not replaced by one that holds less.
            if not self.is_whole and path.exists() and _shots_in(path) > len(done):
                break
            comps = [(each, {"comp": [comp_clip(each, each.frames)]}) for each in done]
            atomic.write_text(path, result_timeline(job.timeline, comps))
            written = len(done)
        return written

    def _complete(self, job: Job) -> list[Job]:
        return [
            each
            for each in self.shots
            if RenderFolder(each.with_resolver(job.resolver)).is_complete()
        ]


def _shots_in(path: Path) -> int:
    tracks = load_timeline(path).tracks
    return sum(len(track.find_clips()) for track in tracks if track.name == "mvoc result comp")
