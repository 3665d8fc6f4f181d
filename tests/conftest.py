import json
import os
import shutil
import signal
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from box import Box
from support import MVOC, PARITY_MODEL, job_for, unavailable

from mvoc.bridge.client.client import private_engine
from mvoc.bridge.work.kinds import Render

# The suite runs two tests at a time, and tiny tensors gain nothing from threads.
os.environ["OMP_NUM_THREADS"] = "1"
# A run that a shell starts in the background ignores Ctrl-C, and so would every process under test.
signal.signal(signal.SIGINT, signal.default_int_handler)

QUICK = {"resolution": 64, "window": 8, "settings": {"steps": 2}}


def pytest_configure(config):
    """Give the run its own model cache, before a test module imports huggingface_hub."""
    if not hasattr(config, "workerinput"):
        hub = TemporaryDirectory()
        config.add_cleanup(hub.cleanup)
        os.environ["HF_HUB_CACHE"] = hub.name


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=8, help="rounds in the fault run")
    parser.addoption("--mishaps", type=int, default=10, help="runs of mixed mishaps")
    parser.addoption("--jobs", type=int, default=100, help="jobs in the load run")


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    os.environ["MVOC_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["MVOC_CONFIG"] = str(tmp_path_factory.mktemp("config"))


@pytest.fixture(scope="session")
def engine(private_caches):
    with private_engine() as client:
        yield client


@pytest.fixture
def render(engine):
    """Render through a real engine and return the output folder. Updates collect in `.events`.

    The cache is emptied after each render, so that two renders cannot match by sharing it. Solved
    looks stay, since most tests have the same one. test_task_cache.py solves one twice.
    """

    def empty_cache():
        for path in set(cache.glob("*.inversion")) - {*cache.glob("scene_*"), *cache.glob("key_*")}:
            path.unlink(missing_ok=True)

    def run(shot, out="out", frames=None, options=None, **flags):
        job = job_for(shot, shot.parent / out, flags, frames, options)
        run.done = engine.run(Render(job=job), run.events.append)
        if not run.keeps_cache:
            empty_cache()
        return job.out

    run.events, run.keeps_cache, cache = [], False, Path(os.environ["MVOC_CACHE"], "inversions")
    yield run
    empty_cache()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The parity model with a profile that makes it quick."""
    folder = shutil.copytree(PARITY_MODEL, tmp_path_factory.mktemp("models") / "tiny")
    (folder / "mvoc.json").write_text(json.dumps(QUICK))
    return str(folder)


@pytest.fixture(scope="session")
def tiny_wans(tmp_path_factory):
    """Return folders of tiny random Wan models, by the name of the published model each mimics."""
    import torch

    from scripts.training.wan_models import TINY

    torch.manual_seed(0)
    folders = {name: tmp_path_factory.mktemp(name) for name in TINY}
    for name, folder in folders.items():
        networks = TINY[name].networks()
        # torch's default weights damp the signal at every layer, so no edit would reach the output.
        for weights in (*networks["transformer"].parameters(), *networks["vae"].parameters()):
            if 1 < len(weights) < weights.numel():
                torch.nn.init.kaiming_normal_(weights, nonlinearity="linear")
        TINY[name].save(folder, networks)
        (folder / "mvoc.json").write_text(json.dumps(QUICK))
    return folders


@pytest.fixture
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        unavailable("needs ../shared/data")
    return folder


@pytest.fixture
def start_box(tmp_path):
    """Start `mvoc engine` with these flags, for this test alone."""
    boxes = []

    def start(*flags):
        boxes.append(Box(tmp_path / f"box{len(boxes)}", *flags))
        return boxes[-1]

    yield start
    for box in boxes:
        box.stop()


@pytest.fixture
def openjd(monkeypatch):
    """Return the real `openjd`, and put its folder on the PATH, where `mvoc submit` looks."""
    monkeypatch.setenv("PATH", str(Path(MVOC).parent), prepend=os.pathsep)
    return shutil.which("openjd") or unavailable("needs openjd, from openjd-cli")


@pytest.fixture
def deadline(tmp_path, monkeypatch):
    """Install a fake `deadlinecommand` that only saves each job, and return its folder.

    Every job is in the state that the file `status` there gives.
    """
    program = tmp_path / "deadline" / "deadlinecommand"
    program.parent.mkdir()
    program.write_text(
        '#!/bin/sh\n[ "$1" = -GetJob ] && exec cat "$DEADLINE_PATH/status"\n'
        'id=id$(ls "$DEADLINE_PATH" | grep -vc status)\n'
        'cp "$1" "$DEADLINE_PATH/$id"\necho "Result=Success"\necho "JobID=$id"\n'
    )
    program.chmod(0o755)
    program.with_name("status").write_text("Status=Pending\n")
    monkeypatch.setenv("DEADLINE_PATH", str(program.parent))
    return program.parent
