"""Helpers that the benchmarks share: rendering a shot, timing it and printing Markdown tables."""

import json
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import mvoc
from mvoc.bridge.base.process import CHILD_ENVIRONMENT
from mvoc.bridge.client.client import Client, private_engine
from mvoc.bridge.job.prepare import prepare_job
from mvoc.bridge.media.lineup.specs import ShotSpec
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.bridge.work.kinds import Render
from mvoc.engine.render.run import render

_numbers = count()


class Rendered(NamedTuple):
    out: Path
    seconds: float
    report: dict[str, Any]

    @property
    def window(self) -> dict[str, Any]:
        """Return the report's facts for the render's only diffusion window."""
        (facts,) = (each for each in self.report["analysis"].values() if "thrift" in each)
        return facts


def in_a_worker(measure: Callable[[Path], None]) -> None:
    """Call `measure` in a new process that is set up like a worker, with an empty cache folder."""
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        os.environ |= CHILD_ENVIRONMENT | {"MVOC_CACHE": folder}
        pool.submit(measure, Path(folder)).result()


def saved(shot: ShotSpec, folder: Path) -> Path:
    path = folder / f"shot{next(_numbers)}.otio"
    mvoc.new_shot(path, shot.plate, shot.elements, keys=shot.keys, frames=shot.frames)
    return path


def rendered(shot: Path, flags: SettingOverrides) -> Rendered:
    """Render in this process, and time everything from checking the shot to the last file."""
    out, start = shot.parent / f"v{next(_numbers)}", time.perf_counter()
    timeline = mvoc.read_timeline(shot)
    render(Render(job=prepare_job(timeline, timeline.cut(), out, flags)), Reporter(None))
    seconds = time.perf_counter() - start
    return Rendered(out, seconds, json.loads((out / "render.json").read_bytes()))


def row(*cells: object) -> None:
    print("|", *(f"{each} |" for each in cells), flush=True)


@contextmanager
def fresh_engine() -> Iterator[tuple[Client, Path]]:
    """Yield an engine with an empty cache, so no older code's scene is reused, and a folder."""
    with TemporaryDirectory() as scratch:
        os.environ["MVOC_CACHE"] = scratch
        with private_engine() as engine:
            yield engine, Path(scratch)


def heading(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")
