"""Loads I2VGen-XL's networks one by one, since its diffusers pipeline is no longer kept working."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from accelerate import cpu_offload
from diffusers import AutoencoderKL, DDIMScheduler, I2VGenXLUNet
from safetensors import SafetensorError
from transformers import CLIPTextModel, CLIPTokenizer, CLIPVisionModelWithProjection

from mvoc.bridge.errors import InputError
from mvoc.engine.methods.diffusion.hardware import Hardware, Thrift


@dataclass(frozen=True)
class Parts:
    unet: Any
    vae: Any
    text_encoder: Any
    image_encoder: Any
    tokenizer: Any
    scheduler: Any
    clip_input: dict[str, Any]
    device: torch.device
    dtype: torch.dtype
    frugal: bool


@lru_cache(maxsize=1)
def load_parts(folder: Path, hardware: Hardware, digest: str = "") -> Parts:
    """The model stays loaded for the next job, unless `digest` says that its files have changed."""
    try:
        parts = _read(folder, hardware)
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{folder}: the model is damaged ({reason}). Download it again.") from None
    if parts.scheduler.config.prediction_type != "v_prediction":
        raise InputError(f"{folder}: mvoc runs I2VGen-XL models that predict v, and this does not.")
    _place(parts, hardware)
    return parts


def _read(folder: Path, hardware: Hardware) -> Parts:
    dtype = hardware.dtype
    return Parts(
        unet=_network(I2VGenXLUNet, folder / "unet", dtype),
        # The VAE overflows in half precision.
        vae=_network(AutoencoderKL, folder / "vae", torch.float32),
        text_encoder=_network(CLIPTextModel, folder / "text_encoder", dtype),
        image_encoder=_network(CLIPVisionModelWithProjection, folder / "image_encoder", dtype),
        tokenizer=CLIPTokenizer.from_pretrained(folder / "tokenizer", local_files_only=True),
        scheduler=DDIMScheduler.from_pretrained(folder / "scheduler", local_files_only=True),
        clip_input=json.loads((folder / "feature_extractor/preprocessor_config.json").read_bytes()),
        device=torch.device(hardware.device),
        dtype=dtype,
        frugal=hardware.thrift >= Thrift.OFFLOAD,
    )


def _network(kind: Any, folder: Path, dtype: torch.dtype) -> Any:
    full_precision = any(".fp16" not in path.name for path in folder.glob("*.safetensors"))
    network = kind.from_pretrained(
        folder,
        variant=None if full_precision else "fp16",
        dtype=dtype,
        use_safetensors=True,
        local_files_only=True,
    )
    return network.requires_grad_(False)


def _place(parts: Parts, hardware: Hardware) -> None:
    offloaded_from = {
        parts.text_encoder: Thrift.ENCODERS,
        parts.image_encoder: Thrift.ENCODERS,
        parts.vae: Thrift.OFFLOAD,
        parts.unet: Thrift.SLICE,
    }
    for network, thrift in offloaded_from.items():
        if hardware.thrift >= thrift:
            cpu_offload(network, parts.device)
        else:
            network.to(parts.device)
    if hardware.thrift >= Thrift.SLICE:
        parts.vae.enable_tiling()
        _slice_by_frame(parts.unet)


def _slice_by_frame(unet: Any) -> None:
    """diffusers' own switch slices all blocks along one axis, which for half of them is pixels."""
    for name, block in unet.named_modules():
        if hasattr(block, "set_chunk_feed_forward"):
            in_time = "temp_attentions" in name or "transformer_in" in name
            block.set_chunk_feed_forward(chunk_size=1, dim=int(in_time))
