"""Renders the current timeline through Resolve's render queue, and restores the Deliver page."""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...host import BakeSteps, ComposeError, Size
from .edit import require

_START_TIMEOUT_S = 3
_STOP_TIMEOUT_S = 30
_SINGLE_CLIP, _PREMULTIPLIED = 1, 0


@contextmanager
def restoring_settings(project: Any) -> Iterator[None]:
    """Restore the render settings on exit, from a preset, as a script can read only a few."""
    preset = f"mvoc {uuid.uuid4().hex[:8]}"
    chosen, mode = project.GetCurrentRenderFormatAndCodec() or {}, project.GetCurrentRenderMode()
    require(project.SaveAsNewRenderPreset(preset), "save the render settings")
    try:
        yield
    finally:
        # If the preset cannot be loaded, leave it in the list for the artist to load.
        if project.LoadRenderPreset(preset):
            project.DeleteRenderPreset(preset)
        if project.GetCurrentRenderMode() != mode:
            project.SetCurrentRenderMode(mode)
        # Set the codec only if it changed, since setting a codec resets its options.
        if chosen.get("codec") and project.GetCurrentRenderFormatAndCodec() != chosen:
            project.SetCurrentRenderFormatAndCodec(chosen["format"], chosen["codec"])


def render(project: Any, name: str, frames: range, folder: Path, size: Size) -> BakeSteps:
    _set_output(project, frames, folder, size)
    job = project.AddRenderJob()
    if not job:
        raise ComposeError(
            f"Resolve would not queue the bake of {name}. "
            f"Check that {folder.parent} is within its Media Storage."
        )
    try:
        require(project.StartRendering([job], False), f"start baking {name}")
        try:
            yield from _progress(project, job, name)
        finally:
            _stop(project)
    finally:
        project.DeleteRenderJob(job)


def _set_output(project: Any, frames: range, folder: Path, size: Size) -> None:
    # Start from a video preset, since a preset such as Audio Only overrides the settings below.
    project.LoadRenderPreset("H.264 Master")
    require(project.SetCurrentRenderMode(_SINGLE_CLIP), "render a single clip")
    require(project.SetCurrentRenderFormatAndCodec("exr", "RGBHalfZIP"), "render EXR")
    groups = {
        "frames": {"SelectAllFrames": False, "MarkIn": frames[0], "MarkOut": frames[-1]},
        "folder": {"TargetDir": str(folder), "CustomName": "bake."},
        "size": {"ExportVideo": True, "FormatWidth": size[0], "FormatHeight": size[1]},
        "alpha": {"ExportAlpha": True, "AlphaMode": _PREMULTIPLIED},
    }
    for what, settings in groups.items():
        require(project.SetRenderSettings(settings), f"set the bake's {what}")
    # Set these separately, since one unsupported setting makes Resolve reject the whole call.
    project.SetRenderSettings({"ExportAudio": False})
    project.SetRenderSettings({"DataBurnIn": "None"})


def _progress(project: Any, job: str, name: str) -> BakeSteps:
    """Yield the job's progress until it ends. `JobStatus` is localised, so it is not used."""
    starting_until = time.monotonic() + _START_TIMEOUT_S
    while True:
        busy, status = project.IsRenderingInProgress(), project.GetRenderJobStatus(job) or {}
        percent, error = status.get("CompletionPercentage", 0), status.get("Error")
        starting = not (percent or error) and time.monotonic() < starting_until
        if not (busy or starting):
            break
        yield percent / 100
    if error or percent < 100:
        raise ComposeError(f"baking {name} failed: {error or 'it was stopped in the queue.'}")


def _stop(project: Any) -> None:
    """Stop rendering and wait, as deleting a job or a timeline mid-render can hang Resolve."""
    if project.IsRenderingInProgress():
        project.StopRendering()
    deadline = time.monotonic() + _STOP_TIMEOUT_S
    while project.IsRenderingInProgress() and time.monotonic() < deadline:
        time.sleep(0.05)
