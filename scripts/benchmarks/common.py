"""What the parts of `benchmark.py` share."""

import io
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from mvoc.bridge.base.process import CHILD_ENVIRONMENT
from mvoc.bridge.job.checks import prepare_job
from mvoc.bridge.media.lineup import ShotSpec
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.bridge.work.kinds import Render
from mvoc.engine.render.run import render
from mvoc.ui.cli.commands.new import save_shot

_numbers = count()


class Rendered(NamedTuple):
    out: Path
    seconds: float
    report: dict[str, Any]

    @property
    def window(self) -> dict[str, Any]:
        """The facts of its one window."""
        (facts,) = (each for each in self.report["analysis"].values() if "thrift" in each)
        return facts


def in_a_worker(measure: Callable[[Path], None]) -> None:
    """In a new process that is set up as the engine's is, with an empty folder and cache."""
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        os.environ |= CHILD_ENVIRONMENT | {"MVOC_CACHE": folder}
        pool.submit(measure, Path(folder)).result()


def saved(shot: ShotSpec, folder: Path) -> Path:
    path = folder / f"shot{next(_numbers)}.otio"
    with redirect_stdout(io.StringIO()):
        save_shot(shot, path)
    return path


def rendered(shot: Path, flags: SettingOverrides) -> Rendered:
    """In this process, from checking the shot to the last file."""
    out, start = shot.parent / f"v{next(_numbers)}", time.perf_counter()
    render(Render(job=prepare_job(shot, out, flags)), Reporter(lambda _news: None))
    seconds = time.perf_counter() - start
    return Rendered(out, seconds, json.loads((out / "render.json").read_bytes()))


def row(*cells: object) -> None:
    print("|", *(f"{each} |" for each in cells), flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")
