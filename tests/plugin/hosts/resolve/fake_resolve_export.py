"""The fake Resolve's OTIO export, shaped as the real one is."""

from pathlib import Path


def exported(timeline):
    rate = float(timeline._effective()["timelineFrameRate"])
    width = int(timeline._effective()["timelineResolutionWidth"])
    tracks = [
        {
            "OTIO_SCHEMA": "Track.1",
            "kind": "Video",
            "name": track.name or f"Video {index}",
            "children": list(_children(track.items, timeline._start, rate, width)),
        }
        for index, track in enumerate(timeline._tracks, 1)
    ]
    return {"OTIO_SCHEMA": "Timeline.1", "tracks": {"OTIO_SCHEMA": "Stack.1", "children": tracks}}


def _children(items, position, rate, width):
    for item in sorted(items, key=lambda item: item._start):
        if item._start > position:
            yield {"OTIO_SCHEMA": "Gap.1", "source_range": _range(0, item._start - position, rate)}
        if item._transition:
            before, after = (_time(frames, rate) for frames in item._transition)
            yield {"OTIO_SCHEMA": "Transition.1", "in_offset": before, "out_offset": after}
        clip = _clip(item, rate, width)
        nested = {"source_range": _range(0, item._length, rate), "children": [clip]}
        yield {"OTIO_SCHEMA": "Stack.1", **nested} if item._is_compound else clip
        position = item._start + item._length


def _clip(item, rate, width):
    media, own_rate = item._media, item._media._properties["FPS"]
    # Sequences carry timecode, from which both ranges count.
    first = 90000 if media._numbers else 0
    reference = {"available_range": _range(first, len(media._files), own_rate)}
    if media._numbers:
        prefix, suffix = Path(media._pattern).name.split("%04d")
        reference |= {
            "OTIO_SCHEMA": "ImageSequenceReference.1",
            "target_url_base": str(Path(media._pattern).parent),
            "name_prefix": prefix,
            "name_suffix": suffix,
            "start_frame": media._numbers[0],
            "frame_step": 1,
            "frame_zero_padding": 4,
        }
    else:
        reference |= {"OTIO_SCHEMA": "ExternalReference.1", "target_url": media._pattern}
    return {
        "OTIO_SCHEMA": "Clip.2",
        "name": media._properties["Clip Name"],
        "source_range": _range((first + item._offset) * rate / own_rate, item._length, rate),
        "effects": _effects(item, width),
        "media_references": {"DEFAULT_MEDIA": reference},
        "active_media_reference_key": "DEFAULT_MEDIA",
    }


def _effects(item, width):
    """Values at their defaults are left out."""
    values = item._inspector
    keys = {str(frame): {"Value": pan / width} for frame, pan in item._pan_keys.items()}
    effects = [
        _effect("Transform", {"transformationPan": (values["Pan"] / width, 0)}, keys),
        _effect("Cropping", {"cropLeft": (values["CropLeft"] / width, 0)}),
        _effect("Dynamic Zoom", {"dynamicZoomScale": (0.8, 1)}, enabled=False),
        _effect(
            "Composite",
            {"opacity": (values["Opacity"], 100), "composite mode": (values["CompositeMode"], 0)},
        ),
        _effect("Retime and Scaling", {"scale": (values["Scaling"], 0)}),
        _effect("Video Faders", {"videoFaderIn": (item._fade_in, 0)}),
    ]
    warp = {"OTIO_SCHEMA": "LinearTimeWarp.1", "metadata": {}, "time_scalar": item._speed}
    return [warp] * (item._speed != 1) + effects


def _effect(name, values, keys=None, enabled=True):
    parameters = [
        {"Parameter ID": parameter, "Parameter Value": value, "Key Frames": keys or {}}
        for parameter, (value, default) in values.items()
        if value != default or keys
    ]
    own = {"Effect Name": name, "Name": "Effetto", "Enabled": enabled, "Parameters": parameters}
    return {"OTIO_SCHEMA": "Effect.1", "metadata": {"Resolve_OTIO": own}}


def _time(value, rate):
    return {"OTIO_SCHEMA": "RationalTime.1", "rate": rate, "value": float(value)}


def _range(start, duration, rate):
    return {"start_time": _time(start, rate), "duration": _time(duration, rate)}
