"""`mvoc install`, `mvoc doctor`, and what the plugin asks of a host's Python."""

import subprocess

import pytest
from support import cli, provided, run, write

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.shot.controls import controls, overrides_from_controls
from mvoc.plugin.link import clean_environment
from mvoc.ui.host.self_test import USED, finished, verdict
from mvoc.ui.host.specs import HOSTS

# This script mocks the hosts' modules, and can import nothing else but the standard library.
IMPORT_ALL = """
import importlib, pkgutil, sys, unittest.mock
assert sys.version_info[:2] == (3, 9)
for name in "bpy nuke hiero hiero.core hiero.core.nuke hiero.ui PySide6".split():
    sys.modules[name] = unittest.mock.MagicMock()
sys.modules["bpy"].types.Operator = sys.modules["bpy"].types.Panel = object
sys.modules["bpy"].app.version = 4, 5, 0
sys.path.insert(0, sys.argv[1])
package = importlib.import_module(sys.argv[2])
for module in pkgutil.walk_packages(package.__path__, sys.argv[2] + "."):
    print(importlib.import_module(module.name).__name__)
"""


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("host", list(HOSTS))
def test_installing_is_repeatable_and_removing_leaves_the_artists_own(host, home):
    root = HOSTS[host].roots()[0]
    root.mkdir(parents=True)
    (root / "menu.py").write_text("mine")
    before = tree(home)
    cli("install", host)
    once = tree(home)
    cli("install", host)
    assert before.items() < tree(home).items() == once.items()
    cli("install", host, "--remove")
    assert tree(home) == before


def test_a_file_of_the_artists_is_never_replaced(home):
    own = home / ".nuke" / "ToolSets" / "mvoc.nk"
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    before = tree(home)
    with pytest.raises(InputError, match=r"mvoc\.nk: is not mvoc's"):
        cli("install", "nuke")
    assert tree(home) == before


def test_an_edit_to_the_installed_plugin_is_kept(home):
    cli("install", "nuke")
    toolset = home / ".nuke" / "ToolSets" / "mvoc.nk"
    for flags, text in (([], "mine"), (["--remove"], "mine again")):
        toolset.write_text(text)
        cli("install", "nuke", *flags)
    assert [path.read_text() for path in sorted(toolset.parent.iterdir())] == ["mine", "mine again"]


@pytest.mark.parametrize("host", list(HOSTS))
def test_the_plugin_imports_in_a_bare_python_39(host, home):
    cli("install", host)
    package = HOSTS[host].roots()[0] / HOSTS[host].package
    python = provided("MVOC_TEST_PYTHON39", "Python 3.9")
    command = [python, "-I", "-S", "-c", IMPORT_ALL, package.parent, package.name]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stderr, len(done.stdout.split())) == ("", len([*package.rglob("*.py")]) - 1)


def test_the_doctor_notices_a_stale_plugin(home):
    cli("install", "nuke")
    (home / ".nuke" / "mvoc_nuke" / "link.py").write_text("older")
    doctor = run("doctor")
    assert (doctor.returncode, "Run `mvoc install nuke`" in doctor.stdout) == (1, True)


@pytest.mark.parametrize(("rendered", "shown", "fault"), [(1, 1, "left the host"), (0, 1, "show")])
def test_the_self_test_notices_a_slip_of_one_frame(rendered, shown, fault, home):
    for number in USED:
        write(home / f"v1/comp/comp.{number}.exr", finished(number + rendered))
        write(home / f"shown/shown.{number}.exr", finished(number + shown))
    record = verdict("nuke", str(home / "v1"), str(home / "shown"))
    assert (record["passed"], fault in record["verdict"]) == (False, True)


def test_the_hosts_python_and_libraries_stay_out_of_our_process(monkeypatch):
    monkeypatch.setenv("PYTHONHOME", "/opt/host")
    monkeypatch.setenv("QT_PLUGIN_PATH", "/opt/host/qt")
    monkeypatch.setenv("LD_LIBRARY_PATH", "/opt/host/lib:/opt/host_driver/lib")
    clean = clean_environment("/opt/host")
    assert clean["LD_LIBRARY_PATH"] == "/opt/host_driver/lib"
    assert not {"PYTHONHOME", "QT_PLUGIN_PATH"} & set(clean)


def test_only_controls_that_were_touched_are_choices():
    values = {control["name"]: control["default"] for control in controls()}
    touched = {"feature_ratio": 0.10000000149, "prompt": " a duck ", "strength": "a b=0.5, plate=1"}
    chosen = {"prompt": "a duck", "strength": {"a b": "0.5", "plate": "1"}}
    assert overrides_from_controls(values | touched) == chosen
