"""`mvoc key`."""

import json
import os
import shlex
import shutil
from contextlib import closing, nullcontext
from types import SimpleNamespace

import numpy as np
import opentimelineio as otio
import pytest
from support import PARITY_MODEL, Stage, cli, encode, job_for, read, run, write

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.protocol.progress import Reporter
from mvoc.bridge.timeline.read import read_timeline
from mvoc.engine.files.reader import ShotReader
from mvoc.engine.key.exported import check_key
from mvoc.engine.key.make import make_key_picture


@pytest.fixture(autouse=True)
def no_new_engines(monkeypatch):
    """Make keys in this process, as an engine takes seconds to start. `run` starts a real one."""
    handlers = {"inpaint": make_key_picture, "check_key": check_key}
    engine = SimpleNamespace(run=lambda work, _=None: handlers[work.type](work, Reporter(None)))
    monkeypatch.setattr("mvoc.bridge.api.arguments.private_engine", lambda: nullcontext(engine))


@pytest.fixture
def stage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Stage(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Build the real pipeline class with random weights, so its VAE is as lossy as possible."""
    import torch
    from diffusers import (
        AutoencoderKL,
        DDIMScheduler,
        StableDiffusionInpaintPipeline,
        UNet2DConditionModel,
    )
    from transformers import CLIPTextModel, CLIPTokenizer

    torch.manual_seed(0)
    text = CLIPTextModel.from_pretrained(PARITY_MODEL / "text_encoder")
    small = {"block_out_channels": (8, 8), "norm_num_groups": 4, "layers_per_block": 1}
    vae = AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 2,
        up_block_types=("UpDecoderBlock2D",) * 2,
        scaling_factor=10,
        **small,
    )
    # Give the latents almost no variance, as a trained VAE does.
    vae.quant_conv.bias.data[4:] = -30
    unet = UNet2DConditionModel(
        sample_size=16,
        in_channels=9,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        cross_attention_dim=text.config.hidden_size,
        attention_head_dim=2,
        **small,
    )
    tokenizer = CLIPTokenizer.from_pretrained(PARITY_MODEL / "tokenizer")
    scheduler = DDIMScheduler(steps_offset=1, clip_sample=False)
    parts = vae, text, tokenizer, unet, scheduler, None, None
    folder = tmp_path_factory.mktemp("inpainting")
    StableDiffusionInpaintPipeline(*parts, requires_safety_checker=False).save_pretrained(folder)
    return folder


def edit_read_back(shot, frame):
    """Return the key on this frame as a method sees it, minus the paste."""
    with closing(ShotReader(job_for(shot, shot.parent / "out", {}), print)) as reader:
        layers = reader.layers(frame)
        return reader.key(layers) - layers.paste()


def keys_of(shot):
    return {
        key.frames.first: key.footage.path.name for key in read_timeline(shot).cut(None).shot.keys
    }


def test_the_printed_commands_lead_from_export_to_a_key(stage):
    shot = stage.shot(keys={})
    exported = run("key", shot, "--frame", 1003, "--export", "to paint.png", check=True)
    painting = read(stage.folder / "to paint.png")
    np.testing.assert_allclose(painting, encode(stage.paste(1003)), atol=1e-4)
    painting[50:60, 10:20] = 0
    write(stage.folder / "to paint.png", painting)
    cli(*shlex.split(exported.stdout.partition("Next: mvoc ")[2]))
    np.testing.assert_array_equal(edit_read_back(shot, 1003).any(axis=2), ~painting.any(axis=2))


@pytest.mark.parametrize("suffix", ["exr", "png", "tif"])
@pytest.mark.parametrize(
    ("plate", "space"),
    [("exr", "ACEScg"), ("dpx", "ARRI LogC4"), ("png", "ACEScct"), ("tif", "sRGB - Texture")],
)
def test_an_unpainted_export_changes_nothing(plate, space, suffix, stage):
    codes = np.random.default_rng(0).uniform(0, 1, (64, 96, 3))
    values = (codes**4 * 20 - 0.01) if plate == "exr" else codes
    still, shot = write(stage.folder / f"still.{plate}", values), stage.folder / "shot.otio"
    cli("new", shot, "--plate", still, "--colour-space", space, "--element", "box0")
    cli("key", shot, "--export", f"paint.{suffix}")
    cli("key", shot, "--add", f"paint.{suffix}")
    assert not edit_read_back(shot, 1001).any()


def test_no_file_is_overwritten_unasked_and_footage_never(stage):
    shot, painting = stage.shot(), write(stage.folder / "paint.exr", stage.truth(1001))
    for action in ("--export", "--propose"):
        with pytest.raises(InputError, match="--force"):
            cli("key", shot, action, painting)
    np.testing.assert_allclose(read(painting), stage.truth(1001), rtol=1e-3)
    cli("key", shot, "--export", painting, "--force", "--paste")
    np.testing.assert_allclose(read(painting), stage.paste(1001), rtol=1e-6)
    with pytest.raises(InputError, match="own footage"):
        cli("key", shot, "--export", "plate/plate.1001.exr", "--force")


def test_adding_a_key_loses_nothing_else(stage):
    shot = stage.shot("--split")
    before = json.loads(shot.read_bytes())
    before["metadata"]["studio"] = {"note": "naïve", "rate": 23.976}
    before["tracks"]["markers"] = [
        json.loads(otio.schema.Marker("look here").to_json_string()) | {"from_the_future": 1}
    ]
    shot.write_text(json.dumps(before))
    painting = write(stage.folder / "paint.png", encode(stage.truth(1004)))
    cli("key", shot, "--add", painting, "--frame", 1004, "--colour-space", "key=ACEScct")
    assert keys_of(shot) == {1001: "shot_key_1001.exr", 1004: "paint.png"}
    assert read_timeline(shot).cut(None).shot.keys[1].read_options.colour_space == "ACEScct"
    after = json.loads(shot.read_bytes())
    assert '"./paint.png"' in json.dumps(after["tracks"]["children"].pop())
    assert after == before


def test_a_key_is_replaced_only_when_asked(stage):
    shot = stage.shot(keys={frame: stage.truth(frame) for frame in (1001, 1003)})
    adding = ["key", shot, "--frame", 1003, "--add", write(stage.folder / "b.exr", stage.plate(1))]
    with pytest.raises(InputError, match="has a key already"):
        cli(*adding)
    (stage.folder / "shot_key_1003.exr").unlink()
    cli(*adding, "--force")
    assert keys_of(shot) == {1001: "shot_key_1001.exr", 1003: "b.exr"}


def test_a_key_goes_to_its_own_shot_of_an_edit_and_below_the_titles(stage, capsys):
    timeline = otio.adapters.read_from_file(str(stage.shot(keys={})))
    for track in timeline.tracks:
        track.metadata.clear()
        track.name = ""
        track.append(track[0].clone())
    timeline.tracks.append(otio.schema.Track("titles", [c.clone() for c in timeline.tracks[1]]))
    otio.adapters.write_to_file(timeline, "edit.otio")
    write(stage.folder / "paint.exr", stage.truth(1002))
    read_options = ["--shot", "shot_2", "--role", "V2=element"]
    cli("key", "edit.otio", *read_options, "--add", "paint.exr", "--frame", 1002)
    assert shlex.join(read_options) in capsys.readouterr().out
    *_, keys, titles = otio.adapters.read_from_file("edit.otio").tracks
    assert (keys.name, titles.name) == ("mvoc key 1002", "titles")
    assert keys[-1].range_in_parent().start_time.value == 5


@pytest.mark.parametrize(
    ("name", "size", "flags", "advice"),
    [
        ("paint.1003.exr", (64, 96), [], "Add --frame 1003 or --frame 1001"),
        ("paint.exr", (64, 96), ["--frame", 1005], "has frames 1001-1004"),
        ("paint.exr", (64, 64), [], "Export it uncropped"),
        ("paint.dpx", (64, 96), [], "Declare its --colour-space"),
        ("paint.exr", (64, 96), ["--seed", 1], "needs --propose and --model"),
        ("paint.exr", (64, 96), ["--export", "a.exr"], "give one of"),
    ],
)
def test_a_wrong_key_leaves_the_shot_as_it_was(name, size, flags, advice, stage):
    shot = stage.shot(keys={})
    painting = write(stage.folder / name, np.zeros((*size, 3)))
    before = shot.read_bytes(), sorted(stage.folder.iterdir())
    with pytest.raises(InputError, match=advice):
        cli("key", shot, "--add", painting, *flags)
    assert (shot.read_bytes(), sorted(stage.folder.iterdir())) == before


def proposed(stage, *flags):
    cli("key", "shot.otio", "--propose", "try.exr", "--force", *flags)
    return read(stage.folder / "try.exr") - stage.paste(1001)


def test_with_no_model_a_contact_shadow_is_proposed(stage):
    # This key brightens everything, and must not affect the result.
    stage.shot(keys={1001: stage.paste(1001) * 2})
    left, _, right, foot = stage.box("box0", 1001)
    change = proposed(stage)
    assert change[foot, left:right].mean() < -0.01
    assert not change[:, -20:].any()


def test_a_model_paints_around_the_elements_only(stage, model):
    stage.shot(keys={})
    left, top, right, foot = stage.box("box0", 1001)
    flags = ["--model", model, "--steps", 4, "--device", "cpu"]
    change = proposed(stage, *flags)
    surround = np.zeros(change.shape[:2], bool)
    surround[top - 7 : foot + 7, left - 7 : right + 7] = True
    surround[stage.element("box0", 1001)[..., 3] == 1] = False
    assert not change[~surround].any()
    assert abs(change[foot, left:right]).mean() > 0.01
    np.testing.assert_array_equal(proposed(stage, *flags), change)
    for other in (["--seed", 1], ["--prompt", "a box"], ["--steps", 2]):
        assert (proposed(stage, *flags, *other) != change).any()


def test_an_instruction_relights_the_elements_and_paints_near_them(stage, monkeypatch):
    from tiny_flux import save_tiny_flux

    repository = stage.folder / "hub/models--black-forest-labs--FLUX.2-klein-4B"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repository.parent))
    stage.shot(keys={})
    flags = ["--model", "flux2-klein-4b", "--prompt", "add a long shadow"]
    with pytest.raises(InputError, match="mvoc models --fetch flux2-klein-4b"):
        proposed(stage, *flags)
    save_tiny_flux(repository / "snapshots/abc")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("abc")

    change, (left, top, right, foot) = proposed(stage, *flags), stage.box("box0", 1001)
    assert abs(change[top + 2 : foot - 2, left + 2 : right - 2]).mean() > 0.002
    assert abs(change[foot + 8, left:right]).mean() > 0.002
    assert not change[:, right + 2 * (foot - top) :].any()
    np.testing.assert_array_equal(proposed(stage, *flags), change)
    assert (proposed(stage, *flags[:2]) != change).any()
    with pytest.raises(InputError, match="--denoise is only for inpainting"):
        proposed(stage, *flags, "--denoise", 0.5)


def test_the_vaes_own_error_cancels(stage, model):
    stage.shot(keys={})
    assert abs(proposed(stage, "--model", model, "--denoise", 0.01, "--steps", 1)).max() < 0.01


def test_a_hub_name_is_used_only_from_the_cache(stage, model, monkeypatch):
    cache = stage.folder / "hub"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    stage.shot(keys={})
    with pytest.raises(InputError, match="hf download studio/tiny"):
        proposed(stage, "--model", "studio/tiny")
    shutil.copytree(model, cache / "models--studio--tiny/snapshots/abc")
    (cache / "models--studio--tiny/refs").mkdir()
    (cache / "models--studio--tiny/refs/main").write_text("abc")
    assert proposed(stage, "--model", "studio/tiny", "--steps", 2).any()


def test_a_wrong_model_or_an_empty_frame_is_explained(stage, model):
    stage.shot(keys={})
    with pytest.raises(InputError, match="holds a I2VGenXLPipeline"):
        proposed(stage, "--model", PARITY_MODEL)
    damaged = shutil.copytree(model, stage.folder / "damaged")
    os.truncate(damaged / "vae/diffusion_pytorch_model.safetensors", 100)
    with pytest.raises(InputError, match="does not load"):
        proposed(stage, "--model", damaged)
    write(stage.folder / "box0/box0.1001.exr", np.zeros((64, 96, 4)))
    with pytest.raises(InputError, match="no element shows on frame 1001"):
        proposed(stage, "--model", model)
