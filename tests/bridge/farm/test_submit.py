"""What `mvoc submit` plans and writes, and what a task checks. No farm is needed."""

import json
import shutil
import subprocess
from contextlib import nullcontext
from pathlib import Path

import opentimelineio as otio
import pytest
import yaml
from support import MVOC, STORED, Stage, cli, put_aside, results, write_lut_config

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.farm.deadline import FARM
from mvoc.bridge.farm.log import SubmissionLog
from mvoc.bridge.farm.manifest import load_manifest
from mvoc.bridge.timeline.write import time_range

DEADLINE_FILES = Path(__file__).parent / "deadline"


@pytest.fixture(autouse=True)
def no_new_engines(engine, monkeypatch):
    for module in ("bridge.client.remote", "ui.cli.commands.setup.task"):
        monkeypatch.setattr(f"mvoc.{module}.private_engine", lambda: nullcontext(engine))
    monkeypatch.setattr("mvoc.ui.cli.commands.setup.task.signal.signal", lambda *_: None)


def dry_run(shot, *flags, farm="deadline"):
    jobs = shot.parent / "jobs"
    cli("submit", shot, "-o", shot.parent / "out", "--farm", farm, "--dry-run", jobs, *flags)
    return jobs


def tasks(jobs):
    steps = load_manifest(jobs / "job.json").steps
    return [(step.name, index) for step in steps for index in range(step.task_count)]


def run_tasks(jobs, chosen=None):
    for task in chosen or tasks(jobs):
        cli("task", jobs / "job.json", *task)


def test_deadlines_files_are_the_stored_ones(tiny_model, tmp_path):
    shot = Stage(tmp_path / "é a", frames=12).shot("--model", tiny_model, name="sh 010")
    flags = [
        "--pool",
        "comp",
        "--priority",
        70,
        "--chunk-size",
        5,
        "--farm-option",
        "LimitGroups=io",
    ]
    flags += ["--command", r'"C:\Program Files\mvoc.exe"', "--path-map", f"{tmp_path}=Z:/show"]
    jobs = dry_run(shot, *flags)
    made = {
        path.name: path.read_text("utf-16") for path in jobs.iterdir() if path.suffix != ".json"
    }
    assert made == {path.name: path.read_text("utf-8") for path in DEADLINE_FILES.iterdir()}


def test_deadline_is_given_the_ids_of_the_jobs_that_each_one_needs(deadline, tmp_path):
    cli("connect", "--farm", "deadline", "--pool", "saved", "--priority", 10)
    cli("submit", Stage(tmp_path).shot(), "-o", tmp_path / "out", "--priority", 90)
    taken = [path.read_text("utf-16").splitlines() for path in sorted(deadline.glob("id*"))]
    needs = [[line for line in job if line.startswith("JobDep")] for job in taken]
    assert needs == [[], *([f"JobDependencies=id{number}"] for number in (1, 2, 3))]
    assert all({"Pool=saved", "Priority=90"} <= set(job) for job in taken)


def test_a_shot_is_not_queued_again_while_deadline_has_it(deadline, tmp_path):
    shot = Stage(tmp_path).shot("--method", "paste")

    def jobs_after_submitting():
        cli("submit", shot, "-o", tmp_path / "out", "--farm", "deadline")
        return len([*deadline.glob("id*")])

    assert jobs_after_submitting() == jobs_after_submitting() == 3
    (deadline / "status").write_text("Status=Failed\nStatus=Pending\n")
    assert jobs_after_submitting() == 6


def test_a_mac_finds_deadline_through_its_installers_file(deadline, tmp_path, monkeypatch):
    (tmp_path / "path").write_text(f"{deadline}\n")
    monkeypatch.delenv("DEADLINE_PATH")
    monkeypatch.setattr("mvoc.bridge.farm.deadline.MAC_PATH_FILE", tmp_path / "path")
    assert FARM.program() == str(deadline / "deadlinecommand")


def test_each_task_keeps_a_log_of_its_progress_and_its_error(deadline, tmp_path):
    shot, out = Stage(tmp_path).shot("--method", "paste"), tmp_path / "out"
    cli("submit", shot, "-o", out, "--farm", "deadline")
    jobs = SubmissionLog.latest(out).folder
    run_tasks(jobs, [("frames", 0)])
    assert "Progress: 100%" in (jobs / "logs/frames.0.txt").read_text("utf-8")
    shutil.rmtree(tmp_path / "plate")
    with pytest.raises(MvocError):
        run_tasks(jobs, [("check", 0)])
    assert "does not see it" in (jobs / "logs/check.0.txt").read_text("utf-8")


