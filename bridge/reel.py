"""Every shot of a timeline in one folder, with one timeline that holds all their comps."""

from pathlib import Path

from mvoc.bridge import atomic
from mvoc.bridge.errors import InputError
from mvoc.bridge.job import Job
from mvoc.bridge.outputs import contents, occupied
from mvoc.bridge.passes import comp_clip
from mvoc.bridge.shot import free_name
from mvoc.bridge.timeline.cut import Cut
from mvoc.bridge.timeline.read import Edit
from mvoc.bridge.timeline.results import result_timeline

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


def write_reel(jobs: list[Job], out: Path) -> Path:
    comps = [(job, {"comp": [comp_clip(job, job.frames)]}) for job in jobs]
    atomic.write_text(out / REEL, result_timeline(comps))
    return out / REEL
