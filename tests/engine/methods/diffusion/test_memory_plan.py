"""The memory planner and the forecast, against counts of the published networks."""

from functools import cache

import pytest
import torch

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.models.catalogue import PROFILES, WAN_SETTINGS
from mvoc.bridge.shot.settings import resolve
from mvoc.engine.devices import Gpu, Hardware, OffloadLevel
from mvoc.engine.methods.diffusion.backbones.backbone import TILES
from mvoc.engine.methods.diffusion.estimate import forecast, operations_of, passes_per_window
from mvoc.engine.methods.diffusion.memory import (
    MemoryPlan,
    Workload,
    gpu_bytes,
    main_bytes,
    plan_memory,
)
from scripts.benchmarks.wan_work import PublishedWan

published = cache(PublishedWan)
HD = 101, (1280, 704)
DEFAULTS = resolve({"model": "wan2.2-5b"}, WAN_SETTINGS | PROFILES["wan2.2-5b"].settings)


def card(gigabytes):
    return Gpu(0.9 * gigabytes * 2**30, 128)


def hd_window(cover=0.2):
    return Workload(published("wan2.2-5b").costs, *HD, cover)


@pytest.mark.parametrize(
    ("name", "frames", "size"), [("wan2.2-5b", *HD), ("wan2.1-i2v-14b", 33, (832, 480))]
)
def test_the_planners_costs_are_those_that_are_counted(name, frames, size):
    model, pixels = published(name), size[0] * size[1]
    planned, (counted, features) = (
        model.costs.of_pass(frames, pixels),
        model.count_pass(frames, size),
    )
    assert planned == pytest.approx((counted.memory, counted.operations, features), rel=0.02)
    for cost, count in zip(
        (model.costs.encoding, model.costs.decoding), model.count_vae(9, size), strict=True
    ):
        assert cost.memory * pixels == pytest.approx(count.memory, rel=0.04)
        assert cost.operations * pixels * 9 == pytest.approx(count.operations, rel=0.06)


def test_a_hundred_hd_frames_fit_a_24_gb_card_and_20_pflop():
    work, passes = hd_window(), passes_per_window(DEFAULTS, elements=2)
    plan = plan_memory(work, card(24))
    assert DEFAULTS.window >= 101
    assert passes <= 45
    assert plan == MemoryPlan(OffloadLevel.NONE, 1, None, TILES[1])
    assert gpu_bytes(work, plan) < card(24).memory
    assert main_bytes(work, plan) < 24e9
    assert sum(operations_of(work, plan, passes)) < 20e15


@pytest.mark.parametrize(
    ("gigabytes", "cover", "offload", "decode_tile"),
    [
        (80, 2.2, OffloadLevel.NONE, None),
        (24, 1.2, OffloadLevel.OFFLOAD, TILES[1]),
        (16, 0.2, OffloadLevel.SLICE, TILES[1]),
        (12, 0.2, OffloadLevel.SLICE, TILES[2]),
    ],
)
def test_each_stage_is_fitted_to_the_card(gigabytes, cover, offload, decode_tile):
    plan = plan_memory(hd_window(cover), card(gigabytes))
    assert (plan.offload, plan.decode_tile) == (offload, decode_tile)
    assert gpu_bytes(hd_window(cover), plan) < card(gigabytes).memory


@pytest.mark.parametrize(("size", "batch"), [((1280, 704), 1), ((384, 224), 2), ((256, 128), 4)])
def test_small_windows_run_in_batches(size, batch):
    assert (
        plan_memory(hd_window()._replace(frames=9 - 4 * (batch == 2), size=size), card(80)).batch
        == batch
    )


def test_a_large_model_on_a_cpu_is_refused_unless_that_was_asked_for():
    windows, cpu = [(hd_window(), MemoryPlan())], Hardware("cpu", torch.float32)
    with pytest.raises(
        MvocError, match=r"no GPU.*about \d+ (hours|days), and \d+ GB.*--device cpu"
    ):
        forecast(windows, 23, cpu, "auto")
    (notice,) = forecast(windows, 23, cpu, "cpu")
    assert notice.startswith("the model should take about")


def test_a_render_says_that_torch_cannot_use_the_card(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    window, cpu = hd_window(), Hardware("cpu", torch.float32)
    costs = window.costs._replace(weights=window.costs.weights._replace(network=1000))
    windows = [(window._replace(costs=costs), MemoryPlan())]
    assert "CUDA build" in forecast(windows, 1, cpu, "auto")[-1]
    assert not any("CUDA build" in notice for notice in forecast(windows, 1, cpu, "cpu"))
