"""Wraps a diffusers inpainting pipeline. Its pictures are display values from 0 to 1."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from diffusers import AutoPipelineForInpainting
from numpy.typing import NDArray

from mvoc.bridge.base.errors import InputError, MvocError
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.work.inpaint import Inpainter
from mvoc.engine.devices import choose_hardware, is_out_of_memory


class InpaintingModel:
    def __init__(self, inpainter: Inpainter) -> None:
        self._inpainter, self._hardware = inpainter, choose_hardware(inpainter.device)
        with _explain_out_of_memory():
            self._pipeline = _load(inpainter, self._hardware.dtype).to(self._hardware.device)
        self._pipeline.set_progress_bar_config(disable=True)
        # `side` is the size of the square pictures that the model was trained on.
        self.side = int(self._pipeline.unet.config.sample_size * self._pipeline.vae_scale_factor)

    def paint(self, shown: Pixels, mask: NDArray[np.bool_], on_progress: OnProgress) -> Pixels:
        def on_step(pipeline: Any, step: int, _time: Any, tensors: Any) -> Any:
            on_progress((step + 1) / pipeline.num_timesteps)
            return tensors

        settings = self._inpainter
        with _explain_out_of_memory():
            output = self._pipeline(
                settings.prompt,
                image=_tensor(shown),
                mask_image=torch.from_numpy(mask).float()[None, None],
                height=shown.shape[0],
                width=shown.shape[1],
                strength=settings.denoise,
                # diffusers runs only `denoise` × this many steps. Make sure that at least one runs.
                num_inference_steps=max(settings.steps, math.floor(1 / settings.denoise) + 1),
                # Generate noise on the CPU, so that a seed gives the same noise on every device.
                generator=torch.Generator().manual_seed(settings.seed),
                callback_on_step_end=on_step,
                output_type="np",
            )
        if any(output.get("nsfw_content_detected") or ()):
            raise MvocError("the model's safety checker withheld its picture. Try another --seed.")
        if not np.isfinite(output.images).all():
            raise MvocError("the model overflowed in half precision. Use --device cpu.")
        return np.asarray(output.images[0], np.float32)

    def round_trip(self, shown: Pixels) -> Pixels:
        """Encode and decode with the VAE. Use float32, since SDXL's VAE overflows in float16."""
        with torch.inference_mode(), _explain_out_of_memory():
            vae = self._pipeline.vae.to(torch.float32)
            decoded = vae(_tensor(shown).to(self._hardware.device) * 2 - 1).sample
            vae.to(self._hardware.dtype)
        return np.asarray((decoded[0] / 2 + 0.5).clamp(0, 1).permute(1, 2, 0).cpu().numpy())


def _load(inpainter: Inpainter, dtype: torch.dtype) -> Any:
    folder = Path(inpainter.model)
    only_half = all(".fp16" in path.name for path in folder.glob("unet/*.safetensors"))
    try:
        return AutoPipelineForInpainting.from_pretrained(
            str(folder),
            dtype=dtype,
            variant="fp16" if only_half else None,
            use_safetensors=True,
            local_files_only=True,
        )
    except MemoryError:
        raise
    # Each component's loader raises a different exception for a damaged file.
    except Exception as error:
        reason = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(f"{folder}: does not load ({reason}). Download it again.") from error


def _tensor(shown: Pixels) -> torch.Tensor:
    return torch.from_numpy(shown).permute(2, 0, 1)[None]


@contextmanager
def _explain_out_of_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        remedy = "Use a smaller one, or another --device."
        raise MvocError(f"the inpainting model ran out of memory. {remedy}") from None
