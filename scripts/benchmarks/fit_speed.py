"""The `fit` and `commands` parts of speed.py: `fit` against bare file I/O, and start-up times."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np
import OpenImageIO as oiio

from mvoc.bridge.base.cores import usable_cores
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.media.lineup.specs import ElementSpec, FootageSpec, KeySpec, ShotSpec
from mvoc.bridge.shot.settings import SettingOverrides
from scripts.benchmarks.common import heading, rendered, row, saved
from scripts.benchmarks.memory import MVOC, make_footage

SIZES = {"1080p": (1920, 1080), "4K": (3840, 2160)}
SHORT, LONG = 4, 28


def shot_of(folder: Path, frames: int, keyed: bool) -> Path:
    elements = [ElementSpec(str(folder / name)) for name in "ab"]
    keys, part = [KeySpec(str(folder / "key.exr"))] * keyed, FrameRange.starting(1001, frames)
    return saved(
        ShotSpec("shot", FootageSpec(str(folder / "plate")), elements, keys, frames=part), folder
    )


def copy_frame(folder: Path, frame: int) -> None:
    """Read a frame's three inputs, and write the plate back with a comp's compression."""
    files = (
        oiio.ImageInput.open(str(folder / x / f"{x}.{frame}.exr")) for x in ("plate", "a", "b")
    )
    plate, *_ = [each.read_image("half") for each in files]
    spec = oiio.ImageSpec(*plate.shape[1::-1], 3, "half")
    spec.attribute("compression", "zip:4")
    out = oiio.ImageOutput.create("exr")
    assert out.open(str(folder / f"floor.{frame}.exr"), spec)
    assert out.write_image(plate)
    assert out.close()


def floor_s(folder: Path) -> float:
    """Return the seconds of bare I/O per frame, copying serially or in parallel if quicker."""

    def copy_all(threads: int) -> None:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(partial(copy_frame, folder), range(1001, 1001 + LONG - SHORT)))

    return min(seconds(partial(copy_all, n)) for n in (1, usable_cores())) / (LONG - SHORT)


@contextmanager
def no_review() -> Iterator[None]:
    def blank(*_args: object) -> np.ndarray:
        return np.zeros((2, 2, 3), np.uint8)

    with (
        mock.patch("mvoc.engine.files.writer.before_and_after", blank),
        mock.patch("mvoc.engine.render.run.write_review"),
    ):
        yield


def render_s(folder: Path, frames: int, flags: SettingOverrides) -> float:
    done = rendered(shot_of(folder, frames, "look" not in flags), flags)
    shutil.rmtree(done.out)
    return done.seconds


def one_round(folder: Path, flags: SettingOverrides, look: Path) -> list[float]:
    """Time bare I/O, an added frame without and with the review movie, and analysing the key."""
    added = []
    for review in (no_review, nullcontext):
        with review():
            short, long = (render_s(folder, frames, flags) for frames in (SHORT, LONG))
        added.append((long - short) / (LONG - SHORT))
    return [floor_s(folder), *added, short - render_s(folder, SHORT, {"look": str(look)})]


def measure(scratch: Path) -> None:
    # A cached scene would make a key look quicker than it is.
    os.environ |= {"MVOC_CACHE": str(scratch), "MVOC_CACHE_GB": "0"}
    titles = "An added frame", "With the review movie", "A key, in frames"
    heading(f"`fit` on {usable_cores()} cores", "OpenImageIO alone", *titles)
    for name, size in SIZES.items():
        folder = scratch / name
        make_footage(folder, size, LONG)
        look = rendered(shot_of(folder, SHORT, keyed=True), {}).out
        for title, flags in ((name, {}), (f"{name}, `--carry 0`", {"carry": 0})):
            floor, bare, whole, key = one_round(folder, flags, look)
            ratios = (f"{each / floor:.1f}×" for each in (bare, whole))
            row(title, f"{floor:.2f} s", *ratios, f"{key / whole:.0f}")
        shutil.rmtree(folder)


def measure_commands(folder: Path) -> None:
    make_footage(folder, SIZES["1080p"], LONG)
    heading("Command", "Median of 9")
    for command in (["--help"], ["inspect", shot_of(folder, LONG, keyed=True)]):
        run = partial(subprocess.run, [MVOC, *command], check=True, stdout=subprocess.DEVNULL)
        row(f"`mvoc {command[0]}`", f"{median(seconds(run) for _ in range(9)):.2f} s")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
