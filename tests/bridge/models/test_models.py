"""Finding and loading models, the inversion cache, and running out of memory."""

import json
import os
import shutil
import subprocess
import sys
import time
from unittest import mock

import numpy as np
import pytest
import torch
from diffusers import AutoencoderKL, I2VGenXLUNet
from support import PARITY_MODEL, Stage, exhaustive, job_for, read_pass, report, run
from transformers import CLIPTextModel

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.work.kinds import Render
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.methods.diffusion.estimate import passes_per_window
from mvoc.engine.render.run import render as render_here


def test_a_hub_model_loads_by_name_and_states_its_licence(tmp_path):
    """Put the tiny model in a Hugging Face cache, under the published model's name."""
    repository, commit = tmp_path / "hub/models--ali-vilab--i2vgen-xl", "1" * 40
    snapshot = shutil.copytree(PARITY_MODEL, repository / "snapshots" / commit)
    for weights in list(snapshot.glob("*/*.safetensors")):
        weights.rename(weights.with_suffix(".fp16.safetensors"))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    env = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    flags = ["--model", "i2vgen-xl", "--steps", "1", "--window", "2", "--resolution", "64"]
    result = run(
        "render", Stage(tmp_path, frames=2).shot(), "-o", tmp_path / "out", *flags, env=env
    )
    assert "non-commercial research" in result.stderr
    assert "with diffusion (i2vgen-xl)" in result.stdout
    assert "non-commercial research" in report(tmp_path / "out")["licence"]
    assert str(snapshot) in run("models", env=env).stdout


def test_a_download_that_fails_says_what_to_do():
    result = run("models", "--fetch", "i2vgen-xl", env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert result.returncode == 1
    assert "could not download ali-vilab/i2vgen-xl" in result.stderr


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model_index.json", json.dumps({"_class_name": "FluxPipeline"}), "holds a FluxPipeline"),
        ("model_index.json", "{", "missing or damaged"),
        ("unet/diffusion_pytorch_model.safetensors", "cut short", "the model is damaged"),
        ("mvoc.json", '{"window": 1}', "window"),
    ],
)
def test_a_damaged_model_is_named(file, content, message, tmp_path, render, tiny_model):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    (folder / file).write_text(content)
    with pytest.raises(InputError, match=message):
        render(Stage(tmp_path).shot(), model=str(folder))


def test_a_missing_device_is_an_error_not_a_switch(tmp_path, render, tiny_model):
    device = "mps" if torch.cuda.is_available() else "cuda"
    with pytest.raises(MvocError, match="no such device"):
        render(Stage(tmp_path).shot(), model=tiny_model, device=device)


def test_a_second_try_runs_only_the_passes_that_it_must_and_gives_the_same_bits(
    tmp_path, render, tiny_model
):
    flags = "--model", tiny_model, "--guidance", 2, "--inversion-steps", 2, "--carry", 0
    shot = Stage(tmp_path, frames=3).shot(*flags)
    fresh = render(shot, "fresh", change="wet")
    render.keeps_cache = True

    def passes(*args, **flags):
        return report(render(*args, **flags))["model_passes"]

    # Passes for inversion, then for each step's source, edit and reference. Step 1 adds fusion.
    assert passes(shot, "first") == 2 + (1 + 2 + 2) + (1 + 2 + 1)
    assert passes(shot, "changed", change="wet") == 2 * (1 + 2)
    np.testing.assert_array_equal(
        *(read_pass(x, "comp", 1003) for x in (fresh, tmp_path / "changed"))
    )
    assert passes(shot, "finished", finish="pixels", split=True, format="png") == 0
    assert passes(shot, "seeded", seed=1) == 9
    assert passes(shot, "worded", source_prompt="grass") == 12


@pytest.mark.parametrize(
    ("flags", "most"),
    [
        ({}, 45),
        *exhaustive(
            ({"prompt": "two boxes", "inversion_steps": 20}, 120), ({"sources": "layers"}, 120)
        ),
    ],
)
def test_a_window_takes_the_passes_that_were_forecast(flags, most, tmp_path, render):
    shot = Stage(tmp_path, frames=2, elements=2).shot()
    flags = flags | {"model": str(PARITY_MODEL), "resolution": 16, "window": 2}
    passes, settings = (
        report(render(shot, **flags))["model_passes"],
        job_for(shot, tmp_path / "out", flags).settings,
    )
    assert passes == passes_per_window(settings, elements=2) <= most


def test_the_text_encoder_is_loaded_once_for_a_text(tmp_path, tiny_model, monkeypatch):
    monkeypatch.setenv("MVOC_CACHE", str(tmp_path / "cache"))
    shot = Stage(tmp_path, frames=2).shot("--model", tiny_model, "--window", 2)
    with mock.patch.object(
        CLIPTextModel, "from_pretrained", wraps=CLIPTextModel.from_pretrained
    ) as load:
        loads = []
        for index, flags in enumerate([{}, {"seed": 1}, {"prompt": "a box"}]):
            render_here(Render(job=job_for(shot, tmp_path / f"v{index}", flags)), Reporter(None))
            loads.append(load.call_count)
    assert loads == [1, 1, 2]


