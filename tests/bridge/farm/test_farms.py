"""A real Slurm and the real `openjd` match a local render bit for bit, even if tasks fail."""

import json
import os
import re
import shutil
import subprocess

import psutil
import pytest
from support import MVOC, Stage, cli, put_aside, results, run, wait_for

from mvoc.bridge.farm.log import SubmissionLog

# Every farm, shell and job file must treat this name as plain text.
AWKWARD = "show é 'a' $(b) `c` %j {{d}} #e"


def standing(out):
    return SubmissionLog.latest(out).status()


def ended(out, timeout_s=180):
    wait_for(lambda: standing(out).state not in ("waiting", "running"), timeout_s, every_s=0.3)
    return standing(out)


def busy_task(out, step):
    """Wait for a task's worker, and return the task's command, broker and worker processes."""
    found = []

    def look():
        for process in psutil.process_iter(["cmdline"]):
            words = process.info["cmdline"] or []
            if "task" in words and step in words and str(out) in " ".join(words):
                found[:] = [process, *process.children(recursive=True)]
        return len(found) == 3

    wait_for(look, 120, every_s=0.05)
    return found


def slurm_jobs(out, columns):
    listed = subprocess.check_output(
        ["squeue", "-h", "-t", "all", "-o", f"%k %j {columns}"], text=True
    )
    ours = (
        line.split()[1:]
        for line in listed.splitlines()
        if SubmissionLog.latest(out).record.id in line
    )
    return {name.partition("_out_")[2]: rest for name, *rest in ours}


@pytest.fixture
def by_fit(tmp_path):
    return Stage(tmp_path / AWKWARD, frames=6).shot()


@pytest.fixture
def by_diffusion(tmp_path, tiny_model):
    """Make a shot of two windows, in which the second starts from the first."""
    return Stage(tmp_path / "show", frames=12).shot("--model", tiny_model)


def test_slurm_renders_by_fit_with_a_task_requeued(slurm, by_fit, render):
    out = render(by_fit)
    expected = put_aside(out)
    assert "5 tasks" in run("submit", by_fit, "-o", out, "--farm", "slurm", "--chunk", 3).stdout
    # The manifest holds the shot, so later changes to the timeline do not matter.
    text = by_fit.read_text()
    by_fit.write_text("{}")
    task, *_ = busy_task(out, "analysis")
    subprocess.run(["scontrol", "requeue", task.environ()["SLURM_JOB_ID"]], check=True)
    by_fit.write_text(text)
    assert "still on the farm" in run("submit", by_fit, "-o", out, "--farm", "slurm").stdout
    assert ended(out).state == "done"
    assert results(out) == expected
    assert re.search(r"done +slurm +shot 1001-1006, fit", run("jobs").stdout)
    assert "is complete" in run("submit", by_fit, "-o", out, "--farm", "slurm").stdout
    assert "rendering frames: 100%" in next(out.glob(".mvoc/farm/*/logs/frames.1.log")).read_text()


def test_slurm_renders_by_diffusion_with_a_task_killed(slurm, by_diffusion, render):
    out = render(by_diffusion)
    expected = put_aside(out)
    command = ["submit", by_diffusion, "-o", out, "--farm", "slurm", "--gpu-pool", "gpu"]
    cli(*command, "--chunk", 12)
    asked = slurm_jobs(out, "%P %b")
    on_gpu = {name for name, wants in asked.items() if wants != ["cpu", "N/A"]}
    assert on_gpu == {"window_1001_to_1008", "window_1005_to_1012"}
    assert {tuple(asked[name]) for name in on_gpu} == {("gpu", "gres:gpu:1")}
    busy_task(out, "window_1005_to_1012")[2].kill()
    state, detail = ended(out)
    # The carry needs only the first window, so its task may or may not have run.
    assert state == "failed"
    assert re.match(r"[34] of 7 tasks done; window_1005_to_1012 0: ", detail)
    cli(*command, "--chunk", 12)
    again = set(slurm_jobs(out, "%T")) - {"analysis_carry_1001"}
    assert again == {"check", "window_1005_to_1012", "frames", "finish"}
    assert ended(out).state == "done"
    assert results(out) == expected


