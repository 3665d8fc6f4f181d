"""Loads I2VGen-XL's networks one by one, since diffusers no longer maintains its pipeline."""

import json
import math
from functools import partial
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoencoderKL, DDIMScheduler, I2VGenXLUNet
from diffusers.models.resnet import ResnetBlock2D, TemporalConvLayer
from diffusers.models.transformers import Transformer2DModel, TransformerTemporalModel
from torch import Tensor
from transformers import CLIPTextModel, CLIPTokenizer, CLIPVisionModelWithProjection

from mvoc.bridge.base.errors import InputError
from mvoc.engine.devices import Hardware, OffloadLevel
from mvoc.engine.methods.diffusion.backbones.backbone import InjectionSite
from mvoc.engine.methods.diffusion.backbones.i2vgen import I2VGen
from mvoc.engine.methods.diffusion.backbones.parts import Family, Parts, put, read_network

# The working memory per pixel per frame was measured on a GPU, with the full-size networks.
_BYTES_A_PIXEL = 700


def _read(folder: Path, hardware: Hardware) -> Parts:
    scheduler = DDIMScheduler.from_pretrained(folder / "scheduler", local_files_only=True)
    if scheduler.config.prediction_type != "v_prediction":
        raise InputError(f"{folder}: mvoc runs I2VGen-XL models that predict v, and this does not.")
    dtype = hardware.dtype
    unet = read_network(I2VGenXLUNet, folder / "unet", dtype)
    return Parts(
        network=unet,
        # The VAE overflows in half precision.
        vae=read_network(AutoencoderKL, folder / "vae", torch.float32),
        text_encoder=read_network(CLIPTextModel, folder / "text_encoder", dtype),
        image_encoder=read_network(CLIPVisionModelWithProjection, folder / "image_encoder", dtype),
        tokenizer=CLIPTokenizer.from_pretrained(folder / "tokenizer", local_files_only=True),
        scheduler=scheduler,
        clip_input=json.loads((folder / "feature_extractor/preprocessor_config.json").read_bytes()),
        sites=attention_sites(unet),
        hardware=hardware,
    )


def _place(parts: Parts) -> None:
    put(parts.vae, parts.hardware, offloaded_from=OffloadLevel.OFFLOAD)
    put(parts.network, parts.hardware, offloaded_from=OffloadLevel.SLICE)
    if parts.hardware.offload >= OffloadLevel.SLICE:
        parts.vae.enable_tiling()
        _slice_by_frame(parts.network)


def _slice_by_frame(unet: Any) -> None:
    """Run feed-forward layers frame by frame. diffusers' option runs temporal ones per pixel."""
    for name, block in unet.named_modules():
        if hasattr(block, "set_chunk_feed_forward"):
            in_time = "temp_attentions" in name or "transformer_in" in name
            block.set_chunk_feed_forward(chunk_size=1, dim=int(in_time))


def attention_sites(unet: Any) -> list[InjectionSite]:
    """Return the UNet decoder's self-attention query and key layers, except its first block's."""
    positions = [
        (len(unet.up_blocks) - 1 - stage, spatial, temporal)
        for stage, block in enumerate(unet.up_blocks)
        if hasattr(block, "attentions")
        for spatial, temporal in zip(block.attentions, block.temp_attentions, strict=True)
    ][1:]
    sites = []
    for index, (halvings, spatial, temporal) in enumerate(positions):
        depth = (index + 0.5) / len(positions)
        spatial_grid = partial(_spatial_grid, halvings)
        temporal_grid = partial(_temporal_grid, halvings)
        for name in ("to_q", "to_k"):
            in_space = getattr(spatial.transformer_blocks[0].attn1, name)
            in_time = getattr(temporal.transformer_blocks[0].attn1, name)
            sites += [
                InjectionSite(in_space, ("spatial",), "hard", depth, spatial_grid),
                InjectionSite(in_time, ("temporal",), "soft", depth, temporal_grid),
            ]
    return sites


def _spatial_grid(halvings: int, tokens: Tensor, latent: Tensor) -> Tensor:
    """View (frame, pixel, channel) tokens as (channel, frame, height, width)."""
    height = math.ceil(latent.shape[2] / 2**halvings)
    return torch.unflatten(tokens.permute(2, 0, 1), 2, (height, -1))


def _temporal_grid(halvings: int, tokens: Tensor, latent: Tensor) -> Tensor:
    """View (pixel, frame, channel) tokens as (channel, frame, height, width)."""
    return _spatial_grid(halvings, tokens.transpose(0, 1), latent)


FAMILY = Family(
    read=_read,
    place=_place,
    backbone=I2VGen,
    network="unet",
    blocks=(ResnetBlock2D, TemporalConvLayer, Transformer2DModel, TransformerTemporalModel),
    half=torch.float16,
    bytes_a_pixel=lambda _folder: _BYTES_A_PIXEL,
)
