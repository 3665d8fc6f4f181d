"""Chooses one fixed crop of the shot for the model, and the region that is near each element."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import maximum_filter1d

from mvoc.bridge.colour.spaces import Pixels
from mvoc.bridge.protocol.progress import OnProgress
from mvoc.bridge.shot.shot import Shot
from mvoc.engine.methods.diffusion.source import SourceComp
from mvoc.engine.methods.method import Analysis
from mvoc.engine.pixels.boxes import Box, Size
from mvoc.engine.pixels.filters import inside, ramp
from mvoc.engine.pixels.layers import Layers, LayerSource, Matrix, blurred
from mvoc.engine.pixels.parallel.threads import map_ahead

# The feather, margins, spread and _ATTACHED_WITHIN are in units of an element's size, √area.
_FEATHER = 0.4
_LEAST_MARGIN = 0.25
_UNKNOWN_MARGIN = 1.0
# An effect may spread by the first of these on each frame, and by the second in all.
_SPREAD, _MOST_SPREAD = 0.15, 1.5
# A painted area belongs to an element if it comes this close to the element.
_ATTACHED_WITHIN = 1.5
# The crop spans at least this many element sizes, since the model needs to see the surroundings.
_LEAST_CONTEXT = 3.5
# Display differences below this are the noise that a codec or an image model leaves everywhere.
_NOTICEABLE = 2.5 / 255
# Use an element's largest size and lowest row over this many frames, as it may jump or exit.
_STEADY_FRAMES = 25
# Crop sizes go in steps, so a slightly changed key gets the same crop and can reuse cached work.
_CROP_STEP = 2**0.25


@dataclass(frozen=True)
class ModelCrop:
    plate_size: Size
    crop: Box
    # Each element's region has a row for each frame: left, top, right, bottom and feather.
    regions: Mapping[str, np.ndarray]
    # This is the share of the model's change that each element takes. It is 0 for an element that
    # the source already has right, where the change would only be the model's noise.
    on_elements: Mapping[str, float]

    def to_analysis(self) -> Analysis:
        facts = {"plate_size": self.plate_size, "crop": self.crop, "on_elements": self.on_elements}
        return Analysis(facts, self.regions)

    @classmethod
    def from_analysis(cls, analysis: Analysis) -> "ModelCrop":
        facts = analysis.facts
        return cls(
            tuple(facts["plate_size"]), Box(*facts["crop"]), analysis.arrays, facts["on_elements"]
        )

    def crop_at(self, size: Size) -> Box:
        scale = np.divide(size, self.plate_size)
        return Box.covering(*(self.crop * np.tile(scale, 2)))

    def near(self, index: int, size: Size) -> Pixels:
        """Return a mask of the crop: 1 near the elements on the index-th frame, fading to 0."""
        x, y = self._points(size)
        near = np.zeros(size[::-1], np.float32)
        for region in self.regions.values():
            left, top, right, bottom, feather = region[index]
            if feather:
                beyond_x = np.maximum(np.maximum(left - x, x - right), 0)
                beyond_y = np.maximum(np.maximum(top - y, y - bottom), 0)
                near = np.maximum(near, _fade(1 - np.hypot(beyond_x, beyond_y) / feather))
        return near[..., None]

    def inside(self, size: Size) -> Pixels:
        """Return a mask of the crop that fades to 0 at each edge that is not the plate's edge."""
        x, y = self._points(size)
        left, top, right, bottom = self.crop
        distances = x - left, y - top, right - x, bottom - y
        edges = zip(self.crop, (0, 0, *self.plate_size), distances, strict=True)
        inside = np.ones(size[::-1], np.float32)
        for edge, plate_edge, distance in edges:
            if edge != plate_edge:
                inside *= _fade(distance / (0.03 * min(self.crop.size)))
        return inside[..., None]

    def _points(self, size: Size) -> tuple[Matrix, Matrix]:
        x, y = (
            start + (np.arange(count) + 0.5) * length / count
            for start, length, count in zip(self.crop[:2], self.crop.size, size, strict=True)
        )
        return x, y[:, None]


def choose_crop(
    source: SourceComp, keys: list[int], least_pixels: float, on_progress: OnProgress
) -> ModelCrop:
    """Choose a crop with the plate's aspect ratio, and at least `least_pixels` if possible."""
    job, footage = source.workspace.job, source.workspace.footage
    shot = job.shot
    tracks = _track_elements(shot, footage, on_progress)
    margins: dict[str, list[Matrix]] = {name: [] for name in tracks}
    wanted, on_elements = [], dict.fromkeys(tracks, float(bool(job.settings.change)))
    for frame in set(keys) & set(shot.key_frames):
        layers = footage.layers(frame)
        key, comp, paste = map(
            footage.view.encode, (source.key(layers), source.comp(layers), layers.paste())
        )
        edit = blurred(key - paste, max(footage.size) / 400)
        wanted += [box] if (box := Box.around(abs(edit).max(axis=2) > _NOTICEABLE)) else []
        patches = _local_patches(edit)
        for name, track in tracks.items():
            margins[name] += _margins(track[frame - shot.frames.first], patches)
            on_elements[name] = max(on_elements[name], _share_missed(key - comp, layers, name))
    starts = [frame - shot.frames.first for frame in keys]
    regions = {name: _swept(_regions(x, margins[name]), starts) for name, x in tracks.items()}
    for rows in regions.values():
        wanted += [
            Box.covering(*(row[:2] - row[4]), *(row[2:4] + row[4])) for row in rows if row[4]
        ]
    crop = _crop(footage.size, tracks, wanted, least_pixels)
    return ModelCrop(footage.size, crop, regions, on_elements)


