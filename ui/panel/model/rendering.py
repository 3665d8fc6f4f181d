"""Renders the shot as its next version, or a wedge: one frame at several values of a setting."""

from collections.abc import Callable
from functools import partial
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
from mvoc.ui.host.versions import as_next_version, unused_path
from mvoc.ui.panel.model.runner import BackgroundTask
from mvoc.ui.panel.model.versions import WEDGES


class Target(NamedTuple):
    label: str
    address: str | None = None
    farm: FarmOptions | None = None


HERE = Target("this machine")


def find_targets() -> list[Target]:
    """Return the machines and any farm to render on, with `mvoc render`'s default machine first."""
    saved = load_saved()
    engines = [Target(f"engine {each.removeprefix('tcp://')}", each) for each in saved.engines]
    farms = [Target(f"farm ({saved.farm.farm})", farm=saved.farm)] if saved.farm else []
    return sorted([HERE, *engines, *farms], key=lambda each: each.address != saved.engine)


class Renderer(NamedTuple):
    shot: Shot
    folder: Path
    target: Target
    # This is called on the rendering thread with each new version's folder and colour spaces.
    on_version: Callable[[Path, ColourSpaces], None]

    def render(self, task: BackgroundTask) -> str:
        """Render or submit the shot as its next version. Return the message for the artist."""

        def on_start(job: Job) -> None:
            task.label = job.out.name
            self.on_version(job.out, job.colour_spaces)

        shot, engine = _as_previewed(self.shot), task.engine(self.target.address)
        shared: Any = {"engine": engine, "on_progress": task.on_progress, "on_start": on_start}
        if self.target.farm:
            submit = partial(mvoc.submit, shot, farm=self.target.farm, **shared)
            return as_next_version(shot, self.folder, submit).message
        result = as_next_version(shot, self.folder, partial(mvoc.render, shot, **shared))
        return f"Rendered {result.folder.name} with {result.report.method} into {result.folder}"

    def wedge(self, task: BackgroundTask, frame: int, text: str) -> list[Path]:
        """Render `frame` once per value in `text`, which is `NAME=A,B,C`. Return the folders."""
        if self.target.farm:
            raise InputError("a wedge cannot run on a farm. Choose this machine or an engine.")
        (setting, values), folders = wedge_values(text), []

        def on_result(result: mvoc.RenderResult) -> None:
            folders.append(result.folder)
            task.label = f"wedge, {len(folders)} of {len(set(values))} done"
            self.on_version(result.folder, result.report.colour)

        shot, out = _as_previewed(self.shot), unused_path(self.folder / WEDGES, "w{}")
        run: Any = {"engine": task.engine(self.target.address), "on_progress": task.on_progress}
        run |= {"frames": frame, "sheet": False, "on_result": on_result}
        mvoc.render_wedge(shot, out, setting, values, **run)
        return folders


def _as_previewed(shot: Shot) -> Shot:
    """Turn on `auto_key` if the shot has no key or look, so that the render matches the viewer."""
    chosen = settings.resolve(shot.settings)
    if shot.keys or shot.dialled_keys or chosen.look or chosen.change:
        return shot
    return shot.replace(settings=shot.settings | {"auto_key": True})
