"""Renders a plugin's order as the next version in its shot's folder."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from mvoc.bridge.checks import prepare_job
from mvoc.bridge.client import private_engine
from mvoc.bridge.errors import InputError, validating
from mvoc.bridge.footage import Sequence
from mvoc.bridge.frames import FrameRange
from mvoc.bridge.job import Job
from mvoc.bridge.passes import comp_files, pass_files
from mvoc.bridge.protocol import Notice, Progress, Render
from mvoc.bridge.timeline.write import shot_timeline
from mvoc.ui.host.order import Order


def compose(fields: dict[str, Any], progress: Callable[[Progress], None]) -> dict[str, Any]:
    with validating("the plugin's order"):
        order = Order.model_validate(fields)
        timeline = shot_timeline(order.shot(), order.folder)
    frames = None if order.preview is None else FrameRange.starting(order.preview + order.shift, 1)
    notices: list[str] = []

    def listen(news: Progress | Notice) -> None:
        notices.append(news.text) if isinstance(news, Notice) else progress(news)

    with private_engine() as engine:

        def render(shot: Path) -> Job:
            job = prepare_job(shot, shot.with_suffix(""), {}, frames)
            engine.run(Render(job=job), listen)
            return job

        job = _as_next_version(timeline, order.folder, render)
    passes = pass_files(job) | {"comp": comp_files(job)}
    return {
        "version": job.out.name,
        "folder": job.out.as_posix(),
        "first_number": job.frames.first,
        "passes": {name: files_fields(files) for name, files in passes.items()},
        "working_space": job.working_space,
        "elements": job.shot.element_names,
        "notices": notices,
    }


def files_fields(files: Sequence) -> dict[str, Any]:
    """Hosts want forward slashes on every system."""
    return files.model_dump(exclude={"kind"}) | {"folder": files.folder.as_posix()}


def _as_next_version(timeline: str, folder: Path, render: Callable[[Path], Job]) -> Job:
    """A version is `v001.otio` and its render, `v001/`. One that was cancelled is resumed."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = (re.fullmatch(r"v(\d+)(\.otio)?", path.name) for path in folder.iterdir())
    latest = max((int(match[1]) for match in numbers if match), default=0)
    if _is_unfinished(_shot_file(folder, latest), timeline):
        # If its footage has changed since, the engine refuses the folder.
        with suppress(InputError):
            return render(_shot_file(folder, latest))
    shot = _claim(folder, latest + 1)
    try:
        shot.write_text(timeline, encoding="utf-8")
        return render(shot)
    except Exception:
        if not any(shot.with_suffix("").glob("*")):
            shot.unlink()
        raise


def _shot_file(folder: Path, version: int) -> Path:
    return folder / f"v{version:03d}.otio"


def _is_unfinished(shot: Path, timeline: str) -> bool:
    finished = (shot.with_suffix("") / "render.json").exists()
    return shot.is_file() and not finished and shot.read_text(encoding="utf-8") == timeline


def _claim(folder: Path, version: int) -> Path:
    """Of two artists who compose at once, each gets a version."""
    for shot in (_shot_file(folder, number) for number in count(version)):
        with suppress(FileExistsError):
            shot.touch(exist_ok=False)
            break
    return shot
