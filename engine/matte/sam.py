"""Tracks an object with SAM 2.1, frame by frame. To track backwards, reverse the frames."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import Sam2VideoInferenceSession, Sam2VideoModel

from mvoc.bridge.base.digests import file_digest
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.models.catalogue import TRACKER_WEIGHTS
from mvoc.engine.files.cache import DiskCache
from mvoc.engine.matte.correction import corrected
from mvoc.engine.matte.points import Points, has_box

# The model was trained with ImageNet's mean and standard deviation.
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# These outputs of SAM are kept for each frame: the mask, and the memory that later frames use.
_KEPT = ("pred_masks", "object_pointer", "maskmem_features", "maskmem_pos_enc")
_OBJECT = 0
_PROMPTED, _TRACKED = "cond_frame_outputs", "non_cond_frame_outputs"

TrackerState = dict[str, np.ndarray]


class Sam(NamedTuple):
    network: Any
    # The identity covers everything that can change a mask, except the pictures and prompts.
    identity: str


def load_sam(folder: Path, device: str) -> Sam:
    try:
        network, loading = Sam2VideoModel.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            local_files_only=True,
            output_loading_info=True,
        )
    except (OSError, SafetensorError):
        loading = None
    if loading is None or loading["missing_keys"]:
        raise InputError(f"{folder}: the model is damaged. Download it again.")
    files = [file_digest(folder / name) for name in ("config.json", TRACKER_WEIGHTS)]
    identity = " ".join([device, version("mvoc"), version("transformers"), *files])
    return Sam(network.to(device).eval(), identity)


class TrackedMask(NamedTuple):
    # The logits are a small square mask stretched over the picture. They are above 0 on the object.
    logits: Pixels
    was_cached: bool


class MaskTracker:
    """Tracks in one direction from the first frame with a prompt (a click or a box).

    Each frame is cached under a digest of all the frames and prompts up to it. So a cancelled run
    resumes, and a correction recomputes only the frames from there on.
    """

    def __init__(self, sam: Sam, cache: DiskCache) -> None:
        self._network, self._cache = sam.network, cache
        self._history = hashlib.sha256(sam.identity.encode())
        device = self._network.device
        self._session = Sam2VideoInferenceSession(
            inference_device=device, inference_state_device=device, dtype=torch.float32
        )
        self._session.obj_id_to_idx(_OBJECT)
        self._memory = self._session.output_dict_per_obj[_OBJECT]
        self._step = 0

    def advance(self, shown: Pixels, points: Points) -> TrackedMask:
        """Track into the next frame, given its display values and the artist's points on it."""
        self._history.update(f"{shown.shape} {points}".encode())
        self._history.update(np.ascontiguousarray(shown).data)
        key = self._history.hexdigest()
        state = cached = self._cache.get(key)
        if state is None:
            state = self._infer(shown, points)
            self._cache.put(key, state)
        self._remember(state, prompted=bool(points))
        return TrackedMask(_logits(state), cached is not None)

    @torch.inference_mode()
    def _infer(self, shown: Pixels, points: Points) -> TrackerState:
        frame = self._as_input(shown)
        if not points:
            return self._run(frame, _TRACKED)
        if not self._step or has_box(points):
            return self._from_points(frame, points)
        tracked = _logits(self._run(frame, _TRACKED))
        logits = corrected(tracked, points, lambda some: _logits(self._from_points(frame, some)))
        return self._from_mask(frame, logits)

    def _from_points(self, frame: torch.Tensor, points: Points) -> TrackerState:
        positions = [(point.x, point.y) for point in points]
        coordinates = torch.tensor([[positions]], dtype=torch.float32)
        labels = torch.tensor([[[int(point.label) for point in points]]])
        side = self._network.config.image_size
        inputs = {"point_coords": coordinates * side, "point_labels": labels}
        self._session.add_point_inputs(_OBJECT, self._step, inputs)
        return self._run(frame, _PROMPTED)

    def _from_mask(self, frame: torch.Tensor, logits: Pixels) -> TrackerState:
        coarse = torch.from_numpy(logits)[None, None]
        self._session.add_mask_inputs(_OBJECT, self._step, self._to_model_size(coarse) > 0)
        return self._run(frame, _PROMPTED) | {"pred_masks": logits[None, None]}

    def _run(self, frame: torch.Tensor, kind: str) -> TrackerState:
        """Run the model and restore the session, so that the same frame can be run again."""
        session, step = self._session, self._step
        session.obj_with_new_inputs = [_OBJECT] if kind == _PROMPTED else []
        self._network(session, frame_idx=step, frame=frame)
        session.processed_frames.clear()
        session.frames_tracked_per_obj[_OBJECT].clear()
        session.remove_point_inputs(_OBJECT, step)
        session.remove_mask_inputs(_OBJECT, step)
        outputs = self._memory[kind].pop(step)
        return {name: outputs[name].float().contiguous().cpu().numpy() for name in _KEPT}

    def _remember(self, state: TrackerState, prompted: bool) -> None:
        device, config = self._network.device, self._network.config
        # After a correction, forget the earlier frames, or SAM would repeat their mistake. Keep
        # them if the corrected mask is empty.
        restarts = prompted and (not self._step or _logits(state).max() > 0)
        if restarts:
            self._memory[_PROMPTED].clear()
            self._memory[_TRACKED].clear()
        self._memory[_PROMPTED if restarts else _TRACKED][self._step] = {
            name: torch.tensor(values, device=device) for name, values in state.items()
        }
        # Free the frame that is now too old for the model to use, as the session never frees any.
        reach = max(config.num_maskmem, config.max_object_pointers_in_encoder)
        self._memory[_TRACKED].pop(self._step - reach, None)
        self._step += 1

    def _as_input(self, shown: Pixels) -> torch.Tensor:
        mean, deviation = (torch.tensor(each)[:, None, None] for each in (_MEAN, _DEVIATION))
        planes = torch.from_numpy(shown).permute(2, 0, 1)[None]
        return (self._to_model_size(planes) - mean) / deviation

    def _to_model_size(self, planes: torch.Tensor) -> torch.Tensor:
        side = self._network.config.image_size
        return torch.nn.functional.interpolate(planes, side, mode="bilinear", antialias=True)


def _logits(state: TrackerState) -> Pixels:
    return np.asarray(state["pred_masks"][0, 0])
