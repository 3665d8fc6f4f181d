"""Runs SAM 2.1 on one picture after another, with the memory that it keeps of them."""

from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel

from mvoc.bridge.base.digests import file_digest
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.models.catalogue import TRACKER_WEIGHTS
from mvoc.engine.matte.points import Points

# The model was trained with ImageNet's mean and standard deviation.
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# These outputs of SAM are kept for each frame: the mask, and the memory that later frames use.
LOGITS, _MEMORY = "pred_masks", ("object_pointer", "maskmem_features", "maskmem_pos_enc")
# This is half of the size that the model was trained on, and takes a seventh of the time.
_SMALL_SIDE = 512
_OBJECT = 0
_PROMPTED, _TRACKED = "cond_frame_outputs", "non_cond_frame_outputs"

TrackerState = dict[str, np.ndarray]


class Sam(NamedTuple):
    """One model, set up for pictures of its own size and for smaller ones."""

    network: Any
    small: Any
    # The identity covers everything that can change a mask, except the pictures and prompts.
    identity: str


def load_sam(folder: Path, device: str) -> Sam:
    try:
        network, small = (_loaded(folder, x).to(device).eval() for x in (None, _SMALL_SIDE))
    except (OSError, SafetensorError):
        raise InputError(f"{folder}: the model is damaged. Download it again.") from None
    # The two have the same weights, so keep one copy of them.
    small.load_state_dict(network.state_dict(), assign=True)
    files = [file_digest(folder / name) for name in ("config.json", TRACKER_WEIGHTS)]
    return Sam(network, small, " ".join([device, version("mvoc"), version("transformers"), *files]))


def _loaded(folder: Path, side: int | None) -> Any:
    config: Any = Sam2VideoConfig.from_pretrained(folder, local_files_only=True)
    if side:
        config.image_size = config.prompt_encoder_config.image_size = side
        config.vision_config.backbone_config.image_size = [side] * 2
        config.vision_config.backbone_feature_sizes = [[side // step] * 2 for step in (4, 8, 16)]
        config.memory_attention_rope_feat_sizes = [side // 16] * 2
    network, loading = Sam2VideoModel.from_pretrained(
        folder,
        config=config,
        dtype=torch.float32,
        use_safetensors=True,
        local_files_only=True,
        output_loading_info=True,
    )
    if loading["missing_keys"]:
        raise OSError("weights are missing")
    return network


def logits_of(state: TrackerState) -> Pixels:
    """Return a small square mask of the picture, which is above 0 on the object."""
    return np.asarray(state[LOGITS][0, 0])


class SamSession:
    """Each run looks at a picture of display values. Only `remember` moves on to the next frame."""

    def __init__(self, network: Any) -> None:
        self._network, device = network, network.device
        self._session = Sam2VideoInferenceSession(
            inference_device=device, inference_state_device=device, dtype=torch.float32
        )
        self._session.obj_id_to_idx(_OBJECT)
        self._memory = self._session.output_dict_per_obj[_OBJECT]
        self.step, self.side = 0, int(network.config.image_size)

    def from_memory(self, shown: Pixels) -> TrackerState:
        return self._run(shown, _TRACKED)

    def from_points(self, shown: Pixels, points: Points) -> TrackerState:
        positions = [(point.x, point.y) for point in points]
        coordinates = torch.tensor([[positions]], dtype=torch.float32)
        labels = torch.tensor([[[int(point.label) for point in points]]])
        inputs = {"point_coords": coordinates * self.side, "point_labels": labels}
        self._session.add_point_inputs(_OBJECT, self.step, inputs)
        return self._run(shown, _PROMPTED)

    def from_mask(self, shown: Pixels, logits: Pixels) -> TrackerState:
        coarse = torch.from_numpy(logits)[None, None]
        self._session.add_mask_inputs(_OBJECT, self.step, self._to_model_size(coarse) > 0)
        return self._run(shown, _PROMPTED)

    def remember(self, state: TrackerState, prompted: bool) -> None:
        device, config = self._network.device, self._network.config
        # After a correction, forget the earlier frames, or SAM would repeat their mistake. Keep
        # them if the corrected mask is empty.
        restarts = prompted and (not self.step or logits_of(state).max() > 0)
        if restarts:
            self._memory[_PROMPTED].clear()
            self._memory[_TRACKED].clear()
        self._memory[_PROMPTED if restarts else _TRACKED][self.step] = {
            name: torch.tensor(state[name], device=device) for name in _MEMORY
        }
        # Free the frame that is now too old for the model to use, as the session never frees any.
        reach = max(config.num_maskmem, config.max_object_pointers_in_encoder)
        self._memory[_TRACKED].pop(self.step - reach, None)
        self.step += 1

    @torch.inference_mode()
    def _run(self, shown: Pixels, kind: str) -> TrackerState:
        """Run the model and restore the session, so that the same frame can be run again."""
        session, step = self._session, self.step
        session.obj_with_new_inputs = [_OBJECT] if kind == _PROMPTED else []
        self._network(session, frame_idx=step, frame=self._as_input(shown))
        session.processed_frames.clear()
        session.frames_tracked_per_obj[_OBJECT].clear()
        session.remove_point_inputs(_OBJECT, step)
        session.remove_mask_inputs(_OBJECT, step)
        session.cache.clear_all()
        outputs = self._memory[kind].pop(step)
        return {x: outputs[x].float().contiguous().cpu().numpy() for x in (LOGITS, *_MEMORY)}

    def _as_input(self, shown: Pixels) -> torch.Tensor:
        mean, deviation = (torch.tensor(each)[:, None, None] for each in (_MEAN, _DEVIATION))
        planes = torch.from_numpy(shown).permute(2, 0, 1)[None]
        return (self._to_model_size(planes) - mean) / deviation

    def _to_model_size(self, planes: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.interpolate(planes, self.side, mode="bilinear", antialias=True)
