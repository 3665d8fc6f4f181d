"""Times the panel on a 1080p shot: from a slider to the painted picture, and playback.

Each element has a shadow, contact and a reflection, and every slider moves both elements.
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

# Load the model before Qt, whose import hook fails on pydantic's lazily loaded modules.
from mvoc.ui.panel.model.editing.sliders import DENSITY, SLIDERS, LookSlider

# isort: split
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from mvoc.ui.panel.model.preview.estimate import is_proportional
from mvoc.ui.panel.model.preview.loader import Picture
from mvoc.ui.panel.widgets.theme import apply_theme
from mvoc.ui.panel.window import PanelWindow
from scripts.benchmarks.common import row
from scripts.benchmarks.speed.footage import HD, PROFILED_SEED, make_footage

RELEASE = "72222bd"
_MOVES, _FRAMES, _WATCHED_S = 9, 24, 4
_PATIENCE_S = 120
_NO_SCREEN = {"QT_QPA_PLATFORM": "offscreen"}


@contextmanager
def open_window(config: Path, size: tuple[int, int]) -> Iterator[PanelWindow]:
    os.environ["MVOC_CONFIG"] = str(config)
    os.environ |= _NO_SCREEN | os.environ
    application = QApplication([])
    apply_theme(application)
    window = PanelWindow()
    window.resize(*size)
    window.show()
    try:
        yield window
    finally:
        window.shut()


def wait(window: PanelWindow, condition: Callable[[], object]) -> None:
    """Run the event loop until `condition` holds, checking it often and after each painting."""
    loop, timer = QEventLoop(), QTimer(interval=50)
    signals = window.viewer_pane.canvas.painted, timer.timeout
    connections = [each.connect(lambda: condition() and loop.quit()) for each in signals]
    timer.start()
    QTimer.singleShot(_PATIENCE_S * 1000, loop, partial(loop.exit, 1))
    assert loop.exec() == 0, f"the panel is stuck: {window.session.message}"
    for each, connection in zip(signals, connections, strict=True):
        each.disconnect(connection)


class SliderMove(NamedTuple):
    first_ms: float
    exact_ms: float
    # The first picture is at most this many code values from the exact one.
    error: int


def move_slider(window: PanelWindow, slider: LookSlider, step: int) -> SliderMove:
    """Time the first picture for a new value, which may be an estimate, and the exact one."""
    viewer, painted = window.session.viewer, list[tuple[float, Picture, bool]]()
    before, start = viewer.pictures[0], time.perf_counter()

    def on_painted() -> None:
        if (picture := viewer.pictures[0]) and picture is not before:
            painted.append((1000 * (time.perf_counter() - start), picture, viewer.is_up_to_date))

    connection = window.viewer_pane.canvas.painted.connect(on_painted)
    window.look.sliders[slider].track.setValue(step)
    wait(window, lambda: painted and painted[-1][2])
    window.viewer_pane.canvas.painted.disconnect(connection)
    (first_ms, first, _), (exact_ms, exact, _) = painted[0], painted[-1]
    return SliderMove(first_ms, exact_ms, abs(first.codes.astype(int) - exact.codes).max())


def report_sliders(window: PanelWindow, before_ms: float) -> None:
    for slider in SLIDERS:
        move_slider(window, slider, 333)
    moves = [(x, move_slider(window, x, 250 + 20 * n)) for x in SLIDERS for n in range(_MOVES)]

    def share(times: Iterable[float]) -> str:
        return f"{median(times) / before_ms:.2f}"

    every = share(move.first_ms for _, move in moves)
    row("Slider to picture", f"{every} of {RELEASE}'s {before_ms:.0f} ms", "0.33")
    others = share(move.first_ms for x, move in moves if not is_proportional(x.target))
    row("The same, for a slider that moves or blurs an effect", others, "0.33")
    exact, error = share(move.exact_ms for _, move in moves), max(x.error for _, x in moves)
    row("Slider to the exact picture", f"{exact}; estimates are within {error} of 255", "none")


def pictures_a_second(window: PanelWindow) -> float:
    """Watch the viewer for a while, and count the different pictures that it paints."""
    viewer, shown, start = window.session.viewer, list[object](), time.perf_counter()
    painted = window.viewer_pane.canvas.painted
    connection = painted.connect(lambda: shown.append(viewer.pictures[0]))
    wait(window, lambda: time.perf_counter() > start + _WATCHED_S)
    painted.disconnect(connection)
    return sum(a is not b for a, b in pairwise(shown)) / (time.perf_counter() - start)


def while_dragging(window: PanelWindow) -> float:
    track, hand = window.look.sliders[DENSITY].track, QTimer(interval=16)
    steps = cycle(range(100, 900, 3))
    hand.timeout.connect(lambda: track.setValue(next(steps)))
    hand.start()
    rate = pictures_a_second(window)
    hand.stop()
    return rate


def released_latency_ms(folder: Path) -> float:
    """Run the first release's own benchmark, which has the same shot and the same moves."""
    root, source, site = Path(__file__).parents[3], folder / "source", folder / "site"
    subprocess.run(["git", "clone", "-q", "--no-checkout", root, source], check=True)
    subprocess.run(["git", "-C", source, "checkout", "-q", RELEASE], check=True)
    install = "-m", "pip", "install", "-qq", "--no-deps", "--no-build-isolation", "--target", site
    subprocess.run([sys.executable, *install, source], check=True)
    command, env = (
        [sys.executable, source / "scripts/benchmark_panel.py"],
        {"PYTHONPATH": str(site)},
    )
    said = subprocess.check_output(command, env=_NO_SCREEN | os.environ | env, text=True)
    return float(re.findall(r"changes: (\d+) ms", said)[0])


def measure(folder: Path) -> None:
    before = released_latency_ms(folder)
    make_footage(folder, HD, _FRAMES, PROFILED_SEED)
    with open_window(folder, (1600, 950)) as window:
        session, viewer = window.session, window.session.viewer
        session.drop([folder / name for name in ("plate", "a", "b", "key.exr")])
        wait(window, lambda: session.look and session.is_idle)
        session.select(None)
        report_sliders(window, before)
        row("Dragging a slider", f"{while_dragging(window):.0f} pictures a second", "none")
        wait(window, lambda: len(viewer.loader.cached_frames()) == _FRAMES)
        viewer.play(1)
        row("Playing a cached range", f"{pictures_a_second(window):.1f} fps", "the shot's 24 fps")
