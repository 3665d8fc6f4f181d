"""Loads Wan's networks one by one, since diffusers' pipelines do not expose the sampling loop."""

import json
from pathlib import Path
from typing import Any

import torch
from diffusers import (
    AutoencoderKLWan,
    FlowMatchEulerDiscreteScheduler,
    UniPCMultistepScheduler,
    WanTransformer3DModel,
)
from diffusers.models.transformers.transformer_wan import WanTransformerBlock
from torch import Tensor
from transformers import CLIPVisionModel, T5Tokenizer, UMT5EncoderModel

from mvoc.bridge.base.errors import InputError
from mvoc.engine.devices import Hardware, OffloadLevel
from mvoc.engine.methods.diffusion.backbones.backbone import InjectionSite
from mvoc.engine.methods.diffusion.backbones.parts import Family, Parts, put, read_network
from mvoc.engine.methods.diffusion.backbones.wan import Wan

_SCHEDULERS: list[Any] = [UniPCMultistepScheduler, FlowMatchEulerDiscreteScheduler]


def _read(folder: Path, hardware: Hardware) -> Parts:
    dtype = hardware.dtype
    transformer = read_network(WanTransformer3DModel, folder / "transformer", dtype)
    image_encoder, clip_input = None, {}
    if transformer.config.image_dim:
        image_encoder = read_network(CLIPVisionModel, folder / "image_encoder", dtype)
        clip_input = json.loads((folder / "image_processor/preprocessor_config.json").read_bytes())
    return Parts(
        network=transformer,
        vae=read_network(AutoencoderKLWan, folder / "vae", torch.float32),
        text_encoder=read_network(UMT5EncoderModel, folder / "text_encoder", dtype),
        image_encoder=image_encoder,
        tokenizer=T5Tokenizer.from_pretrained(folder / "tokenizer", local_files_only=True),
        scheduler=_scheduler(folder / "scheduler/scheduler_config.json"),
        clip_input=clip_input,
        sites=attention_sites(transformer),
        hardware=hardware,
    )


def _scheduler(path: Path) -> Any:
    """Load the scheduler, which is used only for its noise levels."""
    config = json.loads(path.read_bytes())
    kinds = {kind.__name__: kind for kind in _SCHEDULERS}
    if config.get("_class_name") not in kinds or config.get("use_dynamic_shifting"):
        raise InputError(f"{path}: mvoc runs Wan with {' or '.join(kinds)}, and a fixed shift.")
    return kinds[config["_class_name"]].from_config(config)


def _place(parts: Parts) -> None:
    # Never offload this VAE. It passes features between frames by changing a list argument, and
    # offloading would hand it a copy of that list.
    parts.vae.to(parts.hardware.device)
    if parts.hardware.offload >= OffloadLevel.OFFLOAD:
        parts.vae.enable_tiling()
    put(parts.network, parts.hardware, offloaded_from=OffloadLevel.SLICE)


def _bytes_a_pixel(folder: Path) -> int:
    """Estimate the bytes for two passes' 16-bit queries and keys, plus a guess for other work."""
    config, vae = (
        json.loads((folder / x / "config.json").read_bytes()) for x in ("transformer", "vae")
    )
    width = config["num_attention_heads"] * config["attention_head_dim"]
    token = 4 * (vae.get("scale_factor_spatial", 8) * config["patch_size"][1]) ** 2
    return int(8 * config["num_layers"] * width // token + 300)


def attention_sites(transformer: Any) -> list[InjectionSite]:
    """Return the query and key layers. Their output has no position encoding, so can be warped."""
    blocks, (_, patch, _) = transformer.blocks, transformer.config.patch_size

    def as_grid(tokens: Tensor, latent: Tensor) -> Tensor:
        return torch.unflatten(tokens[0].T, 1, (latent.shape[1], latent.shape[2] // patch, -1))

    return [
        InjectionSite(norm, ("spatial", "temporal"), "hard", (index + 0.5) / len(blocks), as_grid)
        for index, block in enumerate(blocks)
        for norm in (block.attn1.norm_q, block.attn1.norm_k)
    ]


FAMILY = Family(
    read=_read,
    place=_place,
    backbone=Wan,
    network="transformer",
    blocks=(WanTransformerBlock,),
    half=torch.bfloat16,
    bytes_a_pixel=_bytes_a_pixel,
)
