"""Time and memory of one uncropped 16-frame 720p window on a CUDA card, with a model at full size.

    python scripts/benchmark_gpu.py [--model wan2.2-5b] [--caps 15] [--compile]

The weights are random, so nothing is downloaded and the picture means nothing. The yardstick is
diffusers' own I2VGen-XL, timed for a few passes and scaled to the 750 that the authors' code takes.
A cap limits what torch may hold: 15 GB is what a 16 GB card has left beside CUDA itself.
"""

import argparse
import gc
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count, product
from pathlib import Path
from unittest import mock

import i2vgen_models
import torch
from benchmark_diffusion import TruthShot
from diffusers import AutoencoderKL, AutoencoderKLWan, I2VGenXLUNet, WanTransformer3DModel
from torch import nn
from wan_models import PUBLISHED

from mvoc.bridge.checks import prepare_job
from mvoc.bridge.errors import MvocError
from mvoc.bridge.progress import Reporter
from mvoc.bridge.settings import Choices
from mvoc.bridge.work import Render
from mvoc.engine.methods.diffusion.parts import load_parts
from mvoc.engine.render import render

SIZE, FRAMES = (1280, 720), 16
AUTHORS_PASSES = 750
# Loading and memory do not depend on the number of steps, and a capped card is slow.
FEW_STEPS = {"steps": 2}
TIMED = [(kind, "__call__") for kind in (I2VGenXLUNet, WanTransformer3DModel)]
TIMED += product((AutoencoderKL, AutoencoderKLWan), ("encode", "decode"))

_versions = count()


def save_random_model(name: str, folder: Path) -> float | None:
    """Returns the seconds that one pass of the authors' network takes, if it is theirs."""
    with torch.device("cuda"):
        if name in PUBLISHED:
            PUBLISHED[name].save(folder, PUBLISHED[name].networks(torch.bfloat16))
            return None
        networks = {part: each.half() for part, each in i2vgen_models.networks().items()}
    i2vgen_models.save(folder, networks)
    return time_stock_pass(networks["unet"])


@torch.no_grad()
def time_stock_pass(unet: nn.Module, passes: int = 5) -> float:
    def noise(*shape: int) -> torch.Tensor:
        return torch.randn(1, *shape, device="cuda", dtype=torch.float16)

    latent = noise(4, FRAMES, SIZE[1] // 8, SIZE[0] // 8)
    fps = torch.tensor([24], device="cuda")
    times = []
    for _ in range(passes):
        start = time.perf_counter()
        unet(latent, 501, fps, latent, noise(1, 1024), noise(77, 1024))
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return sorted(times)[passes // 2]


@contextmanager
def model_clock() -> Iterator[list[torch.cuda.Event]]:
    """The card's own times of entering and leaving the model and the VAE, in turn."""
    marks: list[torch.cuda.Event] = []

    def timed(forward: Callable[..., object]) -> Callable[..., object]:
        def call(*args: object, **kwargs: object) -> object:
            marks.append(torch.cuda.current_stream().record_event(torch.cuda.Event(True)))
            try:
                return forward(*args, **kwargs)
            finally:
                marks.append(torch.cuda.current_stream().record_event(torch.cuda.Event(True)))

        return call

    with ExitStack() as stack:
        for kind, name in TIMED:
            stack.enter_context(mock.patch.object(kind, name, timed(getattr(kind, name))))
        yield marks


def start_cold(cap_gb: float | None) -> None:
    load_parts.cache_clear()
    gc.collect()
    torch.cuda.empty_cache()
    card = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(cap_gb * 2**30 / card, 1) if cap_gb else 1.0)


def report(title: str, shot: Path, flags: Choices) -> None:
    out = shot.parent / f"v{next(_versions)}"
    torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    try:
        with model_clock() as marks:
            render(Render(job=prepare_job(shot, out, flags)), Reporter(lambda _news: None))
    except MvocError as error:
        print(f"| {title} | {error} |")
        return
    seconds, facts = time.perf_counter() - start, json.loads((out / "render.json").read_text())
    inside = sum(a.elapsed_time(b) for a, b in zip(marks[::2], marks[1::2], strict=True)) / 1000
    (window,) = (each for each in facts["analysis"].values() if "thrift" in each)
    cells = title, facts["model_passes"], f"{seconds:.1f} s", f"{1 - inside / seconds:.0%}"
    peak = f"{torch.cuda.max_memory_allocated() / 2**30:.1f} GB"
    print("|", *(f"{each} |" for each in (*cells, peak, window["thrift"])), flush=True)


def measure(model: str, caps: list[float], compiles: bool, folder: Path) -> None:
    stock = save_random_model(model, folder / "model")
    shot = TruthShot(0, FRAMES, folder / "shot", SIZE).path
    # This finish generates the whole frame, with no crop.
    flags = {"model": str(folder / "model"), "finish": "frame", "resolution": SIZE[0]}
    print(f"| {torch.cuda.get_device_name()} | Passes | Time | Not in the model | Peak | Thrift |")
    print("|---|---|---|---|---|---|")
    if stock:
        print(f"| The stock network | {AUTHORS_PASSES} | {stock * AUTHORS_PASSES:.0f} s | | | |")
    for suffix, own in {"": flags, ", compiled": flags | {"compile": True}}.items():
        if compiles or not suffix:
            start_cold(None)
            report(f"A first render, of 2 steps{suffix}", shot, own | FEW_STEPS)
            report(f"Default settings, with the model loaded{suffix}", shot, own)
    for cap in caps:
        start_cold(cap)
        report(f"A first render, of 2 steps, capped at {cap:g} GB", shot, flags | FEW_STEPS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=["i2vgen-xl", *PUBLISHED], default="i2vgen-xl")
    parser.add_argument("--caps", type=float, nargs="*", default=[15], metavar="GB")
    parser.add_argument("--compile", action="store_true", help="also time the compiled model")
    args = parser.parse_args()
    os.environ["MVOC_CACHE_GB"] = "0"
    with tempfile.TemporaryDirectory() as folder:
        measure(args.model, args.caps, args.compile, Path(folder))


if __name__ == "__main__":
    main()
