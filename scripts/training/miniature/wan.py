"""Builds and trains a miniature Wan, which takes its first frame as Wan 2.2's TI2V-5B does."""

import json
from pathlib import Path

import torch
from diffusers import AutoencoderKLWan, WanTransformer3DModel
from torch import Tensor, nn
from torch.nn import functional

from scripts.training.miniature.training import OPPONENTS, clips, rng, train
from scripts.training.wan_models import TINY_TEXT, Design, statistics

FRAMES, SIZE, SHRINK = 9, (64, 48), 4
BATCH = 12
# Encoding costs more than a step does, so this many clips are encoded once and used again.
POOL = 5000
LATENT_SCALE = 2.5
# The loss weights brightness and two colours, for each of the four frames in a latent frame.
CHANNEL_WEIGHTS = torch.tensor([6, 0.5, 0.5] * 4).view(12, 1, 1, 1)

DESIGN = Design(
    transformer={"num_attention_heads": 4, "attention_head_dim": 24, "num_layers": 6}
    | {"ffn_dim": 192, "text_dim": 8, "freq_dim": 32, "in_channels": 12, "out_channels": 12},
    vae=statistics(12, deviation=1 / LATENT_SCALE)
    | {"base_dim": 8, "dim_mult": [1, 4, 4], "num_res_blocks": 1, "is_residual": True}
    | {"temperal_downsample": [True, True], "scale_factor_spatial": SHRINK},
    text=TINY_TEXT,
    vision=None,
    shift=1,
)
PROFILE = {
    "resolution": 74,
    "window": FRAMES,
    "licence": "MIT; a test model that knows only simple shapes, not for real footage",
    "settings": {"steps": 5, "guidance": 1},
}


def make(folder: Path, codec_steps: int = 1000, steps: int = 4500) -> None:
    networks = DESIGN.networks()
    # Zero every text embedding, so that the model uses only the first frame.
    nn.init.zeros_(networks["text_encoder"].encoder.final_layer_norm.weight)
    DESIGN.save(folder, networks)
    (folder / "mvoc.json").write_text(json.dumps(PROFILE, indent=2) + "\n")
    train_codec(folder, networks["vae"], codec_steps)
    train_transformer(folder, networks["transformer"], networks["vae"], steps)


def videos(count: int, frames: int) -> Tensor:
    """Return new clips as (clip, channel, frame, height, width)."""
    return clips(count, frames, SIZE).unflatten(0, (count, frames)).transpose(1, 2)


def plain_latent(video: Tensor) -> Tensor:
    """Return the VAE's target: small pictures, four to a latent frame, with the first alone."""
    small = functional.avg_pool3d(video, (1, SHRINK, SHRINK))
    tones = torch.einsum("kc,bcfhw->bkfhw", OPPONENTS, small)
    fours = torch.cat([tones[:, :, :1].expand(-1, -1, 3, -1, -1), tones], 2).unflatten(2, (-1, 4))
    return fours.permute(0, 3, 1, 2, 4, 5).flatten(1, 2)


def train_codec(folder: Path, vae: AutoencoderKLWan, steps: int) -> None:
    def loss() -> Tensor:
        # Train on crops, since the VAE looks only at nearby pixels.
        left, top = rng.integers(SIZE[0] - 32), rng.integers(8, SIZE[1] - 24)
        video = videos(3, FRAMES)[..., top : top + 24, left : left + 32]
        latent = vae.encode(video).latent_dist.mean
        decoded = vae.decode(latent + 0.005 * torch.randn_like(latent)).sample
        return functional.l1_loss(decoded, video) + 2 * functional.l1_loss(
            latent, plain_latent(video)
        )

    for _ in train(vae, loss, steps, rate=6e-3):
        vae.save_pretrained(folder / "vae")


def train_transformer(
    folder: Path, transformer: WanTransformer3DModel, vae: AutoencoderKLWan, steps: int
) -> None:
    with torch.no_grad():
        batches = (vae.encode(videos(10, FRAMES)) for _ in range(min(POOL, steps) // 10))
        pool = torch.cat([each.latent_dist.mean for each in batches]) * LATENT_SCALE
    nn.init.zeros_(transformer.proj_out.weight)

    def loss() -> Tensor:
        clean = pool[rng.integers(len(pool), size=BATCH)]
        clean = clean.flip(-1) if rng.random() < 0.5 else clean
        # Most of the training goes to the noise levels at which a shadow's place is settled.
        sigmas = torch.from_numpy(rng.triangular(0, 0.65, 1, BATCH)).float().view(-1, 1, 1, 1, 1)
        sigmas = (sigmas * (torch.arange(clean.shape[2]) > 0).view(-1, 1, 1)).expand_as(clean)
        velocity = torch.randn_like(clean) - clean
        times = 1000 * sigmas[:, 0, :, ::2, ::2].flatten(1)
        predicted = transformer(clean + sigmas * velocity, times, torch.zeros(BATCH, 1, 8)).sample
        return ((predicted - velocity).square() * CHANNEL_WEIGHTS)[:, :, 1:].mean()

    for _ in train(transformer, loss, steps, rate=4e-3):
        transformer.save_pretrained(folder / "transformer")