def test_on_slurm_a_failed_shot_holds_up_no_other_and_one_can_be_cancelled(slurm, tmp_path):
    stages = {name: Stage(tmp_path / name, frames=2) for name in ("a", "b", "c", "d")}
    shots = [stage.shot("--method", "paste") for stage in stages.values()]
    shutil.rmtree(tmp_path / "a/box0")
    out = tmp_path / "out"
    held = run("submit", *shots, "-o", out, "--farm", "slurm", "--farm-option", "begin=now+3")
    assert (held.returncode, held.stdout.count("Submitted")) == (2, 3)
    assert "a/shot.otio: " in held.stderr
    shutil.copy(tmp_path / "b/plate/plate.1001.exr", tmp_path / "b/plate/plate.1002.exr")
    cli("jobs", "--cancel", SubmissionLog.latest(out / "c").record.id)
    assert [ended(out / name).state for name in "bcd"] == ["failed", "cancelled", "done"]
    listed = json.loads(run("jobs", out, "--json").stdout)
    assert "plate.1002.exr: has changed since" in listed[0]["detail"]


def test_what_slurm_refuses_leaves_nothing_in_its_queue(slurm, by_diffusion):
    out = by_diffusion.parent / "out"
    refused = run("submit", by_diffusion, "-o", out, "--farm", "slurm", "--gpu-pool", "nowhere")
    assert (refused.returncode, "invalid partition" in refused.stderr) == (1, True)
    queued = subprocess.check_output(
        ["squeue", "-h", "-t", "pending,running", "-o", "%Z"], text=True
    )
    assert (str(out) in queued, standing(out).state) == (False, "failed")


def test_openjd_renders_by_fit_from_a_dry_run_with_its_own_path_mapping(
    openjd, by_fit, render, tmp_path
):
    out, jobs, mount = render(by_fit), tmp_path / "jobs", tmp_path / "mount"
    expected = put_aside(out)
    cli("submit", by_fit, "-o", out, "--farm", "openjd", "--dry-run", jobs, "--chunk", 3)
    assert not out.exists()
    by_fit.parent.rename(mount)
    rule = {
        "source_path_format": "POSIX",
        "source_path": str(by_fit.parent),
        "destination_path": str(mount),
    }
    rules = {"version": "pathmapping-1.0", "path_mapping_rules": [rule]}
    command = [openjd, "run", jobs / "template.yaml", "--path-mapping-rules", json.dumps(rules)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
        for process in busy_task(jobs, "analysis"):
            process.kill()
    assert first.returncode == 1
    log = subprocess.check_output(command, text=True)
    assert "openjd_progress: 100" in log
    assert results(mount / "out") == expected
    assert standing(mount / "out").state == "done"


@pytest.mark.exhaustive
def test_openjd_renders_by_diffusion_with_a_task_killed(openjd, by_diffusion, render):
    out = render(by_diffusion)
    expected = put_aside(out)
    command = ["submit", by_diffusion, "-o", out, "--farm", "openjd", "--chunk", "12"]
    with subprocess.Popen([MVOC, *command]) as first:
        busy_task(out, "window_1005_to_1012")[0].terminate()
    assert (first.returncode, standing(out).state) == (1, "failed")
    assert "5 tasks" in run(*command).stdout
    assert results(out) == expected


def test_a_stopped_openjd_submission_leaves_no_session_behind(openjd, tmp_path):
    shot, out = Stage(tmp_path).shot("--method", "paste", keys={}), tmp_path / "out"
    (temporary := tmp_path / "temporary").mkdir()
    command = [MVOC, "submit", shot, "-o", out, "--farm", "openjd"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as submitting:
        busy_task(out, "check")
        submitting.terminate()
    assert [*temporary.glob("OpenJD/*")] == []
    assert standing(out).state == "failed"
