"""Print the figures of docs/performance.md. Every ratio and count comes from this one run.

    python -m scripts.benchmarks.speed [--only diffusion|fit|commands|gpu]

The diffusion part needs ../shared/data for `duck_crane`. Run it on an idle machine.
"""

import argparse

from scripts.benchmarks import diffusion_work, fit_speed, gpu
from scripts.benchmarks.common import in_a_worker

PARTS = {
    "diffusion": diffusion_work.measure,
    "fit": fit_speed.measure,
    "commands": fit_speed.measure_commands,
    "gpu": gpu.measure,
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
