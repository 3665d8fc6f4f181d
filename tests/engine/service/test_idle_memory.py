"""A worker keeps the memory of freed images only while it has work."""

import platform

import psutil
import pytest
from support import Stage, wait_for

import mvoc
from mvoc.bridge.client.client import private_engine


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told to keep memory")
def test_an_idle_worker_returns_the_memory_of_its_frames(tmp_path):
    shot, others = Stage(tmp_path, frames=1, size=(1920, 1080)).shot(), psutil.Process().children()
    with private_engine() as engine:
        mvoc.render(shot, tmp_path / "out", method="paste", engine=engine)
        (broker,) = set(psutil.Process().children()) - set(others)
        (worker,) = broker.children()
        busy = worker.memory_info().rss
        wait_for(lambda: worker.memory_info().rss < busy - 50e6)
