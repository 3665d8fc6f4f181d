"""Estimates a render's passes, operations and time before the model is loaded."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import torch

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.shot.settings import Settings
from mvoc.engine.devices import Hardware, has_idle_card
from mvoc.engine.methods.diffusion.memory import (
    MemoryPlan,
    Workload,
    gpu_bytes,
    main_bytes,
    tiled_area,
)

# A network with more weights than this takes hours or days on a CPU.
_LARGE = 500_000_000
_LONG_RUN_S = 60
# A network runs at about this share of the speed of one large matrix product.
_EFFICIENCY = 0.55
_IDLE_CARD = (
    "the model runs on the CPU, because this build of torch cannot use the NVIDIA card. "
    "Install a CUDA build of torch that suits the driver."
)


class Operations(NamedTuple):
    # The main network runs in the hardware's dtype, and the VAE in 32-bit floats.
    network: float
    vae: float


def passes_per_window(settings: Settings, elements: int) -> int:
    """Return the model passes for a window with nothing cached, if every strength is 1."""
    is_flat, is_difference = settings.sources == "comp", settings.sampler == "difference"
    inversion = settings.steps if settings.inversion_steps is None else settings.inversion_steps
    sources, injected = (1, 1) if is_flat else (1 + elements, elements)
    predictions = (1 + is_difference) * (1 + (settings.guidance != 1))
    # The source's own pass doubles as the reference's, unless their texts differ.
    shared = is_flat and is_difference and settings.prompt == settings.source_prompt
    featured = max(int(settings.steps * settings.feature_ratio) - settings.skip_steps, 0)
    attended = settings.steps - settings.skip_steps - featured
    # Fusion makes a new latent, for which the source's pass cannot stand in.
    fused = shared and settings.fusion_ratio > 0 and not featured
    return (inversion + featured) * sources + attended * (injected + predictions - shared) + fused


def operations_of(work: Workload, plan: MemoryPlan, passes: int) -> Operations:
    """Return one window's operations. Its source is encoded, and decoded beside the result."""
    costs = work.costs
    encoding = costs.encoding.operations * tiled_area(work.size, plan.encode_tile)
    decoding = costs.decoding.operations * tiled_area(work.size, plan.decode_tile)
    one_pass = costs.of_pass(work.frames, work.pixels).operations
    return Operations(passes * one_pass, work.frames * (encoding + 2 * decoding))


def forecast(
    windows: Sequence[tuple[Workload, MemoryPlan]], passes: int, hardware: Hardware, device: str
) -> list[str]:
    """Return a notice for a long run. Refuse a large model on a CPU, unless `device` names it."""
    is_large = windows[0][0].costs.weights.network > _LARGE
    seconds = _seconds([operations_of(*each, passes) for each in windows], hardware)
    on_gpu, in_main = (max(count(*x) for x in windows) / 1e9 for count in (gpu_bytes, main_bytes))
    memory = f"{on_gpu:.0f} GB of GPU memory and {in_main:.0f} GB of main memory"
    if hardware.device == "cpu":
        # A CPU runs the model in 32-bit floats, which take twice the room.
        memory = f"{2 * on_gpu + in_main:.0f} GB of memory"
    needs = f"about {_in_words(seconds)}, and {memory}"
    if is_large and hardware.device == "cpu" != device:
        raise MvocError(
            f"torch {torch.__version__} finds no GPU. On the CPU this model would take {needs}.",
            "`mvoc doctor` says whether a card is idle. Install a build of torch for it, render on "
            "a GPU box with --engine, or add --device cpu to go ahead.",
        )
    notices = [f"the model should take {needs}."] if is_large or seconds > _LONG_RUN_S else []
    return [*notices, _IDLE_CARD] if device == "auto" and has_idle_card() else notices


def _seconds(windows: list[Operations], hardware: Hardware) -> float:
    network, vae = (sum(each) for each in zip(*windows, strict=True))
    # On a GPU, convolutions in 32-bit floats run at about half the speed of 16-bit ones.
    return (network + vae * (1 if hardware.device == "cpu" else 2)) / _speed(hardware)


def _speed(hardware: Hardware) -> float:
    """Time a matrix product, and return the operations a second that a network should reach."""
    side = 512 if hardware.device == "cpu" else 8192
    matrix, times = torch.ones(side, side, device=hardware.device, dtype=hardware.dtype), []
    for _ in range(4):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return _EFFICIENCY * 2 * side**3 / min(times)


def _in_words(seconds: float) -> str:
    units = {"days": 86_400, "hours": 3_600, "minutes": 60}
    name, length = next(((x, n) for x, n in units.items() if seconds >= 2 * n), ("seconds", 1))
    return f"{seconds / length:.0f} {name}"
