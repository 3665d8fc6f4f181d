"""Time and memory of one 16-frame 720p window on a CUDA card, with I2VGen-XL at full size.

    python scripts/benchmark_gpu.py [--caps 15 8]

The weights are random, so nothing is downloaded and the picture means nothing. The yardstick is
diffusers' own network, timed for a few passes and scaled to the 750 that the authors' code takes.
A cap limits what torch may hold: 15 GB is what a 16 GB card has left beside CUDA itself.
"""

import argparse
import gc
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import torch
from benchmark_diffusion import TruthShot
from diffusers import AutoencoderKL, I2VGenXLUNet
from transformers import (
    CLIPTextConfig,
    CLIPTextModel,
    CLIPVisionConfig,
    CLIPVisionModelWithProjection,
)

from mvoc.bridge.checks import prepare_job
from mvoc.bridge.errors import MvocError
from mvoc.bridge.progress import Reporter
from mvoc.bridge.settings import Choices
from mvoc.bridge.work import Render
from mvoc.engine.methods.diffusion.i2vgen_parts import load_parts
from mvoc.engine.render import render

SIZE, FRAMES = (1280, 720), 16
AUTHORS_PASSES = 750
# Memory does not depend on the number of steps, and a capped card is slow.
CAPPED_STEPS = 2
SMALL_MODEL = Path(__file__).parents[1] / "tests" / "parity" / "model"


def save_random_model(folder: Path) -> float:
    """Returns the seconds that one pass of the stock network takes."""
    shutil.copytree(SMALL_MODEL, folder)
    clip_input = folder / "feature_extractor" / "preprocessor_config.json"
    crop = {"crop_size": {"width": 224, "height": 224}}
    clip_input.write_text(json.dumps(json.loads(clip_input.read_text()) | crop))
    with torch.device("cuda"):
        networks = {
            "unet": I2VGenXLUNet(),
            "vae": AutoencoderKL(
                down_block_types=("DownEncoderBlock2D",) * 4,
                up_block_types=("UpDecoderBlock2D",) * 4,
                block_out_channels=(128, 256, 512, 512),
                layers_per_block=2,
                sample_size=768,
            ),
            "text_encoder": CLIPTextModel(CLIPTextConfig(**transformer(1024, 24))),
            "image_encoder": CLIPVisionModelWithProjection(
                CLIPVisionConfig(**transformer(1280, 32), patch_size=14, projection_dim=1024)
            ),
        }
    for name, network in networks.items():
        network.half().save_pretrained(folder / name)
    return time_stock_pass(networks["unet"])


def transformer(width: int, depth: int) -> dict[str, int]:
    return {
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_hidden_layers": depth,
        "num_attention_heads": 16,
    }


@torch.no_grad()
def time_stock_pass(unet: I2VGenXLUNet, passes: int = 5) -> float:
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


def measure(shot: Path, out: Path, flags: Choices, cap_gb: float | None) -> str:
    load_parts.cache_clear()
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    card = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(cap_gb * 2**30 / card, 1) if cap_gb else 1.0)
    start = time.perf_counter()
    try:
        render(Render(job=prepare_job(shot, out, flags)), Reporter(lambda _news: None))
    except MvocError as error:
        return f"{error} | | | |"
    seconds = time.perf_counter() - start
    report = json.loads((out / "render.json").read_text())
    (window,) = (facts for facts in report["analysis"].values() if "thrift" in facts)
    peak = torch.cuda.max_memory_allocated() / 2**30
    return f"{report['model_passes']} | {seconds:.0f} s | {peak:.1f} GB | {window['thrift']} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--caps", type=float, nargs="*", default=[15, 8], metavar="GB")
    parser.add_argument("--steps", type=int, default=50, help="for the run with no cap")
    args = parser.parse_args()
    os.environ["MVOC_CACHE_GB"] = "0"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stock = save_random_model(folder / "model")
        shot = TruthShot(0, FRAMES, folder / "shot", SIZE).path
        # This finish generates the whole frame, with no crop.
        flags = {"model": str(folder / "model"), "finish": "frame"}
        print(f"| {torch.cuda.get_device_name()} | Passes | Time | Peak memory | Thrift |")
        print("|---|---|---|---|---|")
        print(f"| The stock network | {AUTHORS_PASSES} | {stock * AUTHORS_PASSES:.0f} s | | |")
        for cap in [None, *args.caps]:
            steps = CAPPED_STEPS if cap else args.steps
            title = f"{steps} steps, capped at {cap:g} GB" if cap else f"{steps} steps"
            row = measure(shot, folder / f"out_{cap}", flags | {"steps": steps}, cap)
            print(f"| {title} | {row}", flush=True)


if __name__ == "__main__":
    main()
