"""Describes a finished render to the plugin's code, and spells its node tree for Nuke or Fusion."""

from pathlib import Path
from typing import Any, NamedTuple

from mvoc.bridge.api.result import RenderResult
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import PathMap
from mvoc.bridge.colour.host_names import host_names
from mvoc.bridge.job.job import Job
from mvoc.bridge.shot.footage import Sequence, Still
from mvoc.bridge.work.export import plate_job
from mvoc.plugin.host import FileSequence, Result
from mvoc.plugin.hosts.fusion.setting import fusion_setting
from mvoc.plugin.hosts.nuke.snippet import nuke_snippet
from mvoc.plugin.tree import TreeClip, TreePlate

TREE_FORMATS = {".nk": "nuke", ".setting": "fusion"}


class TreeFile(NamedTuple):
    path: Path


def tree_text(
    render: RenderResult, host: str, frames: FrameRange | None = None, path_map: PathMap = ()
) -> str:
    """Return the text of the nodes that rebuild a render's comp in `host`, from the plate."""
    job = plate_job(render.folder, render.report, render.passes, None, frames, path_map)
    fields = result_fields(render, job.plate_header.space) | {"first_number": job.frames.first}
    result, plate = Result.of(fields, job.frames.numbers), _plate(job)
    spaces, converts = result.spaces, job.plate_header.space != job.working_space
    if converts and not (spaces.plate and spaces.working):
        raise InputError(
            f"{spaces.config}: has no colour space for the plate's {job.plate_header.space}.",
            "Render with --colour-space plate=NAME, using a name from your host's config.",
        )
    if host == "fusion":
        return fusion_setting(result, "mvoc", plate)
    is_managed = converts or bool(job.settings.ocio and spaces.plate and spaces.scene_linear)
    return nuke_snippet(result, plate, is_managed)


def result_fields(render: RenderResult, plate_space: str) -> dict[str, Any]:
    """Return the JSON from which the plugin makes its `Result`, with no messages."""
    report = render.report
    return {
        "version": render.folder.name,
        "folder": render.folder.as_posix(),
        "first_number": render.frames.first,
        "passes": {name: files_fields(files) for name, files in render.passes.items()},
        "working_space": report.colour.working,
        "spaces": host_names(report.settings.get("ocio"), plate_space, report.colour.working),
        "elements": report.elements,
        "notices": [],
        "kept": [],
    }


def files_fields(files: Sequence) -> dict[str, Any]:
    """Describe a sequence as JSON, with the forward slashes that hosts want on every system."""
    return files.model_dump(mode="json", exclude={"kind"})


def _plate(job: Job) -> TreePlate:
    clip, header, frames = job.shot.plate, job.plate_header, job.frames.numbers
    footage, start = clip.footage, clip.source_frame(frames[0])
    if clip.retime or clip.read_options.channel:
        cause = f"{footage.path}: is retimed, or is read from a chosen --channel."
        raise InputError(cause, "Export the frames with --format exr, or use the host's plugin.")
    files: FileSequence | str = footage.path.as_posix()
    if isinstance(footage, Sequence):
        files = FileSequence(**files_fields(footage))
    numbers = None if isinstance(footage, Still) else range(start, start + len(frames))
    return TreePlate(TreeClip(files, numbers, frames), header.size, header.pixel_aspect)
