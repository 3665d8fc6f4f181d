"""Runs whole commands, to time a first frame, measure peak memory, and race Blender."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from scripts.benchmarks.common import row
from scripts.benchmarks.speed.footage import FIRST, HD, make_footage, shot_of

MVOC = Path(sys.executable).with_name("mvoc")
_SAMPLE_INTERVAL_S = 0.05
_PEER_FRAMES = 100


class Usage(NamedTuple):
    seconds: float
    # This is the highest sum of the resident sizes of a command's processes.
    gigabytes: float


def usage_of(
    command: Sequence[object], folder: Path, until: Callable[[], bool] = lambda: False
) -> Usage:
    """Run a command in a folder to its end, or stop it once `until` holds."""
    start, peak = time.monotonic(), 0
    with psutil.Popen([*map(str, command)], cwd=folder, stdout=subprocess.DEVNULL) as client:
        while client.poll() is None and not until():
            with suppress(psutil.Error):
                family = [client, *client.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(_SAMPLE_INTERVAL_S)
        seconds = time.monotonic() - start
        if client.poll():
            sys.exit(f"{command} failed")
        with suppress(psutil.NoSuchProcess):
            client.terminate()
    return Usage(seconds, peak / 1e9)


def first_frame(folder: Path) -> None:
    os.environ["MVOC_CACHE_GB"] = "0"
    make_footage(folder, HD, 1000)

    def wait_s(frames: int) -> float:
        out = folder / f"out{frames}"
        command = MVOC, "render", shot_of(folder, frames), "-o", out
        return usage_of(command, folder, lambda: any(out.glob("comp/*.exr"))).seconds

    short, long = wait_s(50), wait_s(1000)
    measured = f"{long / short:.1f} times that of 50 frames, which is {short:.0f} s"
    row("The wait for the first of 1,000 frames", measured, "1.5 times")


def memory(folder: Path) -> None:
    """Render with a pin, a treatment, a holdout, a ranged note and split passes."""
    os.environ["MVOC_CACHE_GB"] = "0"
    make_footage(folder, (960, 540), 400)
    layers = f"--plate plate --element a --pin {FIRST} --choke 1 --element b --key key.exr"
    flags = f"--split --adjust shadow.density=50%@{FIRST + 5}-{FIRST + 30}"

    def render(frames: int) -> Usage:
        new = f"new s.otio --force {layers} --holdout b --hides a --frames {FIRST}-{1000 + frames}"
        usage_of([MVOC, *new.split()], folder)
        return usage_of([MVOC, "render", "s.otio", "-o", f"out{frames}", *flags.split()], folder)

    short, long = render(40).gigabytes, render(400).gigabytes
    row("Peak memory at ten times the frames", f"{long / short:.2f} times {short:.2f} GB", "flat")


def beside_blender(folder: Path) -> None:
    os.environ["MVOC_CACHE_GB"] = "0"
    make_footage(folder, HD, _PEER_FRAMES)
    by_hand = Path(__file__).with_name("in_blender.py"), folder, _PEER_FRAMES
    theirs = usage_of([os.environ["MVOC_TEST_BLENDER"], *by_hand], folder).seconds
    assert len([*folder.glob("by_hand/*.exr")]) == _PEER_FRAMES
    ours = usage_of([MVOC, "render", shot_of(folder, _PEER_FRAMES), "-o", "out"], folder).seconds
    shutil.rmtree(folder / "out")
    measured = f"{ours / theirs:.2f} of its {theirs:.0f} s"
    row(f"{_PEER_FRAMES} frames of 1080p, beside Blender's compositor", measured, "0.5")
