"""Print the manual's comparison of the methods that need no model, as Markdown; or score a model.

    python -m scripts.benchmarks.compare_methods [--rows NAME ...] [--no-paper] [--model NAME]

The shots with ground truth are judged by ../shared/data/truth/score.py, and the paper's seven clips
by `mvoc score`.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from tempfile import mkdtemp

import mvoc
from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.client.client import Client
from mvoc.bridge.media.lineup.specs import ElementSpec, FootageSpec, KeySpec, ShotSpec
from mvoc.bridge.shot.settings import SettingOverrides
from mvoc.bridge.work.score import SCORE_NAMES_BY_GAP
from scripts.benchmarks.common import fresh_engine, saved

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
# Each method has a row label and settings. Only plain `fit` is given the key. The carry is off,
# since carry_scores.py measures it.
METHODS: dict[str, tuple[str, SettingOverrides]] = {
    "paste": ("`paste`", {"method": "paste"}),
    "poisson": ("`poisson`", {"method": "poisson"}),
    "fit": ("`fit`", {"method": "fit", "carry": 0}),
    "auto-key": ("`fit --auto-key`", {"method": "fit", "auto_key": True}),
}
# Each of the paper's clips has these objects, back to front.
PAPER_CLIPS = {
    "boat_surf": ("boat", "surf"),
    "crane_seal": ("crane", "seal"),
    "duck_crane": ("duck", "crane"),
    "monkey_swan": ("monkey", "swan"),
    "rider_deer": ("deer", "rider"),
    "robot_cat": ("cat", "robot"),
    "seal_bird": ("seal", "bird"),
}
JUDGED = ("element_removed", "surround_removed", "flicker_removed")
HEADINGS = ("Method", "Element", "Surround", "Flicker", "Warping, gap 2", "Warping, gap 4")

Figures = dict[str, float]


class Bench:
    """Renders and scores with one warm engine."""

    def __init__(self, engine: Client, scratch: Path) -> None:
        self._engine, self._scratch = engine, scratch

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self._scratch))

    def render(self, shot: ShotSpec, settings: SettingOverrides) -> Path:
        print(f"{shot.name}: {settings}", file=sys.stderr)
        folder = self.folder()
        return mvoc.render(
            saved(shot, folder), folder / "out", engine=self._engine, **settings
        ).folder

    def warping(self, shot: ShotSpec, settings: SettingOverrides) -> Figures:
        out = self.render(shot, settings)
        figures = mvoc.score(out, engine=self._engine)
        shutil.rmtree(out)
        return {name: figures[name] for name in SCORE_NAMES_BY_GAP.values()}


def describe(shot: Path) -> tuple[list[str], FrameRange]:
    facts = json.loads((shot / "shot.json").read_text(encoding="utf-8"))
    return facts["layers"], FrameRange(first=facts["frames"][0], last=facts["frames"][1])


def frame_file(folder: Path, frame: int) -> Path:
    (path,) = folder.glob(f"*{frame}.exr")
    return path


def truth_shot(folder: Path, keyed: bool, frames: FrameRange | None = None) -> ShotSpec:
    layers, whole = describe(folder)
    key = KeySpec(str(frame_file(folder / "truth", whole.first)), frame=whole.first)
    elements = [ElementSpec(str(folder / name)) for name in layers]
    plate = FootageSpec(str(folder / "plate"))
    return ShotSpec(folder.name, plate, elements, [key] if keyed else [], frames=frames)


def paper_shot(name: str, keyed: bool) -> ShotSpec:
    folder = DATA / "paper" / name
    movie, keys = str(folder / "collage.mp4"), [KeySpec(str(folder / "key.png"))]
    mattes = (FootageSpec(str(folder / f"{each}_mask")) for each in PAPER_CLIPS[name])
    elements = [ElementSpec(movie, matte=matte) for matte in mattes]
    return ShotSpec(name, FootageSpec(movie), elements, keys if keyed else [])


def judge(shot: Path, comp: Path) -> Figures:
    command = [sys.executable, DATA / "truth" / "score.py", shot, comp]
    figures = json.loads(subprocess.check_output(command))
    return {name: figures[name] for name in JUDGED}


def judge_part(shot: Path, comp: Path, frames: FrameRange, scratch: Path) -> Figures:
    """Judge part of a shot. The judge skips a shot's first frame, so add a frame in front."""
    sources = {name: shot / name for name in ("plate", "truth", *describe(shot)[0])}
    for name, source in (sources | {"judged comp": comp}).items():
        (scratch / name).mkdir()
        lead = frame_file(sources.get(name, shot / "plate"), frames.first - 1)
        for index, path in enumerate([lead, *(frame_file(source, n) for n in frames.numbers)]):
            shutil.copyfile(path, scratch / name / f"{index}.exr")
    shutil.copyfile(shot / "shot.json", scratch / "shot.json")
    return judge(scratch, scratch / "judged comp")


