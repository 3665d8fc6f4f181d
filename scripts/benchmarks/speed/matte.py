"""Times `mvoc matte` beside transformers' own video predictor, on shots with true mattes.

Both trackers start from the same box. The overlap is the intersection over union with the true
matte, with both cut at 0.5.
"""

import json
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

import mvoc
from mvoc.bridge.colour.spaces import LINEAR_REC709, SRGB, Colours
from mvoc.engine.files.images import read_image
from mvoc.engine.pixels.boxes import Box
from scripts.benchmarks.carry_scores import DATA
from scripts.benchmarks.common import fresh_engine, row

SHOTS = (
    *(f"photographed/{name}" for name in ("mall_floor", "highway_car", "wall")),
    *("truth/pan_truck", "truth/overcast_jump", "hard/steps_walker"),
)
_WARM_UP, _FRAMES = "hard/into_shade", 12
_MODEL = "facebook/sam2.1-hiera-tiny"


class Tracked(NamedTuple):
    seconds: float
    overlap: float


class MatteShot:
    def __init__(self, name: str, frames: int) -> None:
        self.folder = DATA / name
        about = self.folder / "shot.json"
        layer = json.loads(about.read_bytes())["layers"][-1] if about.exists() else "matte"
        self.files, mattes = (
            sorted((self.folder / x).iterdir())[:frames] for x in ("truth", layer)
        )
        self.true = [read_image(path).displayed()[..., -1] > 0.5 for path in mattes]
        self.box = Box.around(self.true[0]) or Box(0, 0, 1, 1)

    def overlap(self, masks: list[np.ndarray]) -> float:
        pairs = zip(masks, self.true, strict=True)
        return float(np.mean([(a & b).sum() / max((a | b).sum(), 1) for a, b in pairs]))


def ours(shot: MatteShot, engine: mvoc.Client, out: Path) -> Tracked:
    """Time the whole call: loading the model, reading, tracking, solving the edge and writing."""
    first, height = int(shot.files[0].stem.split(".")[-1]), len(shot.true[0])
    left, top, right, bottom = shot.box
    box = mvoc.Prompt.parse("box", f"{left},{height - bottom},{right},{height - top}")
    frames, start = (first, first + len(shot.files) - 1), perf_counter()
    result = mvoc.track_matte(shot.folder / "truth", out, [box], frames=frames, engine=engine)
    seconds = perf_counter() - start
    files = map(result.element.file, result.frames.numbers)
    return Tracked(seconds, shot.overlap([read_image(x).displayed()[..., 3] > 0.5 for x in files]))


def stock(shot: MatteShot) -> Tracked:
    """Time the predictor alone, on pictures that are in memory and at the model's size."""
    import torch
    from transformers import Sam2VideoInferenceSession, Sam2VideoModel

    def scaled(planes: Any, size: tuple[int, ...]) -> Any:
        return torch.nn.functional.interpolate(planes, size, mode="bilinear", antialias=True)

    # The stock processor needs torchvision, so its resizing and normalising are done here.
    model, shape = Sam2VideoModel.from_pretrained(_MODEL).eval(), shot.true[0].shape
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    pictures = torch.from_numpy(np.array([*map(_shown, shot.files)])).permute(0, 3, 1, 2)
    video = (scaled(pictures, (1024, 1024)) - mean) / deviation
    session = Sam2VideoInferenceSession(video, *shape, dtype=torch.float32)
    corners = torch.tensor(np.reshape(shot.box, (2, 2)) / shape[::-1] * 1024).float()[None, None]
    prompt = {"point_coords": corners, "point_labels": torch.tensor([[[2, 3]]])}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs, start = [1], perf_counter()
    found = [x.pred_masks for x in model.propagate_in_video_iterator(session, start_frame_idx=0)]
    seconds = perf_counter() - start
    return Tracked(seconds, shot.overlap([scaled(x, shape)[0, 0].numpy() > 0 for x in found]))


def _shown(path: Path) -> np.ndarray:
    values = np.ascontiguousarray(read_image(path).displayed()[..., :3])
    return (
        Colours().convert(values, LINEAR_REC709, SRGB).clip(0, 1)
        if path.suffix == ".exr"
        else values
    )


def measure(_folder: Path) -> None:
    shots = [MatteShot(name, _FRAMES) for name in SHOTS]
    with fresh_engine() as (engine, scratch):
        # Leave importing torch out of the time, as it is for the stock predictor.
        ours(MatteShot(_WARM_UP, 1), engine, scratch / "warm")
        mine = np.array([ours(shot, engine, scratch / shot.folder.name) for shot in shots])
    theirs = np.array([*map(stock, shots)])
    gains, times = mine[:, 1] - theirs[:, 1], theirs[:, 0].sum() / mine[:, 0].sum()
    overlap = f"overlap {gains.mean():+.3f} on average, {gains.min():+.3f} at worst"
    row("`mvoc matte`", f"{times:.1f} times as fast; {overlap}", "4 times, within 0.01")
