"""Time and peak memory of `mvoc render`, as a shot grows longer.

    python -m scripts.benchmarks.memory [--size 3840x2160] [--frames 24 240] [RENDER FLAGS]

The shot is a grainy half-float plate with two moving elements and one key. Memory is the highest
sum of the resident sizes of the client, the broker and the worker.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from scripts.footage.shapes import Scene, write_exr

MVOC = Path(sys.executable).with_name("mvoc")
# This seed gives a scene with two shapes at 16:9. Other aspect ratios may give one, and then fail.
SEED = 501
# Later frames are hard links to these frames, which are quicker to make and as slow to decode.
DISTINCT_FRAMES = 4
SAMPLE_INTERVAL_S = 0.02


def make_footage(folder: Path, size: tuple[int, int], length: int) -> None:
    scene = Scene(SEED, size)
    for index in range(DISTINCT_FRAMES):
        frame = scene.frame(index)
        grain = np.random.default_rng(index).normal(1, 0.02, frame.plate.shape).astype(np.float32)
        for name, pixels in zip(
            ("plate", "a", "b"), (frame.plate * grain, *frame.elements), strict=True
        ):
            first = folder / name / f"{name}.{1001 + index}.exr"
            write_exr(first, pixels)
            for number in range(1001 + index + DISTINCT_FRAMES, 1001 + length, DISTINCT_FRAMES):
                os.link(first, first.with_name(f"{name}.{number}.exr"))
        if index == 0:
            alpha = np.maximum(*frame.elements)[..., 3:]
            write_exr(folder / "key.exr", frame.truth * (alpha + (1 - alpha) * grain))


def measure(command: list[str | Path], folder: Path) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in gigabytes."""
    start, peak = time.monotonic(), 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as client:
        while client.poll() is None:
            with suppress(psutil.Error):
                family = [client, *client.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(SAMPLE_INTERVAL_S)
    if client.returncode:
        sys.exit("the render failed")
    return time.monotonic() - start, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--size", default="3840x2160")
    parser.add_argument("--frames", type=int, nargs="+", default=[24, 240])
    args, flags = parser.parse_known_args()
    width, height = map(int, args.size.split("x"))
    figures = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["MVOC_CACHE_GB"], os.environ["MVOC_CACHE"] = "0", name
        make_footage(folder, (width, height), max(args.frames))
        for length in args.frames:
            layers = "--plate plate --element a --element b --key key.exr"
            new = f"new s.otio --force {layers} --frames 1001-{1000 + length}"
            subprocess.run([MVOC, *new.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL)
            figures.append(measure([MVOC, "render", "s.otio", "-o", "out", *flags], folder))
            shutil.rmtree(folder / "out")
    print(f"| Frames of {args.size} | Seconds | × the first | Peak GB | × the first |")
    print("|---|---|---|---|---|")
    for length, (seconds, peak) in zip(args.frames, figures, strict=True):
        longer, larger = seconds / figures[0][0], peak / figures[0][1]
        print(f"| {length} | {seconds:.0f} | {longer:.1f} | {peak:.2f} | {larger:.2f} |")


if __name__ == "__main__":
    main()
