"""Times each feature by command, API and panel, on a short shot and on one ten times as long."""

import os
import shlex
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import mvoc
from mvoc.engine.files.images import read_image
from mvoc.engine.pixels.boxes import Box
from scripts.benchmarks.common import heading, row
from scripts.benchmarks.speed.commands import MVOC, usage_of
from scripts.benchmarks.speed.features_in_panel import panel_seconds
from scripts.benchmarks.speed.footage import FIRST, make_footage
from scripts.benchmarks.speed.panel import open_window
from scripts.benchmarks.speed.rendering import seconds

SIZE, LENGTHS = (960, 540), (4, 40)
_LAYERS = "--plate plate --element a --element b --key key.exr"
_PATCH = f"{FIRST + 1}-{FIRST + 2}"
_SLIDER = {"shadow.density": 0.3}


def commands(click: str, address: str) -> dict[str, str]:
    return {
        "new": f"new c.otio {_LAYERS}",
        "inspect": "inspect c.otio",
        "key": "key c.otio --export c.exr",
        "render": "render c.otio -o c_plain --carry 0",
        "carry": "render c.otio -o c",
        "pin": f"new c_pin.otio --plate plate --element a --pin {FIRST}",
        "keyer": "matte screen -o c_keyed --screen",
        "matte": f"matte screen -o c_matte --click {click}",
        "export": "export c -o c_dpx --format dpx",
        "patch": f"render c.otio -o c_fix --patch c --frames {_PATCH} --adjust shadow.density=0.3",
        "preview": f"render c.otio -o c_one --frames {FIRST}",
        "remote": f"render c.otio -o c_remote --engine {address}",
        "submit": "submit c.otio -o c_farm --farm slurm --dry-run c_jobs",
    }


def calls(click: str, address: str, engine: mvoc.Client) -> dict[str, Callable[[], object]]:
    """Return the same work as `commands`, on an engine that is already open."""
    shot, render = "p.otio", partial(mvoc.render, "p.otio", engine=engine)
    pinned, prompt = mvoc.ElementSpec("a", pin=FIRST), mvoc.Prompt.parse("click", click)
    return {
        "new": lambda: mvoc.new_shot(shot, "plate", ["a", "b"], keys=["key.exr"]),
        "inspect": lambda: mvoc.read_timeline(shot).cut(),
        "key": lambda: mvoc.export_key(shot, "p.exr", engine=engine),
        "render": lambda: render("p_plain", carry=0),
        "carry": lambda: render("p"),
        "pin": lambda: mvoc.new_shot("p_pin.otio", "plate", [pinned], engine=engine),
        "keyer": lambda: mvoc.key_screen("screen", "p_keyed", engine=engine),
        "matte": lambda: mvoc.track_matte("screen", "p_matte", [prompt], engine=engine),
        "export": lambda: mvoc.export("p", "p_dpx", format="dpx", engine=engine),
        "patch": lambda: render("p_patch", patch="p", frames=_PATCH, adjust=_SLIDER),
        "preview": lambda: render("p_one", frames=FIRST),
        "remote": lambda: mvoc.render(shot, "p_remote", engine=address),
        "submit": lambda: mvoc.submit(
            shot, "p_farm", farm="slurm", dry_run="p_jobs", engine=engine
        ),
    }


@contextmanager
def shared_engine(folder: Path) -> Iterator[str]:
    """Start an engine on loopback that is sent every file, and yield its address."""
    command = [MVOC, "engine", "--listen", "127.0.0.1:0", "--store", folder / "store"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as engine:
        assert engine.stdout
        line = next(line for line in engine.stdout if "mvoc connect" in line)
        try:
            yield line.partition("mvoc connect")[2].split()[0]
        finally:
            engine.terminate()


def _on_element(folder: Path) -> tuple[int, int]:
    box = Box.around(read_image(folder / f"a/a.{FIRST}.exr").displayed())
    assert box
    return (box.left + box.right) // 2, SIZE[1] - (box.top + box.bottom) // 2


def measure(scratch: Path) -> None:
    os.environ["MVOC_CACHE_GB"] = "0"
    times: dict[tuple[str, str], list[float]] = {}
    with open_window(scratch, (1600, 950)) as window, shared_engine(scratch) as address:
        for length in LENGTHS:
            make_footage(folder := scratch / str(length), SIZE, length, has_screen=True)
            os.chdir(folder)
            click = ",".join(map(str, point := _on_element(folder)))
            for name, command in commands(click, address).items():
                used = usage_of([MVOC, *shlex.split(command)], folder)
                times.setdefault((name, "command"), []).append(used.seconds)
                times.setdefault((name, "memory"), []).append(used.gigabytes)
            with mvoc.connect("local") as engine:
                for name, call in calls(click, address, engine).items():
                    times.setdefault((name, "api"), []).append(seconds(call))
            for name, taken in panel_seconds(window, folder, point, address):
                times.setdefault((name, "panel"), []).append(taken)
    heading("Feature", "Command, s", "API, s", "Panel, s", "The command's GB")
    for name in commands("", ""):
        pairs = (times.get((name, way), []) for way in ("command", "api", "panel", "memory"))
        row(name, *(" → ".join(f"{x:.1f}" for x in pair) for pair in pairs))
