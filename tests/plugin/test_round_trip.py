"""One suite for every host: real Blender, and fakes of the others, with a real engine."""

import re
import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest
from rig import composed, wait
from support import cli, exhaustive, read, report, run, wait_for

import mvoc
from mvoc.ui.cli.commands.setup.doctor import check_host
from mvoc.ui.host.self_test import USED, finished, last_verdict
from mvoc.ui.host.specs import HOSTS
from mvoc.ui.host.tickets import send_to_host


# Blender 4.5 has its turn as the sequencer, and test_compositor.py runs both versions' compositors.
@pytest.fixture(params=[*HOSTS, "compositor5", *exhaustive("compositor")])
def host_name(request):
    return request.param


def version(project, name):
    (folder,) = (path for path in project.rglob(name) if path.parent.name != "previews")
    return folder


def bakes(project):
    return {path: path.stat().st_mtime_ns for path in project.rglob("bakes/*/*.exr")}


def comp(folder):
    return np.stack([read(path)[..., :3] for path in sorted((folder / "comp").iterdir())])


def mvoc_processes(project):
    """Return the mvoc processes that this test's host started."""
    marks = {"mvoc.ui.host", "mvoc.engine", "mvoc.engine.service.worker"}
    found = []
    for process in psutil.process_iter(["cmdline", "environ"]):
        home = (process.info["environ"] or {}).get("HOME", "")
        if marks & set(process.info["cmdline"] or []) and Path(home).parent == project.parent:
            found.append(process)
    return found


def test_results_come_back_on_the_right_frames_as_one_undo_step(rig, project, tmp_path, engine):
    before = rig.snapshot()
    message = composed(rig)
    assert "v001" in message
    # The key is on the file numbered 1004, and no host shows that file on its frame 1004.
    assert re.search(r"Key (?!1004)\d+: 100% reproduced", message)
    rendered = comp(version(project, "v001"))
    np.testing.assert_allclose(rendered, [finished(number) for number in USED], atol=3e-3)
    shown = [read(Path(path))[..., :3] for path in rig.shown(str(tmp_path / "shown"))]
    np.testing.assert_allclose(shown, rendered, atol=2e-3)
    # The plate, the plain element and the key went by path.
    assert len(bakes(project)) == len(USED)
    assert rig.versions() == ["v001"]
    # The saved shot is the same render, so the command line can resume or extend it.
    out = version(project, "v001")
    assert mvoc.render(out.with_suffix(".otio"), out, engine=engine).reused == len(USED)
    if rig.has_undo:
        rig.undo()
        assert rig.snapshot() == before
        rig.press("load_results")
        assert wait(rig) == message
        assert rig.versions() == ["v001"]


def test_composing_again_keeps_the_old_version_the_mix_the_settings_and_the_bakes(rig, project):
    rig.choose("method", "paste")
    composed(rig)
    first, baked = comp(version(project, "v001")), bakes(project)
    rig.set_mix(0.25)
    rig.reopen()
    assert "v002" in composed(rig)
    assert report(version(project, "v002"))["method"] == "paste"
    assert (bakes(project) == baked) == rig.reuses_bakes
    rig.move_element(48)
    assert "v003" in composed(rig)
    moved = comp(version(project, "v003"))[:, 90:]
    np.testing.assert_allclose(moved, [finished(n, shift=48)[90:] for n in USED], atol=3e-3)
    assert rig.versions() == ["v001", "v002", "v003"]
    assert rig.mix() == pytest.approx(0.25)
    np.testing.assert_array_equal(comp(version(project, "v001")), first)


@pytest.mark.parametrize("stage", ["baking", "analysing"])
def test_it_shows_progress_and_a_cancel_leaves_nothing_behind(stage, rig, project):
    before = rig.snapshot()
    rig.press("compose")
    assert re.search(f"{stage}.*%", wait(rig, until=lambda: stage in rig.message()))
    working = mvoc_processes(project)
    # Windows keeps a file private if it was made in a private folder.
    assert {x.stat().st_mode for x in project.rglob("draft_*")} <= {project.stat().st_mode}
    assert bool(working) == (stage == "analysing")
    rig.press("cancel")
    wait(rig)
    assert rig.snapshot() == before
    assert not list(project.rglob("draft_*"))
    assert not psutil.wait_procs(working, timeout=20)[1]


def test_a_fault_is_explained_and_changes_nothing(rig, known, project):
    before = rig.snapshot()
    Path(known["plate"]["folder"], "plate.1005.exr").unlink()
    assert re.search(r"plate\.####\.exr: frame 1005 missing", composed(rig))
    assert rig.snapshot() == before
    assert not list(project.rglob("v001*"))


def test_the_self_test_passes_and_the_doctor_says_so(rig, host_name):
    if host_name == "fusion":
        # Fusion's self-test runs in the open comp, where a key would take part in it.
        rig.press("self_test")
        assert "Run the self-test in an empty comp" in wait(rig)
        next(x for x in rig.comp._tools if x.Name.startswith("mvoc_key")).Delete()
    before = rig.snapshot()
    rig.press("self_test")
    assert "passed" in wait(rig)
    assert rig.snapshot() == before
    (host,) = filter(last_verdict, HOSTS)
    findings = list(check_host(host))
    assert ("self-test passed" in findings[-1].text, any(x.is_fault for x in findings)) == (
        True,
        False,
    )


def test_a_shot_goes_to_the_farm_and_its_results_are_loaded(deadline, rig, project, tmp_path):
    """The stand-in for Deadline only takes jobs, so the tasks are run by hand."""

    def pressed(button):
        rig.press(button)
        return wait(rig)

    rig.choose("method", "paste")
    before = rig.snapshot()
    assert "mvoc connect --farm" in pressed("submit_to_farm")
    cli("connect", "--farm", "deadline")
    assert "Submitted" in pressed("submit_to_farm")
    assert "v001 is not ready (waiting)" in pressed("load_results")
    assert rig.snapshot() == before
    (manifest,) = project.rglob("job.json")
    for step in ("frames", "finish"):
        run("task", manifest, step, check=True)
    assert "v001" in pressed("load_results")
    shown = [read(Path(path))[..., :3] for path in rig.shown(str(tmp_path / "shown"))]
    np.testing.assert_allclose(shown, comp(version(project, "v001")), atol=2e-3)
    assert rig.versions() == ["v001"]


@pytest.mark.parametrize("host_name", ["nuke"])
def test_a_host_composes_on_the_saved_engine_and_its_cancel_reaches_it(rig, start_box, home):
    box = start_box()
    shutil.copytree(box.account()["MVOC_CONFIG"], home / "mvoc config")
    rig.press("compose")
    wait(rig, until=lambda: "analysing" in rig.message())
    rig.press("cancel")
    wait(rig)
    wait_for(lambda: "of anna cancelled" in box.log)
    assert "v001" in composed(rig)
    assert "of anna done" in box.log


def test_the_panel_opens_on_the_selection_and_its_version_is_loaded(display, rig, project, render):
    rig.choose("method", "paste")
    rig.press("open_panel")
    assert "Opened the panel on" in wait(rig)
    (shot,) = project.rglob("panel_*.otio")
    (panel,) = (
        x for x in psutil.process_iter(["cmdline"]) if str(shot) in (x.info["cmdline"] or [])
    )
    panel.terminate()
    version = render(shutil.copy(shot, shot.with_name("v001.otio")), "v001")
    assert send_to_host(shot, version)
    rig.press("load_results")
    assert "v001" in wait(rig)
    assert rig.versions() == ["v001"]
