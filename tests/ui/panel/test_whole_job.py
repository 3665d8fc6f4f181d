import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT, unavailable


def test_a_whole_job_on_a_real_window_system(tmp_path):
    xvfb = shutil.which("xvfb-run") or unavailable("needs Xvfb")
    job = Path(__file__).with_name("whole_job.py")
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        job,
        "-p",
        "no:cacheprovider",
        "--basetemp",
        tmp_path / "job",
    ]
    env = {name: value for name, value in os.environ.items() if "XDIST" not in name}
    done = subprocess.run(
        [xvfb, "-a", "-s", "-screen 0 1600x1000x24", *pytest],
        cwd=ROOT,
        env=env | {"QT_QPA_PLATFORM": "xcb"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
