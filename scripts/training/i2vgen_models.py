"""I2VGen-XL at full size, with untrained weights. The sizes are those of its published configs."""

import json
import shutil
from pathlib import Path

from diffusers import AutoencoderKL, I2VGenXLUNet
from torch import nn
from transformers import (
    CLIPTextConfig,
    CLIPTextModel,
    CLIPVisionConfig,
    CLIPVisionModelWithProjection,
)

# The parity model supplies the tokenizer and the scheduler.
SMALL_MODEL = Path(__file__).parents[2] / "tests" / "parity" / "model"


def networks() -> dict[str, nn.Module]:
    return {
        "unet": I2VGenXLUNet(),
        "vae": AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 4,
            up_block_types=("UpDecoderBlock2D",) * 4,
            block_out_channels=(128, 256, 512, 512),
            layers_per_block=2,
            sample_size=768,
        ),
        "text_encoder": CLIPTextModel(CLIPTextConfig(**_transformer(1024, 24))),
        "image_encoder": CLIPVisionModelWithProjection(
            CLIPVisionConfig(**_transformer(1280, 32), patch_size=14, projection_dim=1024)
        ),
    }


def save(folder: Path, made: dict[str, nn.Module]) -> None:
    shutil.copytree(SMALL_MODEL, folder)
    clip_input = folder / "feature_extractor" / "preprocessor_config.json"
    crop = {"crop_size": {"width": 224, "height": 224}}
    clip_input.write_text(json.dumps(json.loads(clip_input.read_text()) | crop))
    for name, network in made.items():
        network.save_pretrained(folder / name)


def _transformer(width: int, depth: int) -> dict[str, int]:
    return {
        "hidden_size": width,
        "intermediate_size": 4 * width,
        "num_hidden_layers": depth,
        "num_attention_heads": 16,
    }
