"""Describes a shot as text or JSON, for `mvoc inspect` and `mvoc new`."""

from collections.abc import Iterator
from typing import Any

from mvoc.bridge.base.frames import FrameRange, describe_frames
from mvoc.bridge.media.header import Header
from mvoc.bridge.shot.footage import Offline, Sequence, Still
from mvoc.bridge.shot.placement import Placement, Pose
from mvoc.bridge.shot.settings import resolve
from mvoc.bridge.shot.shot import HoldoutClip, Layer, Shot
from mvoc.bridge.shot.transform import ClipTransform
from mvoc.bridge.shot.treatment import Treatment
from mvoc.bridge.timeline.cut import Cut


def cut_json(cut: Cut) -> dict[str, Any]:
    """Describe a timeline's shot as JSON. The frame ranges exclude the extra --handles frames."""
    whole, shown = cut.shot.frames, cut.position.cut
    return {
        "name": cut.shot.name,
        "frames": [shown.first, shown.last],
        "handles": [shown.first - whole.first, whole.last - shown.last],
        "layers": [_layer_json(layer, shown) for layer in cut.shot.layers()],
        "refused": cut.faults,
    }


def _layer_json(layer: Layer, shown: FrameRange) -> dict[str, Any]:
    footage, used = layer.clip.footage, (layer.clip.trimmed(shown) or layer.clip).source_frames
    return {
        "name": layer.name,
        "role": layer.role,
        "path": None if isinstance(footage, Offline) else str(footage.path),
        "source_frames": [used.first, used.last],
    }


def shot_text(shot: Shot, headers: dict[str, Header]) -> str:
    timing = f"{describe_frames(shot.frames.numbers)} at {float(shot.rate):.5g} fps"
    lines = [f"{shot.name}: {timing}, method {resolve(shot.settings).method}"]
    elements = {element.name: element for element in shot.elements}
    for layer in shot.layers():
        details = [_describe_timing(layer)]
        if header := headers.get(layer.clip.source):
            details += _describe_format(layer, header)
        if layer.role == "element":
            details += _describe_placement(elements[layer.name].placement)
            details += _describe_treatment(elements[layer.name].treatment)
            details += _describe_transforms(elements[layer.name].transforms)
        elif isinstance(layer.clip, HoldoutClip) and layer.clip.hides:
            details.append(f"hides only {', '.join(layer.clip.hides)}")
        elif layer.role == "plate":
            details += _describe_transforms(shot.transforms)
        lines += [f"  {layer.title}: {layer.clip.footage.path}", f"      {'; '.join(details)}"]
    lines += [f"  setting {name}: {value}" for name, value in shot.settings.items()]
    return "\n".join(lines)


def _describe_timing(layer: Layer) -> str:
    clip = layer.clip
    if isinstance(clip.footage, Still):
        return f"one still on {clip.frames}"
    source = "files" if isinstance(clip.footage, Sequence) else "movie frames"
    return f"{source} {clip.source_frames} {'retimed onto' if clip.retime else 'on'} {clip.frames}"


def _describe_format(layer: Layer, header: Header) -> Iterator[str]:
    yield f"{header.width}x{header.height} {header.depth}"
    if header.movie_frames and header.rate:
        yield f"{float(header.rate):.5g} fps"
    if header.pixel_aspect != 1:
        yield f"pixel aspect {header.pixel_aspect:g}"
    if header.timecode and layer.role == "plate":
        yield f"timecode {header.timecode}"
    read_options = layer.clip.read_options
    if read_options.channel:
        yield f"channel {read_options.channel}"
    if layer.is_picture:
        space = read_options.colour_space if read_options.view else header.colour_space
        yield f"{space} ({header.colour_from})"
    yield from (f"{guess} (assumed)" for guess in header.assumed)
    if layer.role == "element" and header.alpha != "none":
        yield f"{header.alpha} alpha ({'declared' if read_options.alpha else 'from the file'})"


def _describe_placement(placement: Placement) -> Iterator[str]:
    if placement.shutter:
        yield f"shutter {placement.shutter:g}"
    if placement.unpinned:
        yield "pinned to the plate"
    for name, curve in placement.model_dump(include=set(Pose._fields)).items():
        if len(curve) == 1:
            yield f"{name} {next(iter(curve.values())):g}"
        elif curve:
            yield f"{name} animated on {describe_frames(curve)}"


def _describe_treatment(treatment: Treatment) -> Iterator[str]:
    for name, value in treatment.model_dump(exclude_defaults=True).items():
        yield "flopped" if name == "flop" else f"{name} {value:g}"


def _describe_transforms(transforms: tuple[ClipTransform, ...]) -> Iterator[str]:
    for name, curve in (pair for transform in transforms for pair in transform.curves.items()):
        value = "animated" if len(curve) > 1 else f"{next(iter(curve.values())):g}"
        yield f"{name.replace('_', ' ')} {value}"
