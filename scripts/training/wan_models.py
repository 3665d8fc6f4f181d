"""Wan models with untrained weights, from the real classes: at full size, or as small as will run.

The full sizes are those of Wan's published configs.
"""

import json
import string
from pathlib import Path
from typing import Any, NamedTuple

import torch
from diffusers import AutoencoderKLWan, UniPCMultistepScheduler, WanTransformer3DModel
from torch import nn
from transformers import (
    CLIPImageProcessorPil,
    CLIPVisionConfig,
    CLIPVisionModel,
    T5Tokenizer,
    UMT5Config,
    UMT5EncoderModel,
)

Config = dict[str, Any]


class Design(NamedTuple):
    transformer: Config
    vae: Config
    text: Config
    # A model without an image encoder takes its first frame as a clean latent.
    vision: Config | None
    shift: float

    def networks(self, dtype: torch.dtype = torch.float32) -> dict[str, nn.Module]:
        """Build the networks in `dtype`, except for the VAE, which is always float32."""
        vae = AutoencoderKLWan(**self.vae)
        torch.set_default_dtype(dtype)
        try:
            made = {
                "transformer": WanTransformer3DModel(**self.transformer),
                "text_encoder": UMT5EncoderModel(UMT5Config(**self.text)),
            }
            if self.vision:
                made["image_encoder"] = CLIPVisionModel(CLIPVisionConfig(**self.vision))
        finally:
            torch.set_default_dtype(torch.float32)
        return {name: each.eval() for name, each in (made | {"vae": vae}).items()}

    def save(self, folder: Path, networks: dict[str, nn.Module]) -> None:
        for name, network in networks.items():
            network.save_pretrained(folder / name)
        pieces = ["<pad>", "</s>", "<unk>", "▁", *string.ascii_lowercase]
        tokenizer = T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
        tokenizer.save_pretrained(folder / "tokenizer")
        flow = {"prediction_type": "flow_prediction", "use_flow_sigmas": True}
        UniPCMultistepScheduler(**flow, flow_shift=self.shift).save_pretrained(folder / "scheduler")
        index: Config = {"_class_name": "WanPipeline", "expand_timesteps": True}
        if self.vision:
            index = {"_class_name": "WanImageToVideoPipeline"}
            size = dict.fromkeys(("height", "width"), self.vision["image_size"])
            processor = CLIPImageProcessorPil(size=size, do_center_crop=False)
            processor.save_pretrained(folder / "image_processor")
        (folder / "model_index.json").write_text(json.dumps(index) + "\n")


def statistics(channels: int, mean: float = 0, deviation: float = 1) -> Config:
    return {
        "z_dim": channels,
        "latents_mean": [mean * (index % 3 - 1) for index in range(channels)],
        "latents_std": [deviation * (1 + mean * (index % 2)) for index in range(channels)],
    }


_UMT5_XXL = {
    "vocab_size": 256384,
    "d_model": 4096,
    "d_ff": 10240,
    "num_layers": 24,
    "num_heads": 64,
}
_CLIP_H = {"hidden_size": 1280, "intermediate_size": 5120, "num_hidden_layers": 32}
_CLIP_H |= {"num_attention_heads": 16, "image_size": 224, "patch_size": 14}
# Wan 2.2's VAE folds two by two pixels into channels first.
_FOLDED = {"is_residual": True, "patch_size": 2, "in_channels": 12, "out_channels": 12}
_FOLDED |= {"scale_factor_spatial": 16}

PUBLISHED = {
    "wan2.2-5b": Design(
        transformer={"num_attention_heads": 24, "num_layers": 30, "ffn_dim": 14336}
        | {"in_channels": 48, "out_channels": 48},
        vae=_FOLDED | statistics(48) | {"base_dim": 160, "decoder_base_dim": 256},
        text=_UMT5_XXL,
        vision=None,
        shift=5,
    ),
    "wan2.1-i2v-14b": Design(
        transformer={"num_attention_heads": 40, "num_layers": 40, "ffn_dim": 13824}
        | {"in_channels": 36, "out_channels": 16, "image_dim": 1280, "added_kv_proj_dim": 5120},
        vae={},
        text=_UMT5_XXL,
        vision=_CLIP_H,
        shift=3,
    ),
}

TINY_TEXT = {"vocab_size": 32, "d_model": 8, "d_ff": 8, "d_kv": 4, "num_layers": 1, "num_heads": 1}
_TINY = {"num_attention_heads": 2, "attention_head_dim": 12, "num_layers": 3, "ffn_dim": 32}
_TINY |= {"text_dim": 8, "freq_dim": 16, "out_channels": 4}
_TINY_VAE = statistics(4, 0.1, 0.2) | {"base_dim": 4, "dim_mult": [1, 1, 1, 1], "num_res_blocks": 1}
_TINY_CLIP = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2}
_TINY_CLIP |= {"num_attention_heads": 1, "image_size": 16, "patch_size": 8}

TINY = {
    "wan2.2-5b": Design(_TINY | {"in_channels": 4}, _TINY_VAE | _FOLDED, TINY_TEXT, None, 5),
    "wan2.1-i2v-14b": Design(
        _TINY | {"in_channels": 12, "image_dim": 8, "added_kv_proj_dim": 24},
        _TINY_VAE,
        TINY_TEXT,
        _TINY_CLIP,
        shift=3,
    ),
}