def test_weights_are_hashed_once_on_a_machine_and_again_when_they_change(tmp_path, tiny_model):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    script = (
        "import sys; from unittest import mock; from mvoc.bridge.base import digests\n"
        "from mvoc.bridge.models import fingerprints, locate\n"
        "with mock.patch.object(digests, 'file_digest', wraps=digests.file_digest) as hashed:\n"
        "    fingerprints.fingerprint_model(locate.locate_model(sys.argv[1]), {})\n"
        "print(hashed.call_count)"
    )

    def files_hashed():
        return int(subprocess.check_output([sys.executable, "-c", script, folder]))

    assert files_hashed() > 10
    assert files_hashed() == 0
    with (folder / "vae/config.json").open("a") as file:
        file.write("\n")
    assert files_hashed() == 1


def test_a_large_model_is_refused_on_a_cpu_before_the_shot_is_read(
    tmp_path, tiny_model, monkeypatch
):
    if torch.cuda.is_available() or torch.backends.mps.is_available():
        monkeypatch.setattr("torch.cuda.is_available", lambda: False)
        monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    monkeypatch.setattr("mvoc.engine.methods.diffusion.estimate._LARGE", 1000)
    shot, out = (
        Stage(tmp_path, frames=2).shot("--model", tiny_model, "--window", 2),
        tmp_path / "out",
    )
    with pytest.raises(MvocError, match="add --device cpu"):
        render_here(Render(job=job_for(shot, out, {})), Reporter(None))
    assert not list(out.rglob("*.safetensors"))
    render_here(Render(job=job_for(shot, out, {"device": "cpu"})), Reporter(None))
    assert any("the model should take about" in each for each in report(out)["notices"])


def test_the_cache_drops_what_was_used_longest_ago_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("MVOC_CACHE", str(tmp_path))
    monkeypatch.setenv("MVOC_CACHE_GB", "0.00001")
    cache, entry = DiskCache(), {"x": np.ones(1000, np.float32)}
    for use in (
        lambda: cache.put("a", entry),
        lambda: cache.put("b", entry),
        lambda: cache.get("a"),
    ):
        use()
        time.sleep(0.02)
    cache.put("c", entry)
    cache.put("huge", {"x": np.ones(9000, np.float32)})
    assert sorted(path.stem for path in tmp_path.rglob("*.inversion")) == ["a", "c"]
    next(tmp_path.rglob("a.inversion")).write_text("torn")
    assert cache.get("a") is None


@pytest.fixture
def scarce_memory(monkeypatch, tmp_path):
    """Make a network raise torch's out-of-memory error on its first few calls."""
    monkeypatch.setenv("MVOC_CACHE", str(tmp_path / "cache"))

    def fail(times, kind=I2VGenXLUNet, method="forward"):
        failures, forward = iter(range(times)), getattr(kind, method)

        def failing(*args, **kwargs):
            if next(failures, None) is not None:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return forward(*args, **kwargs)

        monkeypatch.setattr(kind, method, failing)

    return fail


@pytest.mark.parametrize(("failures", "offload"), [(1, "encoders"), (2, "offload"), (3, "slice")])
def test_out_of_memory_it_offloads_and_slices(
    failures, offload, scarce_memory, tmp_path, render, tiny_model
):
    shot = Stage(tmp_path, frames=2).shot("--model", tiny_model, "--window", "2", "--device", "cpu")
    scarce_memory(failures)
    render_here(Render(job=job_for(shot, tmp_path / "tight", {})), Reporter(print))
    assert report(tmp_path / "tight")["analysis"]["window_1001_to_1002"]["thrift"] == offload
    roomy = read_pass(render(shot), "comp", 1002)
    np.testing.assert_allclose(read_pass(tmp_path / "tight", "comp", 1002), roomy, atol=2e-3)


@pytest.mark.parametrize("cache", ["0", "1"])
def test_a_failed_decode_keeps_the_sampled_work(
    cache, scarce_memory, tmp_path, tiny_model, monkeypatch
):
    monkeypatch.setenv("MVOC_CACHE_GB", cache)
    job = job_for(
        Stage(tmp_path, frames=2).shot(), tmp_path / "out", {"model": tiny_model, "window": 2}
    )
    if cache == "1":
        scarce_memory(3, AutoencoderKL, "decode")
        with pytest.raises(MvocError, match="out of"):
            render_here(Render(job=job), Reporter(None))
    scarce_memory(1, AutoencoderKL, "decode")
    render_here(Render(job=job), Reporter(None))
    done = report(job.out)
    assert done["model_passes"] == (0 if cache == "1" else passes_per_window(job.settings, 1))
    assert done["analysis"]["window_1001_to_1002"]["decode_tile"] == 512
    assert any("The sampled frames were kept" in each for each in done["notices"])


def test_a_failed_encode_takes_tiles_and_leaves_the_weights_in_place(
    scarce_memory, tmp_path, tiny_model
):
    job = job_for(
        Stage(tmp_path, frames=2).shot(), tmp_path / "out", {"model": tiny_model, "window": 2}
    )
    scarce_memory(2, AutoencoderKL, "encode")
    render_here(Render(job=job), Reporter(None))
    assert report(job.out)["analysis"]["window_1001_to_1002"]["thrift"] == "none"


def test_out_of_memory_for_good_it_says_what_to_lower(scarce_memory, tmp_path, tiny_model):
    scarce_memory(99)
    job = job_for(Stage(tmp_path).shot(), tmp_path / "out", {"model": tiny_model})
    with pytest.raises(MvocError, match=r"--resolution \(now 64\) or --window \(now 8\)"):
        render_here(Render(job=job), Reporter(print))
