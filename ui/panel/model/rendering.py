"""Renders the open shot as its next version, here or elsewhere; or a wedge of one frame."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from mvoc.bridge.api.submitter import Submitter
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.client.saved import load_saved
from mvoc.bridge.farm.options import FarmOptions
from mvoc.bridge.job.checks import prepare_cut, prepare_job
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.wedge import prepare_wedge, wedge_values
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline.write import shot_timeline
from mvoc.bridge.work.kinds import Render
from mvoc.ui.host.versions import as_next_version
from mvoc.ui.panel.model.editing.shot_file import as_edit
from mvoc.ui.panel.model.runner import BackgroundTask
from mvoc.ui.panel.model.versions import WEDGES

# Told of each job as it starts, from the thread that runs it.
Started = Callable[[Job], None]


class Target(NamedTuple):
    label: str
    address: str | None = None
    farm: FarmOptions | None = None


HERE = Target("this machine")


def targets() -> list[Target]:
    """The saved engine first, as that is where `mvoc render` goes."""
    saved = load_saved()
    engines = [Target(f"engine {each.removeprefix('tcp://')}", each) for each in saved.engines]
    farms = [Target(f"farm ({saved.farm.farm})", farm=saved.farm)] if saved.farm else []
    return sorted([HERE, *engines, *farms], key=lambda each: each.address != saved.engine)


def render(task: BackgroundTask, shot: Shot, folder: Path, target: Target, started: Started) -> str:
    """Returns what to tell the artist."""
    engine = task.engine(target.address)

    def run(path: Path) -> str:
        job = prepare_job(path, path.with_suffix(""), {}, locate=engine.locate)
        task.label = job.out.name
        started(job)
        if target.farm:
            return Submitter(engine, target.farm, lambda _done: task.pulse()).submit(job)
        engine.run(Render(job=job), task.listen)
        return f"Rendered {job.out.name} with {job.settings.method} into {job.out}"

    return as_next_version(shot_timeline(_as_seen(shot), folder), folder, run)


def wedge(
    task: BackgroundTask,
    shot: Shot,
    folder: Path,
    target: Target,
    frame: int,
    text: str,
    started: Started,
) -> list[Path]:
    """`text` is as for `--wedge`. Returns the variants' folders."""
    if target.farm:
        raise InputError("a wedge is not worth a farm's queue. Choose this machine or an engine.")
    edit, engine = as_edit(_as_seen(shot)), task.engine(target.address)
    out = next(x for x in (folder / WEDGES / f"w{n}" for n in count(1)) if not x.exists())
    one = FrameRange.starting(frame, 1)
    prepare = partial(prepare_cut, edit, edit.cut(None), frames=one, locate=engine.locate)
    jobs = prepare_wedge(prepare, out, {}, *wedge_values(text))
    for number, job in enumerate(jobs.values(), 1):
        task.label = f"wedge {number} of {len(jobs)}"
        started(job)
        engine.run(Render(job=job), task.listen)
    return [job.out for job in jobs.values()]


def _as_seen(shot: Shot) -> Shot:
    """With no key the viewer shows a guess, and so that is what a render must give."""
    chosen = settings.resolve(shot.settings)
    if shot.keys or shot.look_keys or chosen.look or chosen.change:
        return shot
    return shot.replace(settings=shot.settings | {"auto_key": True})
