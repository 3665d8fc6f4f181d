"""Time from moving a slider to the viewer having painted the new picture.

The shot is 1080p with a grainy plate and two elements, by `fit`, at the proxy size. Each has a
shadow, contact and a reflection, and every slider moves both.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication

from mvoc.ui.panel.model.editing.sliders import SLIDERS, LookSlider
from mvoc.ui.panel.widgets.theme import apply_theme
from mvoc.ui.panel.window import PanelWindow
from scripts.benchmarks.memory import make_footage

MOVES = 9


@contextmanager
def open_window(config: Path, size: tuple[int, int]) -> Iterator[PanelWindow]:
    os.environ["MVOC_CONFIG"] = str(config)
    application = QApplication([])
    apply_theme(application)
    window = PanelWindow()
    window.resize(*size)
    window.show()
    try:
        yield window
    finally:
        window.shut()


def wait(window: PanelWindow, condition: Callable[[], bool]) -> None:
    """Run the event loop until `condition` holds, checking it each time the canvas paints."""
    loop, painted = QEventLoop(), window.viewer_pane.canvas.painted
    connection = painted.connect(lambda: condition() and loop.quit())
    window.update()
    loop.exec()
    painted.disconnect(connection)


def latency_ms(window: PanelWindow, slider: LookSlider, step: int) -> float:
    viewer = window.session.viewer
    before, start = viewer.pictures[0], time.perf_counter()
    window.look.sliders[slider].track.setValue(step)
    wait(window, lambda: viewer.is_up_to_date and viewer.pictures[0] is not before)
    return 1000 * (time.perf_counter() - start)


def measure(window: PanelWindow, folder: Path) -> None:
    session = window.session
    session.drop([folder / name for name in ("plate", "a", "b", "key.exr")])
    wait(window, lambda: session.look is not None and session.viewer.is_up_to_date)
    session.select(None)
    for slider in SLIDERS:
        latency_ms(window, slider, 333)
    times = {
        slider: [latency_ms(window, slider, 250 + 20 * n) for n in range(MOVES)]
        for slider in SLIDERS
    }
    for slider, each in times.items():
        print(f"{slider.group} {slider.label}: {median(each):.0f} ms")
    everything = sorted(ms for each in times.values() for ms in each)
    print(f"median of {len(everything)} changes: {median(everything):.0f} ms")
    print(f"nine in ten within: {everything[len(everything) * 9 // 10]:.0f} ms")


def main() -> None:
    with TemporaryDirectory() as scratch, open_window(Path(scratch), (1600, 950)) as window:
        make_footage(Path(scratch), (1920, 1080), 4)
        measure(window, Path(scratch))


if __name__ == "__main__":
    main()
