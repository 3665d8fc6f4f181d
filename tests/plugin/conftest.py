import shutil
import subprocess
from importlib import import_module

import pytest
from rig import VARIANTS
from support import cli, unavailable

from mvoc.ui.host.self_test import write_known_shot


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Give the test its own home folder, so that no other test shares the artist's files."""
    folder = tmp_path / "home é"
    folder.mkdir()
    for name in ("HOME", "APPDATA", "XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("BLENDER_USER_RESOURCES", str(folder / "blender"))
    monkeypatch.setenv("MVOC_CONFIG", str(folder / "mvoc config"))
    monkeypatch.delenv("OCIO", raising=False)
    return folder


@pytest.fixture
def start_host(home):
    """Install a host's plugin, and start the rig in `rig_HOST.py`."""
    rigs = []

    def start(name):
        host, *options = VARIANTS.get(name, [name])
        cli("install", host)
        rigs.append(import_module(f"rig_{host}").start(home, *options))
        return rigs[-1]

    yield start
    for rig in rigs:
        rig.close()


@pytest.fixture
def host_name(request):
    return request.module.HOST


@pytest.fixture
def rig(host_name, start_host, known, project):
    """Start the host with the known shot laid out in it."""
    rig = start_host(host_name)
    rig.build(known, str(project))
    return rig


@pytest.fixture
def known(tmp_path):
    return write_known_shot(tmp_path / "footage [1] é")


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "show é"
    folder.mkdir()
    return folder


@pytest.fixture
def display(monkeypatch):
    """Start Xvfb for the panel. The plugin drops Qt's variables, so Qt cannot run offscreen."""
    if not shutil.which("Xvfb"):
        unavailable("needs Xvfb")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        yield
        server.terminate()
