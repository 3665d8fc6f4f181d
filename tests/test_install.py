"""`mvoc demo` from a real install, outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from support import assert_passes_rebuild, read, read_pass, report

ROOT = Path(__file__).parents[1]
SHIPPED = ("plugin", "bridge", "engine", "ui", "setup.py", "pyproject.toml", "README.md", "LICENSE")


def call(*args, cwd):
    result = subprocess.run(list(map(str, args)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def as_wheel(source):
    call(sys.executable, "-m", "build", "--no-isolation", cwd=source)
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    if not shutil.which("git"):
        pytest.skip("needs git")
    git = ["git", "-c", "user.name=mvoc", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    shutil.copy(ROOT / ".gitignore", source)
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        call(*git, *command, cwd=source)
    return f"git+{source.as_uri()}"


def install(package, folder):
    """Into a new environment, which borrows its dependencies from ours to stay offline."""
    venv.create(folder)
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = Path(paths["scripts"], "python")
    offline = [
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--ignore-installed",
        "--no-compile",
    ]
    call(python, "-m", "pip", "install", *offline, package, cwd=folder)
    where = call(python, "-c", "import mvoc.ui; print(mvoc.ui.__file__)", cwd=folder)
    assert where.startswith(paths["purelib"])
    return python.with_name("mvoc")


def installed(package, folder):
    """The command, and the names of the files that came with it."""
    source = folder / "source"
    source.mkdir(parents=True)
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    mvoc = install(package(source), folder / "env")
    shutil.rmtree(source, ignore_errors=True)
    files = (path for path in folder.glob("env/**/mvoc/**/*.*") if path.suffix != ".pyc")
    return mvoc, {path.relative_to(folder) for path in files}


def test_the_demo_runs_from_a_wheel_and_a_git_url_installs_the_same(tmp_path):
    mvoc, files = installed(as_wheel, tmp_path / "wheel")
    assert installed(as_git_url, tmp_path / "git")[1] == files
    said = call(mvoc, "demo", cwd=tmp_path)
    for shot, method in (("terrace", "fit"), ("shapes", "diffusion")):
        out = tmp_path / "mvoc-demo" / shot / "out"
        assert f"mvoc-demo/{shot}/out/review.mp4" in said
        assert (out / "review.mp4").is_file()
        assert report(out)["method"] == method
        assert read_pass(out, "shadow", 1005).min() < 0.7
        assert_passes_rebuild(out, 1005, read(out.parent / "plate.exr"))


@pytest.mark.parametrize(
    ("folder", "megabytes"), [("ui/demo_footage", 5), ("bridge/models/mini", 8)]
)
def test_what_ships_is_small(folder, megabytes):
    assert 0 < sum(path.stat().st_size for path in (ROOT / folder).rglob("*.*")) < megabytes * 1e6
