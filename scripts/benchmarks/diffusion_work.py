"""The `diffusion` part of `speed`: counts operations on `duck_crane`, against the authors' code.

In these renders, each of I2VGen-XL's full-size networks runs on torch's meta device,
which counts operations without computing them, and returns zeros. A multiply-add counts as two.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from PIL import Image
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.flop_counter import FlopCounterMode

from mvoc.bridge.media.lineup.specs import KeySpec, ShotSpec
from mvoc.bridge.models.catalogue import PROFILES
from mvoc.bridge.shot.settings import SettingOverrides, resolve
from mvoc.engine.devices import Hardware
from mvoc.engine.methods.diffusion.backbones.i2vgen_parts import FAMILY, attention_sites
from mvoc.engine.methods.diffusion.backbones.parts import Parts
from mvoc.engine.methods.diffusion.backbones.taps import tap
from mvoc.engine.methods.diffusion.windows.generate import Generator
from scripts.benchmarks.common import heading, rendered, row, saved
from scripts.benchmarks.compare_methods import paper_shot
from scripts.benchmarks.diffusion_scores import TruthShot
from scripts.training import i2vgen_models

# The authors' code takes this many operations for its 750 passes at 1280×720, without the VAE.
AUTHORS_OPERATIONS = 68e15


class Tally:
    def __init__(self) -> None:
        self.operations = 0

    def count(self, module: torch.nn.Module) -> None:
        forward, known = module.forward, {}

        def counted(*args: Any, **kwargs: Any) -> Any:
            tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
            if tensors[0].is_meta:
                return forward(*args, **kwargs)
            if (shapes := tuple(each.shape for each in tensors)) not in known:
                known[shapes] = _on_meta(forward, args, kwargs)
            operations, result = known[shapes]
            self.operations += operations
            return tree_map_only(
                torch.Tensor, lambda x: torch.zeros(x.shape, dtype=x.dtype), result
            )

        module.forward = counted


def _on_meta(forward: Callable[..., Any], *arguments: Any) -> tuple[int, Any]:
    args, kwargs = tree_map_only(torch.Tensor, lambda each: each.to("meta"), arguments)
    with FlopCounterMode(display=False) as counter:
        result = forward(*args, **kwargs)
    return counter.get_total_flops(), result


def counted_parts(tally: Tally) -> Parts:
    with torch.device("meta"):
        made = {name: x.requires_grad_(False) for name, x in i2vgen_models.networks().items()}
    unet, vae, _, image = made.values()
    for each in (unet, *vae.children(), image):
        tally.count(each)
    small = FAMILY.read(i2vgen_models.SMALL_MODEL, Hardware("cpu", torch.float32))
    clip_input = small.clip_input | {"crop_size": {"width": 224, "height": 224}}
    tap(sites := attention_sites(unet))
    networks = {"network": unet, "vae": vae, "image_encoder": image}
    return replace(small, **networks, clip_input=clip_input, sites=sites)


def with_another_key(shot: ShotSpec, folder: Path) -> ShotSpec:
    key = np.asarray(Image.open(shot.keys[0].path).convert("RGB"))
    Image.fromarray(np.rint(key * [0.99, 0.99, 0.98]).astype(np.uint8)).save(folder / "key.png")
    return replace(shot, keys=[KeySpec(str(folder / "key.png"))])


def count_operations(folder: Path) -> None:
    tally, shot = Tally(), paper_shot("duck_crane", keyed=True)
    parts, rekeyed = counted_parts(tally), with_another_key(shot, folder)
    # Use the small model's folder with the published model's settings.
    flags = {"model": str(i2vgen_models.SMALL_MODEL), "device": "cpu"}
    flags |= PROFILES["i2vgen-xl"].settings
    tries = {
        "Default settings": (shot, flags),
        "Then another key": (rekeyed, flags),
        "Then another finish": (rekeyed, flags | {"finish": "pixels"}),
        "With a `--prompt`, from nothing": (
            shot,
            flags | {"prompt": "birds", "source_prompt": "a"},
        ),
    }
    heading("`duck_crane`", "Size", "Passes", "PFLOP", "Of the authors' 68")
    stand_ins = {
        "load_parts": lambda *_: parts,
        "embed_texts": lambda *given: {text: torch.zeros(1, 77, 1024) for text in given[-1]},
    }
    with mock.patch.multiple("mvoc.engine.methods.diffusion.backbones.parts", **stand_ins):
        for title, (own, chosen) in tries.items():
            tally.operations = 0
            done = rendered(saved(own, folder), chosen)
            share = f"1/{AUTHORS_OPERATIONS / tally.operations:.1f}" if tally.operations else "none"
            size, passes = "×".join(map(str, done.window["size"])), done.report["model_passes"]
            row(title, size, passes, f"{tally.operations / 1e15:.2f}", share)


def time_window(shot: Path, flags: SettingOverrides) -> tuple[int, float]:
    """Render with `mini`, and return the model passes and the seconds spent on the window."""
    generate, seconds = Generator.generate, []

    def timed(*args: Any) -> Any:
        start, result = time.perf_counter(), generate(*args)
        seconds.append(time.perf_counter() - start)
        return result

    with mock.patch.object(Generator, "generate", timed):
        return rendered(shot, flags | {"model": "mini"}).report["model_passes"], sum(seconds)


def time_mini(folder: Path) -> None:
    shot = TruthShot(0, 6, folder / "shapes").path
    # This first render only loads the model.
    time_window(shot, {"steps": 1})
    # Use the published models' settings instead of those in mini's profile.
    defaults = resolve({"model": "any"}).model_dump(include={"steps", "feature_ratio"})
    ours, paper = time_window(shot, defaults), time_window(shot, {"preset": "paper"})
    heading("A window on `mini`", "Passes", "Seconds")
    for title, (passes, seconds) in {"Default settings": ours, "`--preset paper`": paper}.items():
        row(title, passes, f"{seconds:.1f}")
    row("Ratio", *(f"{theirs / own:.1f}×" for own, theirs in zip(ours, paper, strict=True)))


def measure(folder: Path) -> None:
    count_operations(folder)
    print()
    time_mini(folder)
