"""Measure `mvoc matte --screen`: its error on shots with known alpha, and its time.

    python -m scripts.benchmarks.keyer FOLDER

FOLDER holds shots from `scripts/footage/make_screen_shots.py`. A *soft* pixel has a true alpha
between 0.02 and 0.98. The *clear screen* is more than 3 pixels from any true alpha.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np

import mvoc
from mvoc.bridge.base.cores import usable_cores
from mvoc.engine.files.images import Image, read_image, to_stored, write_image
from scripts.benchmarks.common import fresh_engine, heading, row

_TIMED_FRAMES = range(1001, 1025)


def errors(shot: Path, out: Path, engine: mvoc.Client) -> list[str]:
    result = mvoc.key_screen(shot / "screen", out, engine=engine)
    soft, dirt, holes = [], [], []
    for frame in result.frames.numbers:
        ours = read_image(result.element.file(frame)).displayed()[..., 3]
        true = read_image(shot / f"truth/truth.{frame}.exr").displayed()[..., 3]
        soft.append(abs(ours - true)[(true > 0.02) & (true < 0.98)])
        dirt.append(ours[cv2.dilate(true, np.ones((7, 7))) == 0] > 0)
        holes.append(1 - ours[cv2.erode(true, np.ones((5, 5))) > 0.999])
    edge, clear, core = (np.concatenate(each).mean() for each in (soft, dirt, holes))
    return [f"{edge:.3f}", f"{clear:.4%}", f"{core:.3f}"]


def times(shot: Path, folder: Path, engine: mvoc.Client) -> list[str]:
    """Enlarge a frame to 1080p with fresh grain. Time its key, and reading and writing it."""
    small = read_image(next((shot / "screen").iterdir())).displayed()[..., :3]
    large, half = cv2.resize(small, (1920, 1080)), np.dtype(np.float16)
    for frame in _TIMED_FRAMES:
        grain = 1 + 0.02 * np.random.default_rng(frame).standard_normal(large.shape, np.float32)
        write_image(folder / f"in/in.{frame}.exr", Image.plain(to_stored(large * grain, half)))

    def copy(frame: int) -> None:
        image = read_image(folder / f"in/in.{frame}.exr").with_alpha()
        write_image(folder / f"copy/copy.{frame}.exr", image)

    start = perf_counter()
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(copy, _TIMED_FRAMES))
    copied = perf_counter()
    mvoc.key_screen(folder / "in", folder / "keyed", engine=engine)
    return [f"{(perf_counter() - copied) / (copied - start):.1f}"]


def main(shots: list[Path]) -> None:
    heading("Shot", "Soft edges' error", "Clear screen above 0", "Core's error", "Time over I/O")
    with fresh_engine() as (engine, scratch):
        for number, shot in enumerate(shots):
            folder = scratch / shot.name
            scores = errors(shot, folder / "small", engine)
            row(shot.name, *scores, *(times(shot, folder, engine) if number < 2 else [""]))


if __name__ == "__main__":
    main(sorted(Path(sys.argv[1]).iterdir()))