def test_workers_need_neither_the_artists_colour_config_nor_its_luts(render, tmp_path):
    config = write_lut_config(tmp_path / "nuke", "grade.cube", tmp_path / "nuke/luts/grade.cube")
    shot = Stage(tmp_path).shot("--method", "paste", "--ocio", config)
    expected, jobs = put_aside(render(shot)), dry_run(shot)
    shutil.rmtree(config.parent)
    run_tasks(jobs)
    assert results(tmp_path / "out") == expected


@pytest.mark.parametrize(("flags", "gpus"), [([], 1), (["--gpus", 0], 0), (["--device", "cpu"], 0)])
def test_only_a_models_tasks_ask_openjd_for_a_gpu(flags, gpus, openjd, tiny_model, tmp_path):
    stage = Stage(tmp_path, frames=15)
    shot = stage.shot("--model", tiny_model, keys={1008: stage.truth(1008)}, name="{{a}}")
    jobs = dry_run(shot, "--pool", "comp", "--priority", 5, *flags, farm="openjd")
    subprocess.run([openjd, "check", jobs / "template.yaml"], check=True)
    steps = {
        each["name"]: each for each in yaml.safe_load((jobs / "template.yaml").read_text())["steps"]
    }
    windows = ["window_1008_to_1015", "window_1008_to_1001"]
    assert [
        name for name in steps if "amounts" in steps[name]["hostRequirements"]
    ] == windows * gpus
    # Neither window waits for the other.
    assert [steps[name]["dependencies"] for name in windows] == [[{"dependsOn": "analysis"}]] * 2


@pytest.mark.parametrize("form", ["exr", "dpx", "prores"])
def test_tasks_in_any_order_and_twice_over_give_the_local_files(form, render, tmp_path):
    shot = Stage(tmp_path, frames=5).shot("--method", "paste", "--format", form, "--split")
    expected, jobs = put_aside(render(shot)), dry_run(shot, "--chunk", 2)
    with pytest.raises(MvocError, match=r"frames 1001-1005 missing\. An earlier task"):
        run_tasks(jobs, [("finish", 0)])
    run_tasks(jobs, [*reversed(tasks(jobs)[:-1]), *tasks(jobs)])
    assert results(tmp_path / "out") == expected


def test_the_same_task_may_run_twice_at_once(render, tmp_path):
    shot = Stage(tmp_path, frames=20).shot("--method", "paste")
    expected, jobs = put_aside(render(shot)), dry_run(shot, "--chunk", 20)
    for step in ("frames", "finish"):
        twins = [subprocess.Popen([MVOC, "task", jobs / "job.json", step]) for _ in range(2)]
        assert [twin.wait() for twin in twins] == [0, 0]
    assert results(tmp_path / "out") == expected


def test_only_what_is_missing_is_planned(render, tmp_path):
    shot = Stage(tmp_path, frames=6).shot()
    render(shot, frames=FrameRange.parse("1002-1004"))
    steps = load_manifest(dry_run(shot, "--chunk", 2) / "job.json").steps
    planned = [(step.name, *map(str, step.chunks)) for step in steps]
    assert planned == [("check",), ("frames", "1001-1005", "1006"), ("finish",)]


def test_a_task_whose_needs_have_not_run_does_not_do_their_work(tiny_model, tmp_path):
    jobs = dry_run(Stage(tmp_path).shot("--model", tiny_model))
    for step in ("window_1001_to_1004", "frames"):
        with pytest.raises(MvocError, match="has no result for"):
            run_tasks(jobs, [(step, 0)])
    assert SubmissionLog.latest(tmp_path / "out").status().state == "failed"


