"""Builds timelines as editors write them."""

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

TIMECODE = 86400


def span(start, count, rate=24):
    return TimeRange(RationalTime(start, rate), RationalTime(count, rate))


def gap(count):
    return otio.schema.Gap(source_range=span(0, count))


def clip(stage, name, skip, count, *effects, rate=24, title=None):
    """Return a clip of a `Stage` sequence, whose first file has the timecode 01:00:00:00."""
    reference = otio.schema.ImageSequenceReference(
        (stage.folder / name).as_uri(), f"{name}.", ".exr", 1001, 1, rate, 4
    )
    reference.available_range = span(3600 * rate, len(stage.frames), rate)
    return otio.schema.Clip(
        title or name, reference, span(TIMECODE + skip, count), effects=list(effects)
    )


def still(path, count, *effects):
    reference = otio.schema.ExternalReference(str(path), span(0, 1))
    return otio.schema.Clip(path.stem, reference, span(0, count), effects=list(effects))


def speed(factor):
    return otio.schema.LinearTimeWarp(time_scalar=factor)


def transition(before, after, kind="SMPTE_Dissolve"):
    return otio.schema.Transition(kind, kind, RationalTime(before, 24), RationalTime(after, 24))


def inspector(name, **values):
    """Return a Resolve effect. A value that is a dict by frame becomes keyframes."""
    parameters = [
        {"Parameter ID": key.replace("_", " "), "Default Parameter Value": -9.0}
        | (
            {"Parameter Value": 7.0, "Key Frames": {str(f): {"Value": v} for f, v in value.items()}}
            if isinstance(value, dict)
            else {"Parameter Value": value}
        )
        for key, value in values.items()
    ]
    stored = {"Effect Name": name, "Enabled": True, "Parameters": parameters}
    return otio.schema.Effect("", "Resolve Effect", {"Resolve_OTIO": stored})


def tracks(*named):
    """Build tracks, lowest first, from tuples of a track's name and its items."""
    return [otio.schema.Track(name, list(items)) for name, *items in named]


def save(path, *named):
    timeline = otio.schema.Timeline("reel", tracks(*named), RationalTime(TIMECODE, 24))
    otio.adapters.write_to_file(timeline, str(path))
    return path


def comp_track(path):
    timeline = otio.adapters.read_from_file(str(path))
    (track,) = (each for each in timeline.tracks if each.name == "mvoc result comp")
    return track


def files_shown(track):
    """Return the file number that an editor shows on each timeline frame of the track."""
    shown = {}
    for item in track.find_clips():
        reference, start = item.media_reference, round(item.range_in_parent().start_time.value)
        first = reference.frame_for_time(item.source_range.start_time)
        shown |= {start + n: first + n for n in range(round(item.duration().value))}
    return shown
