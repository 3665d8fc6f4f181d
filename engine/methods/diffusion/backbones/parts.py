"""Loads a model's networks, and puts each on the device or offloads it to main memory."""

import gc
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import cpu_offload
from safetensors import SafetensorError, safe_open

from mvoc.bridge.base.errors import InputError
from mvoc.engine.devices import Footprint, Hardware, OffloadLevel
from mvoc.engine.methods.diffusion.backbones.backbone import Backbone, InjectionSite, Take
from mvoc.engine.methods.diffusion.backbones.taps import tap

# Allow many compilations: a network has dozens of block shapes, each compiled per picture size.
_MOST_COMPILATIONS = 1024


@dataclass(frozen=True)
class Parts:
    network: Any
    vae: Any
    text_encoder: Any
    image_encoder: Any
    tokenizer: Any
    scheduler: Any
    clip_input: dict[str, Any]
    sites: list[InjectionSite]
    hardware: Hardware


@dataclass(frozen=True)
class Family:
    """How to load and run the models of one architecture, such as Wan."""

    read: Callable[[Path, Hardware], Parts]
    # `place` puts the VAE and the main network on the device, as far as the offload level allows.
    place: Callable[[Parts], None]
    backbone: Callable[[Parts, Take], Backbone]
    # The next three are the main network's subfolder, repeated block classes and 16-bit dtype.
    network: str
    blocks: tuple[type[torch.nn.Module], ...]
    half: torch.dtype
    # `bytes_a_pixel` gives the working memory per pixel per frame, including saved features.
    bytes_a_pixel: Callable[[Path], int]

    def footprint(self, folder: Path, pixels: int) -> Footprint:
        encoders = sum(_weight_count(folder / x) for x in ("text_encoder", "image_encoder"))
        network, vae = _weight_count(folder / self.network), _weight_count(folder / "vae")
        work = pixels * self.bytes_a_pixel(folder)
        return Footprint(2 * network + 4 * vae, 2 * encoders, work, pixels)


_loaded: dict[object, Parts] = {}


def load_parts(family: Family, folder: Path, hardware: Hardware, digest: str = "") -> Parts:
    if (key := (folder, hardware, digest)) not in _loaded:
        unload()
        try:
            parts = family.read(folder, hardware)
        except (OSError, ValueError, SafetensorError) as error:
            raise _damaged(folder, error) from None
        _loaded[key] = _readied(family, parts)
    return _loaded[key]


def unload() -> None:
    _loaded.clear()
    gc.collect()
    torch.cuda.empty_cache()


def _readied(family: Family, parts: Parts) -> Parts:
    hardware = parts.hardware
    tap(parts.sites)
    for encoder in filter(None, (parts.text_encoder, parts.image_encoder)):
        put(encoder, hardware, offloaded_from=OffloadLevel.ENCODERS)
    family.place(parts)
    if hardware.compiles and hardware.offload < OffloadLevel.SLICE:
        compile_blocks(family, parts.network)
    return parts


def compile_blocks(family: Family, network: Any, backend: Any = "inductor") -> None:
    """Compile each block separately, so that blocks of the same shape share one compilation."""
    config = torch._dynamo.config
    config.recompile_limit = config.accumulated_recompile_limit = _MOST_COMPILATIONS
    # Make torch compare hooks too, or a hooked block could reuse an unhooked block's compiled code.
    config.skip_nnmodule_hook_guards = False
    for block in network.modules():
        if isinstance(block, family.blocks):
            block.compile(fullgraph=True, dynamic=False, backend=backend)


def put(network: Any, hardware: Hardware, offloaded_from: OffloadLevel) -> None:
    if hardware.offload >= offloaded_from:
        cpu_offload(network, torch.device(hardware.device))
    else:
        network.to(hardware.device)


def read_network(kind: Any, folder: Path, dtype: torch.dtype) -> Any:
    network = kind.from_pretrained(
        folder,
        variant=None if _full_precision_files(folder) else "fp16",
        dtype=dtype,
        use_safetensors=True,
        local_files_only=True,
    )
    return network.requires_grad_(False)


def _full_precision_files(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.safetensors") if ".fp16" not in path.name]


def _weight_count(folder: Path) -> int:
    count = 0
    for path in _full_precision_files(folder) or folder.glob("*.safetensors"):
        try:
            with safe_open(path, "pt") as file:
                names = file.keys()
                count += sum(math.prod(file.get_slice(name).get_shape()) for name in names)
        except (OSError, SafetensorError) as error:
            raise _damaged(folder.parent, error) from None
    return count


def _damaged(folder: Path, error: Exception) -> InputError:
    reason = str(error).partition("\n")[0].rstrip(".")
    return InputError(f"{folder}: the model is damaged ({reason}). Download it again.")
