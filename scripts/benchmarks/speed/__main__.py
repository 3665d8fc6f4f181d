"""Print the figures of docs/performance.md. Every ratio and count comes from this one run.

    python -m scripts.benchmarks.speed [--only PART ...]

The first parts make the table of targets, and run by default. `matte` needs ../shared/data and
`mvoc models --fetch sam2.1-tiny`, `peer` needs $MVOC_TEST_BLENDER, and `panel` needs the git
history. Run it on an idle machine.
"""

import argparse
from pkgutil import resolve_name

from scripts.benchmarks.common import heading, in_a_worker

TARGETS = {
    "frames": "speed.rendering:added_frames",
    "first": "speed.commands:first_frame",
    "again": "speed.rendering:rendering_again",
    "panel": "speed.panel:measure",
    "matte": "speed.matte:measure",
    "memory": "speed.commands:memory",
    "peer": "speed.commands:beside_blender",
}
OTHERS = {
    "features": "speed.features:measure",
    "diffusion": "diffusion_work:measure",
    "gpu": "gpu:measure",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TARGETS | OTHERS, default=list(TARGETS))
    chosen = parser.parse_args().only
    if TARGETS.keys() & chosen:
        heading("Work", "Measured", "Target")
    for name, function in (TARGETS | OTHERS).items():
        if name in chosen:
            print(end="\n" * (name in OTHERS), flush=True)
            in_a_worker(resolve_name(f"scripts.benchmarks.{function}"))


if __name__ == "__main__":
    main()
