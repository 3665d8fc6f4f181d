"""Print the figures of docs/performance.md: each a ratio or a count from this one run.

    python scripts/benchmark.py [--only diffusion|fit|commands|gpu]

The diffusion part needs ../shared/data for `duck_crane`. Run it on an idle machine.
"""

import argparse

import benchmark_fit
import benchmark_gpu
import benchmark_work
from bench import in_a_worker

PARTS = {
    "diffusion": benchmark_work.measure,
    "fit": benchmark_fit.measure,
    "commands": benchmark_fit.measure_commands,
    "gpu": benchmark_gpu.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    for name in [only] if only else PARTS:
        in_a_worker(PARTS[name])
        print(flush=True)


if __name__ == "__main__":
    main()
