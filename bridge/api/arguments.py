"""Turns the API's loosely typed arguments into the values that the rest of mvoc takes."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import StrPath
from mvoc.bridge.client.client import Client, private_engine
from mvoc.bridge.client.remote import RemoteClient
from mvoc.bridge.models.locate import with_absolute_paths
from mvoc.bridge.shot.settings import SettingOverrides, Settings
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.bridge.timeline.read import Timeline, read_timeline

# One frame, the first and last frame, a Python range, or text such as "1001-1010".
Frames = FrameRange | int | tuple[int, int] | range | str
TimelineLike = StrPath | Timeline | Shot


def as_frames(frames: Frames | None) -> FrameRange | None:
    match frames:
        case None | FrameRange():
            return frames
        case range(step=1):
            return FrameRange.parse(f"{frames.start}-{frames.stop - 1}")
        case tuple() | list():
            return FrameRange.parse("-".join(map(str, frames)))
    return FrameRange.parse(str(frames))


def as_overrides(settings: dict[str, Any]) -> SettingOverrides:
    """Check the names of keyword settings, omit any that are None, and make paths absolute."""
    if unknown := settings.keys() - Settings.model_fields.keys():
        known = ", ".join(Settings.model_fields)
        raise InputError(f"there is no setting '{min(unknown)}'.", f"Choose one of {known}.")
    given = {name: value for name, value in settings.items() if value is not None}
    paths = {name: os.fspath(x) for name, x in given.items() if isinstance(x, os.PathLike)}
    return with_absolute_paths(given | paths, Path())


def as_timeline(timeline: TimelineLike, options: TimelineOptions | None) -> Timeline:
    if not isinstance(timeline, Timeline | Shot):
        return read_timeline(timeline, options)
    if options:
        raise InputError("`options` apply only to a timeline's file. Give them to read_timeline.")
    return Timeline.of(timeline) if isinstance(timeline, Shot) else timeline


def local_engine(engine: Client | None) -> AbstractContextManager[Client]:
    """Use `engine` if it is a private engine. If it is shared or None, start a private one."""
    if isinstance(engine, Client) and not isinstance(engine, RemoteClient):
        return nullcontext(engine)
    return private_engine()
