"""Every shot of a timeline in one folder, with one timeline that holds all their comps."""

from pathlib import Path
from typing import Self

from mvoc.bridge import atomic
from mvoc.bridge.errors import InputError
from mvoc.bridge.folder import RenderFolder
from mvoc.bridge.footage import absolute
from mvoc.bridge.job import Job
from mvoc.bridge.outputs import contents, occupied
from mvoc.bridge.passes import comp_clip
from mvoc.bridge.shot import free_name
from mvoc.bridge.timeline.cut import Cut
from mvoc.bridge.timeline.document import load_timeline
from mvoc.bridge.timeline.read import Edit
from mvoc.bridge.timeline.results import result_timeline
from mvoc.bridge.value import Place, Value

REEL = "all.otio"


def shot_folders(edit: Edit, out: Path) -> list[tuple[Cut, Path]]:
    cuts, names = [cut for cut in edit.cuts if cut.shot.elements], [REEL]
    if not cuts:
        raise InputError(
            f"{edit.path}: no shot has an element. Name its track 'mvoc element', or give --role."
        )
    for cut in cuts:
        names.append(free_name(cut.shot.name, names, reserved=()))
    found = contents(out)
    if (out / ".mvoc").exists():
        raise occupied(out, "the render of a single shot")
    if REEL in found and (out / REEL).samefile(edit.path):
        raise occupied(out, "the input timeline, which the result would replace")
    if REEL in found and not any((out / name / ".mvoc").exists() for name in names):
        raise occupied(out, f"another timeline's {REEL}")
    return [(cut, out / name) for cut, name in zip(cuts, names[1:], strict=True)]


class Reel(Value):
    """The shots that go into one `all.otio`, each without its copy of the timeline."""

    out: Place
    shots: tuple[Job, ...]
    # Whether those are all that the timeline has.
    is_whole: bool

    @classmethod
    def of(cls, jobs: list[Job], out: Path, is_whole: bool) -> Self:
        shots = tuple(job.model_copy(update={"timeline": ""}) for job in jobs)
        return cls(out=absolute(out), shots=shots, is_whole=is_whole)

    def write(self, job: Job) -> int:
        """With the shots that are complete; it returns how many. `job` is any one of them."""
        path, written = job.at(self.out / REEL), 0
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
        return [each for each in self.shots if RenderFolder(each.placed(job.places)).is_complete()]


def _shots_in(path: Path) -> int:
    tracks = load_timeline(path).tracks
    return sum(len(track.find_clips()) for track in tracks if track.name == "mvoc result comp")
