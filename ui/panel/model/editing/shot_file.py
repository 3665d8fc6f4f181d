"""Reads and writes the shot's file, and the backup from which unsaved work is recovered."""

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
from mvoc.bridge.timeline.document import home_folder, mvoc_metadata
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.bridge.timeline.read import Timeline, parse_timeline, read_timeline
from mvoc.bridge.timeline.write import shot_as_otio, shot_timeline
from mvoc.ui.host.tickets import link_file


class ShotFile(NamedTuple):
    path: Path
    # This was the file's modification time at the last read or write. It is None for a new file.
    modified_ns: int | None = None
    # The work folder holds the shot's versions (numbered renders), keys and mattes.
    work_folder: Path | None = None


class OpenedShot(NamedTuple):
    shot: Shot | None = None
    # `file` is None if the timeline holds more than this shot, and so must not be overwritten.
    file: ShotFile | None = None
    # `unsaved` is the edited shot that was recovered from a backup, if there was one.
    unsaved: Shot | None = None
    # `source` determines the backup's file name. It is None for an untitled shot.
    source: Path | None = None


def open_shot(path: Path | None, name: str | None = None) -> OpenedShot:
    if path is None:
        return OpenedShot(unsaved=_recover_untitled())
    path = absolute(path)
    if not path.exists() and path.suffix.lower() == ".otio":
        return OpenedShot(None, _shot_file(path, None), _read_backup(_backup_path(path)), path)
    modified_ns, parsed = path.exists() and path.stat().st_mtime_ns, read_timeline(path)
    cut = parsed.cut(name)
    if cut.faults or not survives_saving(cut.shot):
        raise InputError(
            f"{path}: {cut.shot.name} has an editor's retimes, transforms or effects, which the "
            "panel does not keep. Open the panel from your host, which bakes them."
        )
    is_writable = path.suffix.lower() == ".otio" and _is_only_a_shot(parsed)
    file = _shot_file(path, modified_ns) if is_writable else None
    source = path if is_writable else path / cut.shot.name
    return OpenedShot(cut.shot, file, _read_backup(_backup_path(source)), source)


def save_shot(shot: Shot, file: ShotFile, replace: bool = False) -> ShotFile:
    path = file.path
    if path.suffix.lower() != ".otio":
        raise InputError(f"{path}: a shot's name ends in .otio.")
    if not replace and path.exists() and path.stat().st_mtime_ns != file.modified_ns:
        problem = "is there already, or another program has changed it"
        raise InputError(f"{path}: {problem}. Use Save As.")
    atomic.write_text(path.resolve(), shot_as_otio(shot, absolute(home_folder(path))))
    return _shot_file(path, path.stat().st_mtime_ns)


def survives_saving(shot: Shot) -> bool:
    """Return whether the shot reads back unchanged. An editor's retime or transform would not."""
    return parse_timeline(shot_timeline(shot), Path(), TimelineOptions()).cut().shot == shot


def back_up(source: Path | None, shot: Shot | None) -> None:
    """Back up `shot`, which was opened from `source`. If `shot` is None, delete the backup."""
    if shot is None:
        _backup_path(source).unlink(missing_ok=True)
    else:
        config_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        if source is None:
            _lock(_backup_path(None)).acquire()
        atomic.write_text(_backup_path(source), shot.model_dump_json())


def _shot_file(path: Path, modified_ns: int | None) -> ShotFile:
    # A link file marks a shot that a host exported. Such a shot is already in its work folder.
    folder = path.parent if link_file(path).exists() else path.parent / "mvoc" / path.stem
    return ShotFile(path, modified_ns, folder)


def _is_only_a_shot(parsed: Timeline) -> bool:
    """Return whether overwriting this timeline with its shot would lose nothing."""
    timeline = parsed.otio
    items: list[Any] = [timeline.tracks, *timeline.find_children()]
    layers = sum(1 for cut in parsed.cuts for _ in cut.shot.layers())
    return (
        "format" in mvoc_metadata(timeline)
        and len(timeline.tracks) == len(timeline.find_clips()) == layers
        and all(set(each.metadata) <= {"mvoc"} for each in (timeline, *items))
        and not any(each.markers for each in items if isinstance(each, otio.core.Item))
    )


def _backup_path(source: Path | None) -> Path:
    name = checksum(bytes(source))[:24] if source else f"untitled-{os.getpid()}"
    return config_folder() / "unsaved" / f"{name}.json"


def _read_backup(path: Path) -> Shot | None:
    with suppress(OSError, ValidationError):
        return Shot.model_validate_json(path.read_bytes())
    return None


@cache
def _lock(backup: Path) -> FileLock:
    """Return the lock that a running panel holds on the backup of its untitled shot."""
    return FileLock(backup.with_suffix(".lock"), timeout=0, thread_local=False)


def _recover_untitled() -> Shot | None:
    """Read the newest untitled backup that no panel has locked, and make it this panel's backup."""
    backups = config_folder().glob("unsaved/untitled-*.json")
    for path in sorted(backups, key=lambda each: -each.stat().st_mtime):
        with suppress(Timeout), _lock(path):
            _lock(_backup_path(None)).acquire()
            return _read_backup(path.replace(_backup_path(None)))
    return None