def _fade(share: Matrix) -> Pixels:
    share = share.clip(0, 1)
    return (share * share * (3 - 2 * share)).astype(np.float32)


def _track_elements(shot: Shot, footage: LayerSource, on_progress: OnProgress) -> dict[str, Matrix]:
    """Return each element's box and size on each frame, with zeros where it does not show."""
    tracks = {name: np.zeros((shot.frames.count, 5)) for name in shot.element_names}
    rows = map_ahead(lambda frame: _rows(footage.layers(frame)), shot.frames.numbers, footage.size)
    for index, found in enumerate(rows):
        for name, row in found.items():
            tracks[name][index] = row
        on_progress((index + 1) / shot.frames.count)
    return tracks


def _rows(layers: Layers) -> dict[str, tuple[float, ...]]:
    rows: dict[str, tuple[float, ...]] = {}
    for name in layers.elements:
        own = layers.box(name)
        cover = layers.silhouette(name)[own.slices]
        if box := Box.around(cover > 0.01):
            rows[name] = (*box.moved(*own[:2]), math.sqrt(cover.sum()))
    return rows


def _share_missed(missed: Pixels, layers: Layers, name: str) -> float:
    """Return 1 if the source plainly lacks some of the key's change to an element."""
    solid = inside(layers.silhouette(name)) * (layers.ground()[..., 0] < 0.01) > 0
    worst = np.quantile(abs(missed[solid]).max(axis=1), 0.98) if solid.any() else 0
    return round(float(ramp(worst, _NOTICEABLE, 3 * _NOTICEABLE)), 2)


def _local_patches(edit: Pixels) -> list[Box]:
    """Return a box for each area that a key changes, ignoring any change to the whole frame."""
    local = abs(edit - np.median(edit[::4, ::4], axis=(0, 1))).max(axis=2) > _NOTICEABLE
    _, _, patches, _ = cv2.connectedComponentsWithStats(local.astype(np.uint8))
    return [
        Box(left, top, left + width, top + height)
        for left, top, width, height, _ in patches[1:].tolist()
    ]


def _margins(row: Matrix, patches: list[Box]) -> list[Matrix]:
    """List the element's margins, in its sizes, that cover nearby `patches`, or [] if unseen."""
    own, size = Box.covering(*row[:4]), row[4]
    if not size:
        return []
    outwards = np.array([-1, -1, 1, 1])
    around = Box.covering(*(own + outwards * _ATTACHED_WITHIN * size))
    reach = own
    for patch in patches:
        reach = reach.joined(patch) if patch.within(around) else reach
    return [np.subtract(reach, own) * outwards / size]


def _regions(track: Matrix, margins: list[Matrix]) -> Matrix:
    margin = _LEAST_MARGIN + (np.max(margins, axis=0) if margins else _UNKNOWN_MARGIN)
    ground, size = maximum_filter1d(track[:, 3:], _STEADY_FRAMES, axis=0).T
    boxes = np.column_stack([track[:, :3], ground]) + size[:, None] * margin * [-1, -1, 1, 1]
    return np.asarray(np.column_stack([boxes, size * _FEATHER]) * (track[:, 4:] > 0))


def _swept(regions: Matrix, keys: list[int]) -> Matrix:
    """Add to each frame's region those since a key, since an effect may stay behind and spread."""
    outwards = np.array([-1, -1, 1, 1, 1])
    own = np.where(regions[:, 4:] > 0, regions * outwards, -np.inf)
    reach, bounds = own.copy(), [-1, *keys, len(own)]
    for before, key, after in zip(bounds, keys, bounds[2:], strict=False):
        for run in (np.arange(key, after), np.arange(key, before, -1)):
            swept = np.maximum.accumulate(own[run])
            spread = np.minimum(_SPREAD * abs(run - key), _MOST_SPREAD)[:, None]
            swept[:, :4] += spread * np.maximum(swept[:, 4:], 0) / _FEATHER
            reach[run] = np.maximum(reach[run], swept)
    return np.where(reach[:, 4:] > 0, reach * outwards, 0)


def _crop(plate: Size, tracks: dict[str, Matrix], wanted: list[Box], least_pixels: float) -> Box:
    whole = Box(0, 0, *plate)
    rows = np.vstack([track[track[:, 4] > 0] for track in tracks.values()])
    if not len(rows):
        return whole
    centre = (rows[:, :2].min(axis=0) + rows[:, 2:4].max(axis=0)) / 2
    least = max(
        math.sqrt(least_pixels / math.prod(plate)), _LEAST_CONTEXT * rows[:, 4].max() / min(plate)
    )
    crop, share = whole, 1 / _CROP_STEP
    while share >= least:
        size = np.ceil(np.multiply(plate, share))
        corner = np.clip(centre - size / 2, 0, plate - size).round()
        smaller = Box.covering(*corner, *(corner + size))
        if any(box.within(smaller) != box.within(whole) for box in wanted):
            break
        crop, share = smaller, share / _CROP_STEP
    return crop