def mean(results: list[Figures]) -> Figures:
    return {name: fmean(each[name] for each in results) for name in results[0]}


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def row(label: str, figures: Figures) -> str:
    # Adding 0 turns a rounded -0.00 into 0.00.
    judged = (f"{round(figures[name], 2) + 0:.2f}" for name in JUDGED)
    warping = (
        f"{figures[name]:.4f}" if name in figures else "" for name in SCORE_NAMES_BY_GAP.values()
    )
    return line(label, *judged, *warping)


def method_rows(bench: Bench, method: str, shots: list[Path], with_paper: bool) -> Iterator[str]:
    """Yield the table rows for a method, or for a model if `method` is not in METHODS."""
    label, settings = METHODS.get(method, (f"`--model {method}`", {"model": method, "carry": 0}))
    keyed = method == "fit" or "model" in settings
    judged = [
        judge(shot, bench.render(truth_shot(shot, keyed), settings) / "comp") for shot in shots
    ]
    figures = mean(judged)
    if with_paper:
        figures |= mean([bench.warping(paper_shot(name, keyed), settings) for name in PAPER_CLIPS])
    yield row(label, figures)
    if keyed:
        for shot, own in zip(shots, judged, strict=True):
            yield row(f"{label} on `{shot.name}`", own)


def look_rows(bench: Bench, shots: list[Path]) -> Iterator[str]:
    of_whole, of_look = [], []
    for shot in shots:
        frames = describe(shot)[1]
        early = FrameRange.starting(frames.first, frames.count // 2)
        late = FrameRange(first=early.last + 1, last=frames.last)
        whole = bench.render(truth_shot(shot, keyed=True), {"carry": 0})
        look = bench.render(truth_shot(shot, keyed=True, frames=early), {})
        borrowed = bench.render(truth_shot(shot, keyed=False, frames=late), {"look": str(look)})
        of_whole.append(judge_part(shot, whole / "comp", late, bench.folder()))
        of_look.append(judge_part(shot, borrowed / "comp", late, bench.folder()))
    yield row("Second halves: `fit` of the whole shot", mean(of_whole))
    yield row("Second halves: `fit --look` from the first half", mean(of_look))


def table(bench: Bench, wanted: list[str], shots: list[Path], with_paper: bool) -> list[str]:
    lines = [line(*HEADINGS), "|---" * len(HEADINGS) + "|"]
    for name in wanted:
        is_look = name == "look"
        lines += look_rows(bench, shots) if is_look else method_rows(bench, name, shots, with_paper)
    return lines


def main() -> None:
    parser, rows = argparse.ArgumentParser(description=__doc__), [*METHODS, "look"]
    parser.add_argument(
        "--truth", type=Path, default=DATA / "truth", metavar="FOLDER", help="other truth shots"
    )
    parser.add_argument("--no-paper", action="store_true", help="leave out the slow paper clips")
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows, help="only these")
    parser.add_argument("--model", help="score this model, beside `fit`")
    args = parser.parse_args()
    wanted = ["fit", args.model] if args.model else args.rows
    shots = sorted(path.parent for path in args.truth.glob("*/shot.json"))
    if not (DATA / "truth" / "score.py").is_file():
        parser.error(f"needs the judge, {DATA / 'truth' / 'score.py'}")
    if not shots:
        parser.error(f"{args.truth} holds no folder with a shot.json")
    try:
        with fresh_engine() as (engine, scratch):
            lines = table(Bench(engine, scratch), wanted, shots, not args.no_paper)
    except MvocError as error:
        parser.exit(error.exit_status, f"{error}\n")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
