"""Renders shots that have ground truth, and fails when a score falls below `scores.toml`."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import cli

FIGURES = tomllib.loads(Path(__file__).with_name("scores.toml").read_text(encoding="utf-8"))
# Processors round differently, which moves a score a little.
TOLERANCE = 0.01


def rendered_layers(shot):
    """Return the flags of `mvoc new` for a shot in `truth` or `hard`."""
    about = {"keys": [1001]} | json.loads((shot / "shot.json").read_bytes())
    plates = list(shot.glob("plate/*.exr"))
    flags = ["--plate", plates[0] if len(plates) == 1 else shot / "plate"]
    for name in about["layers"]:
        flags += ["--element", shot / name]
    for frame in about["keys"]:
        flags += ["--key", shot / f"truth/truth.{frame}.exr", "--key-frame", frame]
    return flags


def photographed_layers(shot, key_last):
    """Return the flags of `mvoc new` for a shot in `photographed`."""
    key = sorted(shot.glob("truth/*.png"))[-1 if key_last else 0]
    element = ["--element", shot / "truth", "--matte", shot / "matte"]
    keyed = ["--key", key, "--key-frame", key.name.split(".")[1]]
    return ["--plate", shot / "plate.png", *element, *keyed]


@pytest.mark.parametrize("case", FIGURES)
def test_no_score_has_dropped(case, shared_data, tmp_path, render):
    shot, key_last = shared_data / case.split()[0], case.endswith("key last")
    if shot.parent.name == "photographed":
        layers, scorer = photographed_layers(shot, key_last), shot.parent / "score.py"
    else:
        layers, scorer = rendered_layers(shot), shared_data / "truth/score.py"
    cli("new", tmp_path / "shot.otio", *layers)
    comp = render(tmp_path / "shot.otio") / "comp"
    command = [sys.executable, scorer, shot, comp, *["--key-last"] * key_last]
    printed = json.loads(subprocess.check_output(command))
    scores = {name: printed[name] for name in FIGURES[case]}
    print(case, scores)
    dropped = {
        name: f"{figure} fell to {scores[name]}"
        for name, figure in FIGURES[case].items()
        if scores[name] < figure - TOLERANCE
    }
    assert not dropped
