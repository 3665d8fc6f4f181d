"""Renders the open shot as its next version, here or elsewhere; or a wedge of one frame."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import mvoc
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.client.saved import load_saved
from mvoc.bridge.farm.options import FarmOptions
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.report import ColourSpaces
from mvoc.bridge.job.wedge import wedge_values
from mvoc.bridge.shot import settings
from mvoc.bridge.shot.shot import Shot
from mvoc.ui.host.versions import as_next_version
from mvoc.ui.panel.model.runner import BackgroundTask
from mvoc.ui.panel.model.versions import WEDGES

# Takes the folder and colour spaces of a new version. It is called on the rendering thread.
Started = Callable[[Path, ColourSpaces], None]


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
    """Render or submit the shot as its next version. Return the message for the artist."""

    def on_start(job: Job) -> None:
        task.label = job.out.name
        started(job.out, job.colour_spaces)

    shot, engine = _as_seen(shot), task.engine(target.address)
    shared: Any = {"engine": engine, "on_progress": task.listen, "on_start": on_start}
    if target.farm:
        submit = partial(mvoc.submit, shot, farm=target.farm, **shared)
        return as_next_version(shot, folder, submit).message
    result = as_next_version(shot, folder, partial(mvoc.render, shot, **shared))
    return f"Rendered {result.folder.name} with {result.report.method} into {result.folder}"


def wedge(
    task: BackgroundTask,
    shot: Shot,
    folder: Path,
    target: Target,
    frame: int,
    text: str,
    started: Started,
) -> list[Path]:
    """Render one frame with each value in `text`, written as for `--wedge`. Return the folders."""
    if target.farm:
        raise InputError("a wedge is not worth a farm's queue. Choose this machine or an engine.")
    out = next(x for x in (folder / WEDGES / f"w{n}" for n in count(1)) if not x.exists())
    results = mvoc.render_wedge(
        _as_seen(shot),
        out,
        *wedge_values(text),
        frames=frame,
        engine=task.engine(target.address),
        on_progress=task.listen,
        on_result=lambda result: started(result.folder, result.report.colour),
    )
    return [result.folder for result in results]


def _as_seen(shot: Shot) -> Shot:
    """With no key the viewer shows a guess, and so that is what a render must give."""
    chosen = settings.resolve(shot.settings)
    if shot.keys or shot.look_keys or chosen.look or chosen.change:
        return shot
    return shot.replace(settings=shot.settings | {"auto_key": True})
