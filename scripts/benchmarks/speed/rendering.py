"""Times an added frame and a key beside bare file I/O, and counts what a second render repeats."""

import os
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import OpenEXR
import OpenImageIO as oiio

from mvoc.bridge.base.cores import usable_cores
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.engine.files.images import read_image
from scripts.benchmarks.common import rendered, row
from scripts.benchmarks.speed.footage import FIRST, HD, UHD, make_footage, shot_of
from scripts.footage.shapes import Pixels, write_exr

SHORT, LONG = 4, 44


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


def copy_frame_quickly(folder: Path, frame: int) -> None:
    """Do the same through OpenEXR's own package, which is quicker."""
    plate, *_ = [OpenEXR.File(str(folder / x / f"{x}.{frame}.exr")) for x in ("plate", "a", "b")]
    header = {"type": OpenEXR.scanlineimage, "compression": OpenEXR.ZIP_COMPRESSION}
    copy = OpenEXR.File(header, {"RGB": plate.channels()["RGB"].pixels})
    copy.write(str(folder / f"floor.{frame}.exr"))


def floor_s(copy: Callable[[Path, int], None], folder: Path) -> float:
    """Return the seconds of bare I/O per frame, copying serially or in parallel if quicker."""

    def copy_all(threads: int) -> None:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(partial(copy, folder), range(FIRST, FIRST + LONG - SHORT)))

    return min(seconds(partial(copy_all, n)) for n in (1, usable_cores())) / (LONG - SHORT)


def render_s(shot: Path, flags: SettingOverrides) -> float:
    done = rendered(shot, flags)
    shutil.rmtree(done.out)
    return done.seconds


def added_frames(scratch: Path) -> None:
    os.environ["MVOC_CACHE_GB"] = "0"
    for name, size, target in (("1080p", HD, "10 frames"), ("4K", UHD, "no longer than at 1080p")):
        make_footage(folder := scratch / name, size, LONG)
        look = rendered(shot_of(folder, 1), {}).out
        short, long = (render_s(shot_of(folder, frames), {}) for frames in (SHORT, LONG))
        added = (long - short) / (LONG - SHORT)
        floor, lower = (floor_s(copy, folder) for copy in (copy_frame, copy_frame_quickly))
        key = short - render_s(shot_of(folder, SHORT, None), {"look": str(look)})
        floors = f"{added / floor:.1f} floors of {floor:.2f} s, or {added / lower:.1f} of OpenEXR's"
        row(f"An added frame at {name}", floors, "2 floors")
        row(f"Solving a key at {name}", f"{key / added:.0f} frames, or {key:.0f} s", target)
        shutil.rmtree(folder)


def rendering_again(folder: Path) -> None:
    """Count the tasks that run, as each leaves an entry in the cache."""
    make_footage(folder, (960, 540), LONG)
    repainted = read_image(folder / "key.exr").displayed()
    write_exr(folder / "repainted.exr", repainted * (1 + 0.2 * _alpha(folder)))

    def tasks_run(key: str, flags: SettingOverrides) -> tuple[int, int]:
        before = {*folder.glob("inversions/*")}
        render_s(shot_of(folder, LONG, key), flags)
        new = [path.name for path in {*folder.glob("inversions/*")} - before]
        tracking = sum(name.startswith("measure") or "_track_" in name for name in new)
        return tracking, len(new) - tracking

    tracking, solving = tasks_run("key.exr", {})
    changes = {
        "a slider": tasks_run("key.exr", {"adjust": {"shadow.density": 0.3}}),
        "a repainted key": tasks_run("repainted.exr", {}),
    }
    for change, (tracked, solved) in changes.items():
        counts = f"{tracked} of {tracking} tracking tasks, and {solved} of {solving} solving tasks"
        row(f"Rendering again after {change}", counts, "only what the change touches")


def _alpha(folder: Path) -> Pixels:
    return read_image(folder / f"a/a.{FIRST}.exr").displayed()[..., 3:]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
