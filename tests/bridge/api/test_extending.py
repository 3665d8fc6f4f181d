"""The outside package of docs/extending.md, installed with pip and used by the real command."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, Stage, put_aside, read_pass, report, results, run


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(text, encoding="utf-8")
    offline = ["--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, source], check=True)
    return site


def using(site):
    return {"env": os.environ | {"PYTHONPATH": str(site)}, "check": False}


def test_an_outside_method_renders_and_its_version_joins_the_identity(installed, tmp_path):
    stage, out = Stage(tmp_path, frames=2), tmp_path / "out"
    command = ["render", stage.shot(keys={}), "-o", out, "--method", "dim"]
    assert "there is no method 'dim'" in run(*command).stderr
    assert run(*command, **using(installed)).returncode == 0
    wanted = stage.element("box0", 1002) * [*[stage.plate(1001).mean()] * 3, 1]
    np.testing.assert_allclose(read_pass(out, "element/box0", 1002), wanted, atol=1e-3)
    assert (report(out)["method"], report(out)["versions"]["studio-mvoc"]) == ("dim", "1.0")

    upgraded = shutil.copytree(installed, tmp_path / "upgraded")
    (metadata,) = upgraded.glob("*.dist-info/METADATA")
    metadata.write_text(metadata.read_text().replace("\nVersion: 1.0", "\nVersion: 1.1"))
    assert "holds a different render" in run(*command, **using(upgraded)).stderr


def test_an_outside_farm_gives_the_files_of_a_local_render(installed, tmp_path, monkeypatch):
    monkeypatch.setenv("MVOC_CONFIG", str(tmp_path / "config"))
    shot, out = Stage(tmp_path, frames=2).shot(keys={}), tmp_path / "out"
    arguments = [shot, "-o", out, "--method", "dim"]
    run("render", *arguments, **using(installed))
    local = put_aside(out)
    assert run("submit", *arguments, "--farm", "script", **using(installed)).returncode == 0
    assert results(out) == local


def test_an_outside_host_gets_the_plugin_with_the_new_method_listed_last(installed, tmp_path):
    assert run("install", "sketch", "--into", tmp_path, **using(installed)).returncode == 0
    listing = "from mvoc_sketch.installation import controls; print(*controls()[0].choices)"
    script = f"{(tmp_path / 'startup.py').read_text()}\n{listing}"
    printed = subprocess.check_output([sys.executable, "-I", "-c", script], text=True)
    assert printed.split() == ["auto", "fit", "diffusion", "paste", "poisson", "dim"]
