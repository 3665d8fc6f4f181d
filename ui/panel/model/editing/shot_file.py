"""The shot on disk, and the copy of unsaved work that outlasts a crash."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import opentimelineio as otio
from filelock import FileLock, Timeout
from pydantic import ValidationError

from mvoc.bridge.base import atomic
from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.paths import absolute, config_folder
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline.document import home_folder, our_metadata
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.bridge.timeline.read import Timeline, parse_timeline, read_timeline
from mvoc.bridge.timeline.write import shot_as_otio, shot_timeline
from mvoc.ui.host.tickets import link_file


class ShotFile(NamedTuple):
    path: Path
    # When it was last read or written. None if it is yet to be made.
    modified_ns: int | None

    @property
    def work_folder(self) -> Path:
        """For versions, keys and mattes. A host's shot is in one already."""
        is_a_hosts = link_file(self.path).exists()
        return self.path.parent if is_a_hosts else self.path.parent / "mvoc" / self.path.stem


class Opened(NamedTuple):
    shot: Shot | None
    # None if it holds more than a shot, and so must not be written over.
    file: ShotFile | None
    unsaved: Shot | None
    # What its unsaved work is kept under.
    source: Path | None


def open_shot(path: Path | None, name: str | None = None) -> Opened:
    if path is None:
        return Opened(None, None, _take_untitled(), None)
    path = absolute(path)
    if not path.exists() and path.suffix.lower() == ".otio":
        return Opened(None, ShotFile(path, None), _recovered(_recovery(path)), path)
    modified_ns, parsed = path.exists() and path.stat().st_mtime_ns, read_timeline(path)
    cut = parsed.cut(name)
    if cut.faults or not survives_saving(cut.shot):
        raise InputError(
            f"{path}: {cut.shot.name} has an editor's retimes, transforms or effects, which the "
            "panel does not keep. Open the panel from your host, which bakes them."
        )
    if path.suffix.lower() == ".otio" and _is_only_a_shot(parsed):
        return Opened(cut.shot, ShotFile(path, modified_ns), _recovered(_recovery(path)), path)
    source = path / cut.shot.name
    return Opened(cut.shot, None, _recovered(_recovery(source)), source)


def save_shot(shot: Shot, file: ShotFile, replace: bool = False) -> ShotFile:
    path = file.path
    if path.suffix.lower() != ".otio":
        raise InputError(f"{path}: a shot's name ends in .otio.")
    if not replace and path.exists() and path.stat().st_mtime_ns != file.modified_ns:
        raise InputError(
            f"{path}: is there already, or another program has changed it. Use Save As."
        )
    atomic.write_text(path.resolve(), shot_as_otio(shot, absolute(home_folder(path))))
    return ShotFile(path, path.stat().st_mtime_ns)


def survives_saving(shot: Shot) -> bool:
    """Return whether a shot file can hold all of this shot. It holds no retime or transform."""
    return parse_timeline(shot_timeline(shot), Path(), TimelineOptions()).cut().shot == shot


def keep_unsaved(source: Path | None, shot: Shot | None) -> None:
    """With no shot, there is nothing more to keep."""
    if shot is None:
        _recovery(source).unlink(missing_ok=True)
    else:
        config_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        if source is None:
            _lock(_recovery(None)).acquire()
        atomic.write_text(_recovery(source), shot.model_dump_json())


def _is_only_a_shot(parsed: Timeline) -> bool:
    """Whether writing it again would lose nothing."""
    timeline = parsed.otio
    items: list[Any] = [timeline.tracks, *timeline.find_children()]
    layers = sum(1 for cut in parsed.cuts for _ in cut.shot.layers())
    return (
        "format" in our_metadata(timeline)
        and len(timeline.tracks) == len(timeline.find_clips()) == layers
        and all(set(each.metadata) <= {"mvoc"} for each in (timeline, *items))
        and not any(each.markers for each in items if isinstance(each, otio.core.Item))
    )


def _recovery(source: Path | None) -> Path:
    name = checksum(bytes(source))[:24] if source else f"untitled-{os.getpid()}"
    return config_folder() / "unsaved" / f"{name}.json"


def _recovered(path: Path) -> Shot | None:
    with suppress(OSError, ValidationError):
        return Shot.model_validate_json(path.read_bytes())
    return None


@cache
def _lock(recovery: Path) -> FileLock:
    """A panel holds its own for as long as it runs."""
    return FileLock(recovery.with_suffix(".lock"), timeout=0, thread_local=False)


def _take_untitled() -> Shot | None:
    """The latest of a panel that is gone, which is then ours to keep or to forget."""
    left = config_folder().glob("unsaved/untitled-*.json")
    for path in sorted(left, key=lambda each: -each.stat().st_mtime):
        with suppress(Timeout), _lock(path):
            _lock(_recovery(None)).acquire()
            return _recovered(path.replace(_recovery(None)))
    return None
