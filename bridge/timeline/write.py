"""Writes a shot as a timeline."""

from pathlib import Path
from typing import Any

import opentimelineio as otio

from mvoc.bridge.shot.footage import Sequence
from mvoc.bridge.shot.shot import Clip, HoldoutClip, Shot
from mvoc.bridge.timeline.document import FORMAT, to_text


def shot_as_otio(shot: Shot, folder: Path) -> str:
    """Return a shot as OTIO text, for a file that will be saved in `folder`."""
    return to_text(shot_timeline(shot, folder))


def shot_timeline(shot: Shot, folder: Path | None = None) -> Any:
    """Build a shot's timeline. Paths within `folder` are relative, so the folder can be moved."""
    rate = float(shot.rate)
    metadata = {"mvoc": {"format": FORMAT, "settings": shot.settings}}
    timeline = otio.schema.Timeline(shot.name, metadata=metadata)
    timeline.global_start_time = otio.opentime.RationalTime(shot.frames.first, rate)
    elements = {element.name: element for element in shot.elements}
    for layer in shot.layers():
        name, role, clip = layer
        item = clip_item(shot.name if role == "plate" else name, clip, rate, folder)
        stored = item.metadata["mvoc"]
        stored["reading"] = clip.read_options.model_dump(exclude_defaults=True)
        if role == "element":
            stored.update(
                elements[name].model_dump(mode="json", include={"placement", "treatment"})
            )
        if isinstance(clip, HoldoutClip) and clip.hides:
            stored["hides"] = list(clip.hides)
        if role == "plate" and shot.dialled_keys:
            dialled_keys = sorted(shot.dialled_keys.items())
            stored["dials"] = {str(frame): look for frame, look in dialled_keys}
        if role == "plate" and not isinstance(clip.footage, Sequence):
            stored["first_frame"] = shot.frames.first
        title = "plate" if role == "plate" else f"mvoc {layer.title}"
        timeline.tracks.append(track_of(title, role, {clip.frames.first - shot.frames.first: item}))
    return timeline


def track_of(name: str, role: str, clips: dict[int, Any]) -> Any:
    """Build a track. `clips` maps each start, in frames from the timeline's start, to its clip."""
    track = otio.schema.Track(name, metadata={"mvoc": {"role": role}})
    end = 0
    for position, clip in sorted(clips.items()):
        if position > end:
            gap = time_range(0, position - end, clip.duration().rate)
            track.append(otio.schema.Gap(source_range=gap))
        track.append(clip)
        end = position + round(clip.duration().value)
    return track


def clip_item(name: str, clip: Clip, rate: float, folder: Path | None = None) -> Any:
    footage, used = clip.footage, clip.source_frames
    if isinstance(footage, Sequence):
        reference = otio.schema.ImageSequenceReference(
            target_url_base=f"{_url(footage.folder, folder)}/",
            name_prefix=footage.prefix,
            name_suffix=footage.suffix,
            start_frame=used.first,
            frame_zero_padding=footage.padding,
            rate=rate,
            available_range=time_range(used.first, used.count, rate),
        )
    else:
        available = time_range(0, used.last + 1, rate)
        reference = otio.schema.ExternalReference(_url(footage.path, folder), available)
    source_range = time_range(used.first, clip.frames.count, rate)
    return otio.schema.Clip(name, reference, source_range, {"mvoc": {}})


def _url(path: Path, folder: Path | None) -> str:
    """Return a plain path, relative if it is within `folder`. Resolve cannot read file URLs."""
    if folder and path.is_relative_to(folder):
        return f"./{path.relative_to(folder).as_posix()}"
    return path.as_posix()


def time_range(start: int, count: int, rate: float) -> Any:
    time = otio.opentime.RationalTime
    return otio.opentime.TimeRange(time(start, rate), time(count, rate))
