"""Does diffusion carry an edit? Scores `--model mini` on procedural shots that it has not seen.

    python scripts/benchmark_diffusion.py [--shots 30] [--only TEXT]

A figure is the share of cut-and-paste's mean squared error that a result removes, in clipped sRGB
values and without the key's frame: on the elements, around them, and in the error's change from
frame to frame. 1 is perfect and 0 is no better than pasting. Each is the mean over the shots.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from shapes import Pixels, Scene, write_exr

from mvoc.bridge import colour
from mvoc.bridge.checks import prepare_job
from mvoc.bridge.client import Client, private_engine
from mvoc.bridge.lineup import Loose, LooseElement, LooseKey, LooseShot
from mvoc.bridge.settings import Choices
from mvoc.bridge.work import Render
from mvoc.engine.files.images import read_image
from mvoc.engine.layers import over
from mvoc.ui.commands.new import save_shot

# Settings were tuned on seeds below 1,000, and training used those from 1,000,000.
FIRST_SEED = 20_000
COLOURS = colour.Colours()
SIZE = (128, 96)
ONE_WINDOW, FIVE_WINDOWS = 6, 22
INJECTIONS = ("fusion", "feature", "spatial", "temporal")


class TruthShot:
    def __init__(self, seed: int, length: int, folder: Path, size: tuple[int, int] = SIZE) -> None:
        scene = Scene(seed, size)
        frames = [scene.frame(index) for index in range(length)]
        self.names = [f"shape{index}" for index in range(len(scene.shapes))]
        self.path = folder / "shot.otio"
        self.truth = np.stack([frame.truth for frame in frames])
        self.paste = np.stack([over(dict(enumerate(f.elements)), f.plate) for f in frames])
        self.inside = np.stack([sum(frame.elements)[..., 3] > 0 for frame in frames])
        for number, frame in enumerate(frames, 1001):
            for name, pixels in zip(
                ["plate", *self.names], [frame.plate, *frame.elements], strict=True
            ):
                write_exr(folder / name / f"{name}.{number}.exr", pixels)
        write_exr(folder / "key.exr", frames[0].truth)
        elements = [LooseElement(str(folder / name)) for name in self.names]
        keys = [LooseKey(str(folder / "key.exr"))]
        save_shot(LooseShot("shot", Loose(str(folder / "plate")), elements, keys), self.path)

    def removed(self, result: Pixels) -> np.ndarray:
        return 1 - self._errors(result) / self._errors(self.paste)

    def _errors(self, result: Pixels) -> np.ndarray:
        error = (display(result) - display(self.truth))[1:].astype(np.float64)
        parts = error[self.inside[1:]], error[~self.inside[1:]], np.diff(error, axis=0)
        return np.array([np.mean(part**2) for part in parts])


def display(linear: Pixels) -> Pixels:
    return COLOURS.convert(linear.clip(0, 1), colour.LINEAR_REC709, colour.SRGB)


def read_comp(out: Path) -> Pixels:
    return np.stack([read_image(path).displayed() for path in sorted((out / "comp").iterdir())])


def frozen_key(shot: TruthShot, _engine: Client, _out: Path) -> Pixels:
    """The key's change, held still."""
    return shot.paste + (shot.truth[0] - shot.paste[0])


def by_command(shot: TruthShot, _engine: Client, out: Path) -> Pixels:
    command = [
        Path(sys.executable).with_name("mvoc"),
        "render",
        shot.path,
        "-o",
        out,
        "--model",
        "mini",
    ]
    subprocess.run(command, check=True, capture_output=True)
    return read_comp(out)


def by_engine(flags: Choices, shot: TruthShot, engine: Client, out: Path) -> Pixels:
    """What `mvoc render` does, on an engine that has the model loaded already."""
    strength = dict.fromkeys(shot.names, flags.get("strength", 1))
    job = prepare_job(shot.path, out, flags | {"model": "mini", "strength": strength})
    engine.run(Render(job=job), lambda _news: None)
    return read_comp(out)


class Row(NamedTuple):
    title: str
    render: Callable[[TruthShot, Client, Path], Pixels]
    length: int = ONE_WINDOW


def variant(title: str, flags: Choices, length: int = ONE_WINDOW) -> Row:
    return Row(title, partial(by_engine, flags), length)


ROWS = [
    Row("Default: `mvoc render --model mini`", by_command),
    Row("The key's change, frozen", frozen_key),
    variant("`--preset paper`", {"preset": "paper"}),
    variant("`--sampler plain`", {"sampler": "plain"}),
    variant("`--finish pixels`", {"finish": "pixels"}),
    variant("`--sources layers`", {"sources": "layers"}),
    *(variant(f"`--{kind}-ratio 0`", {f"{kind}_ratio": 0}) for kind in INJECTIONS),
    variant("All four off", {f"{kind}_ratio": 0 for kind in INJECTIONS}),
    *(variant(f"Every element at strength {w}", {"strength": w}) for w in (0, 0.5)),
    variant("`--steps 20`", {"steps": 20}),
    variant("Five windows: default", {}, FIVE_WINDOWS),
    Row("Five windows: the key's change, frozen", frozen_key, FIVE_WINDOWS),
]


def score(rows: list[Row], folder: Path, seeds: range) -> list[list[np.ndarray]]:
    """For each seed, each row's figures."""
    figures = []
    with private_engine() as engine:
        for seed in seeds:
            shots = {
                n: TruthShot(seed, n, folder / f"{seed}_{n}") for n in {row.length for row in rows}
            }
            results = (
                (
                    shots[row.length],
                    row.render(shots[row.length], engine, folder / f"{seed}_out{index}"),
                )
                for index, row in enumerate(rows)
            )
            figures.append([shot.removed(result) for shot, result in results])
            print(f"seed {seed} done", file=sys.stderr)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", type=int, default=30)
    parser.add_argument("--only", default="", help="run the rows whose title holds this text")
    args = parser.parse_args()
    rows = [row for row in ROWS if args.only.lower() in row.title.lower()]
    seeds, engines = range(FIRST_SEED, FIRST_SEED + args.shots), min(os.cpu_count() or 1, 8)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(engines) as pool:
        os.environ |= {"MVOC_CACHE": folder, "OMP_NUM_THREADS": "1"}
        shares = pool.map(
            partial(score, rows, Path(folder)), [seeds[i::engines] for i in range(engines)]
        )
        figures = np.array([each for share in shares for each in share])
    print(f"| Mean of {args.shots} shots | Surround | ± standard error | Element | Flicker |")
    print("|---|---|---|---|---|")
    for row, own in zip(rows, figures.swapaxes(0, 1), strict=True):
        element, surround, flicker = own.mean(axis=0)
        spread = own[:, 1].std() / np.sqrt(len(own))
        print(f"| {row.title} | {surround:.2f} | {spread:.2f} | {element:.2f} | {flicker:.2f} |")


if __name__ == "__main__":
    main()