@pytest.mark.parametrize(
    ("spoilt", "text", "message"),
    [
        ("grade.cube", "LUT_1D_SIZE 2\n0 0 0\n1 1 1\n", "config.ocio: differs"),
        ("config.ocio", None, "config.ocio: "),
        ("tiny/mvoc.json", "{}", "is not the model"),
        ("shot_key_1001.exr", "painted again", "shot_key_1001.exr: has changed"),
    ],
)
def test_the_check_names_what_a_worker_has_otherwise(spoilt, text, message, tiny_model, tmp_path):
    config = write_lut_config(tmp_path, "grade.cube", tmp_path / "grade.cube")
    model = shutil.copytree(tiny_model, tmp_path / "tiny")
    jobs = dry_run(Stage(tmp_path).shot("--model", model, "--ocio", config))
    run_tasks(jobs, [("check", 0)])
    path = next(jobs.glob(f".mvoc-colour/*/{spoilt}"), tmp_path / spoilt)
    path.write_text(text) if text else path.unlink()
    with pytest.raises(InputError, match=message):
        run_tasks(jobs, [("check", 0)])


def test_a_submission_is_done_only_when_its_own_frames_are(deadline, render, tmp_path):
    shot, out = Stage(tmp_path).shot("--method", "paste"), tmp_path / "out"
    for frames in ("1001-1002", "1003-1004"):
        cli("submit", shot, "-o", out, "--farm", "deadline", "--frames", frames)
    render(shot, frames=FrameRange.parse("1001-1003"))
    assert [each.status().state for each in SubmissionLog.current(out)] == ["done", "waiting"]
    shutil.rmtree(tmp_path / "plate")
    with pytest.raises(MvocError, match="does not see it"):
        run_tasks(SubmissionLog.latest(out).folder, [("frames", 0)])
    assert "Mount the storage" in SubmissionLog.latest(out).status().detail


def test_a_worker_with_another_release_says_so(tmp_path):
    jobs = dry_run(Stage(tmp_path).shot())
    manifest = json.loads((jobs / "job.json").read_text())
    (jobs / "job.json").write_text(
        json.dumps(manifest | {"frozen": manifest["frozen"] | {"version": "9.0"}})
    )
    with pytest.raises(MvocError, match=r"the job is for 9\.0"):
        run_tasks(jobs, [("check", 0)])


def test_a_job_in_format_1_opens_whole():
    path = STORED / "farm_job_1.json"
    opened = load_manifest(path).model_dump_json(exclude_unset=True)
    assert json.loads(opened) == json.loads(path.read_text(encoding="utf-8"))


def test_a_job_in_format_1_keeps_its_identity():
    """With another identity, a render that was started before an upgrade could not resume."""
    manifest = load_manifest(STORED / "farm_job_1.json")
    identity = "98b14a0271d3fbf8ce3fab1fc887dfc194ec29763a2df3f503a7bb385b71d99c"
    assert manifest.snapshot.identity(manifest.job) == identity


def test_a_whole_timeline_gets_each_shot_as_it_ends(tmp_path):
    stage = Stage(tmp_path, frames=4)
    edit = otio.adapters.read_from_file(str(stage.shot("--method", "paste", keys={})))
    plates = edit.tracks[0]
    whole = plates.pop()
    for name, start in (("a", 1001), ("b", 1003)):
        plates.append(whole.clone())
        plates[-1].name, plates[-1].source_range = name, time_range(start, 2, 24)
    otio.adapters.write_to_file(edit, str(tmp_path / "edit.otio"))
    jobs, comps = dry_run(tmp_path / "edit.otio", "--all"), []
    for name in "ba":
        run_tasks(jobs / name)
        comps.append(otio.adapters.read_from_file(str(tmp_path / "out/all.otio")).tracks[-1])
    assert [len(track.find_clips()) for track in comps] == [1, 2]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "no farm is chosen"),
        (["--farm", "qube"], "Choose one of deadline, openjd, slurm"),
        (["--farm", "slurm", "--pool", "a\nb"], "pool"),
        (["--farm", "deadline", "--farm-option", "Comment=a\nPlugin=b"], "--farm-option"),
        (["--farm", "slurm", "--chunk", "0"], "chunk"),
        (["--farm", "slurm", "--dry-run", "plate"], "holds other files"),
        (["--farm", "slurm", "--dry-run", "out/jobs"], "outside -o"),
        (["other.otio", "--farm", "slurm", "--dry-run", "out/jobs"], "^--dry-run: choose"),
        (["--farm", "deadline", "--dry-run", "<STARTFRAME>"], "cannot hold"),
        (["--farm", "openjd", "--dry-run", "jobs", "--command", "{{Param.A}}"], "expressions"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shot = Stage(tmp_path, frames=1).shot()
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=message):
        cli("submit", shot, "-o", "out", *flags)
    assert sorted(tmp_path.rglob("*")) == before
