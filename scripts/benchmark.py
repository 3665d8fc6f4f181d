"""Print the figures of docs/performance.md: each a ratio or a count from this one run.

    python scripts/benchmark.py [--only diffusion|fit|commands|gpu]

The diffusion part needs ../shared/data for `duck_crane`. Run it on an idle machine.
"""

import argparse
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from mvoc.bridge.process import KEEP_FREED_MEMORY

PARTS = {
    "diffusion": "benchmark_work.measure",
    "fit": "benchmark_fit.measure",
    "commands": "benchmark_fit.measure_commands",
    "gpu": "benchmark_gpu.measure",
}


def run_part(name: str) -> None:
    module, function = PARTS[name].split(".")
    measure: Callable[[Path], None] = getattr(import_module(module), function)
    with TemporaryDirectory() as folder:
        os.environ["MVOC_CACHE"] = folder
        measure(Path(folder))
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    # Each part has a process of its own, set up as the engine's worker is.
    os.environ |= KEEP_FREED_MEMORY
    for name in [only] if only else PARTS:
        print(f"{name}…", file=sys.stderr)
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(run_part, name).result()


if __name__ == "__main__":
    main()
