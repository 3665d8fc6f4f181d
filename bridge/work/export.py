"""A request to the engine to write a finished render's comp again, from its passes."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from mvoc.bridge.base.errors import InputError, Problems
from mvoc.bridge.base.frames import FrameRange, describe_frames
from mvoc.bridge.base.paths import PathMap, absolute, relink
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.outputs import next_version, user_entries
from mvoc.bridge.job.passes import output_sequence
from mvoc.bridge.job.patch import PLATE_RECORD, PlateRecord
from mvoc.bridge.job.prepare import resolve_shot
from mvoc.bridge.job.report import RenderReport
from mvoc.bridge.shot.footage import Movie, Sequence
from mvoc.bridge.shot.settings import resolve
from mvoc.bridge.shot.shot import Shot
from mvoc.bridge.timeline.options import TimelineOptions
from mvoc.bridge.timeline.read import read_timeline
from mvoc.bridge.work.base import BaseWork


class ExportComp(BaseWork):
    type: Literal["export"] = "export"
    # The job has only the plate, the frames and the new format. Its `out` is the render's folder.
    job: Job
    # These are the render's passes by name, with the elements back to front, and its comp.
    passes: dict[str, Sequence]
    comp_space: str
    # These are the digests of the plate that the frames were made on, where they are known.
    plate_digests: dict[int, str]
    target: Sequence | Movie


def prepare_export(
    folder: Path,
    report: RenderReport,
    passes: dict[str, Sequence],
    to: Path,
    asked: str | None,
    frames: FrameRange | None,
    path_map: PathMap,
) -> ExportComp:
    asked = asked or ("prores" if to.suffix.lower() == ".mov" else report.settings.get("format"))
    job = plate_job(folder, report, passes, asked, frames, path_map)
    return ExportComp(
        job=job,
        passes=passes,
        comp_space=report.colour.comp,
        plate_digests=_plate_record(folder).frames,
        target=_target(job, absolute(to)),
    )


def plate_job(
    folder: Path,
    report: RenderReport,
    passes: dict[str, Sequence],
    asked: str | None,
    frames: FrameRange | None,
    path_map: PathMap,
) -> Job:
    """Make a job of a render's plate alone, in the format `asked`. Refuse missing passes."""
    chosen = {name: report.settings.get(name) for name in ("ocio", "view")} | {"format": asked}
    shot = _relinked(_plate_record(folder).shot or _stored_shot(folder, report), path_map)
    job = resolve_shot(shot, resolve(chosen), folder, Problems())
    job = job.replace(frames=_finished(report, frames, folder))
    for files in (files for name, files in passes.items() if name != "comp"):
        if missing := [x for x in job.frames.numbers if not files.file(x).is_file()]:
            raise InputError(f"{files.path}: {describe_frames(missing)} missing. Render it again.")
    return job


def _plate_record(folder: Path) -> PlateRecord:
    with suppress(OSError, ValidationError):
        return PlateRecord.model_validate_json((folder / PLATE_RECORD).read_bytes())
    return PlateRecord()


def _stored_shot(folder: Path, report: RenderReport) -> Shot:
    """Find the plate in the render's timeline, for a folder that has no record of it."""
    timeline = read_timeline(folder / "shot.otio")
    handles = max(timeline.cut(report.shot).shot.frames.first - report.frames[0][0], 0)
    if handles:
        timeline = read_timeline(folder / "shot.otio", TimelineOptions(handles=handles))
    return timeline.cut(report.shot).shot.plate_only


def _relinked(shot: Shot, path_map: PathMap) -> Shot:
    footage = shot.plate.footage
    place = "folder" if isinstance(footage, Sequence) else "path"
    moved = relink(getattr(footage, place), path_map) or getattr(footage, place)
    return shot.replace(plate=shot.plate.replace(footage=footage.replace(**{place: moved})))


def _finished(report: RenderReport, asked: FrameRange | None, folder: Path) -> FrameRange:
    runs = [FrameRange(first=first, last=last) for first, last in report.frames]
    frames = asked or FrameRange(first=runs[0].first, last=runs[-1].last)
    if not any(run.covers(frames) for run in runs):
        has = describe_frames(frame for run in runs for frame in run.numbers)
        raise InputError(f"{folder}: has only {has}. Give --frames within them, or render more.")
    return frames


def _target(job: Job, to: Path) -> Sequence | Movie:
    """Name the files to write. Refuse to replace any, or to add to the render's own folders."""
    is_file = to.suffix.lower() == ".mov"
    if is_file and not job.output_format.movie:
        raise InputError(f"{to}: names a movie. Give a folder, or --format prores.")
    if to.exists() if is_file else user_entries(to):
        free = f"another name than {to.name}" if is_file else next_version(to)
        raise InputError(f"{to}: is in use. Nothing was changed; give -o {free}")
    if job.output_format.movie:
        return Movie(path=to if is_file else to / f"{to.name}.mov")
    return output_sequence(to, job.output_format.suffix, job.shot.frames.first >= 0)
