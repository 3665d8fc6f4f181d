"""Renders the shown timeline through the render queue, and leaves the Deliver page as it was."""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...host import ComposeError, Shares, Size
from .edit import must

_START_TIMEOUT_S = 3
_STOP_TIMEOUT_S = 30
_SINGLE_CLIP, _PREMULTIPLIED = 1, 0


@contextmanager
def settings_kept(project: Any) -> Iterator[None]:
    """Render settings cannot be read, but they can be put by as a preset."""
    preset = f"mvoc {uuid.uuid4().hex[:8]}"
    chosen, mode = project.GetCurrentRenderFormatAndCodec() or {}, project.GetCurrentRenderMode()
    must(project.SaveAsNewRenderPreset(preset), "put the render settings by")
    try:
        yield
    finally:
        # If it cannot be loaded, it stays in the list for the artist.
        if project.LoadRenderPreset(preset):
            project.DeleteRenderPreset(preset)
        if project.GetCurrentRenderMode() != mode:
            project.SetCurrentRenderMode(mode)
        # Not without need, as choosing a codec resets its options.
        if chosen.get("codec") and project.GetCurrentRenderFormatAndCodec() != chosen:
            project.SetCurrentRenderFormatAndCodec(chosen["format"], chosen["codec"])


def render(project: Any, name: str, frames: range, folder: Path, size: Size) -> Shares:
    _set_output(project, frames, folder, size)
    job = project.AddRenderJob()
    if not job:
        raise ComposeError(
            f"Resolve would not queue the bake of {name}. "
            f"Check that {folder.parent} is within its Media Storage."
        )
    try:
        must(project.StartRendering([job], False), f"start baking {name}")
        try:
            yield from _follow(project, job, name)
        finally:
            _stop(project)
    finally:
        project.DeleteRenderJob(job)


def _set_output(project: Any, frames: range, folder: Path, size: Size) -> None:
    # Settings go on top of the loaded preset, and one such as Audio Only overrules them.
    project.LoadRenderPreset("H.264 Master")
    must(project.SetCurrentRenderMode(_SINGLE_CLIP), "render a single clip")
    must(project.SetCurrentRenderFormatAndCodec("exr", "RGBHalfZIP"), "render EXR")
    groups = {
        "frames": {"SelectAllFrames": False, "MarkIn": frames[0], "MarkOut": frames[-1]},
        "folder": {"TargetDir": str(folder), "CustomName": "bake."},
        "size": {"ExportVideo": True, "FormatWidth": size[0], "FormatHeight": size[1]},
        "alpha": {"ExportAlpha": True, "AlphaMode": _PREMULTIPLIED},
    }
    for what, settings in groups.items():
        must(project.SetRenderSettings(settings), f"set the bake's {what}")
    # Each apart, since one that this version or format lacks would void the others.
    project.SetRenderSettings({"ExportAudio": False})
    project.SetRenderSettings({"DataBurnIn": "None"})


def _follow(project: Any, job: str, name: str) -> Shares:
    """`JobStatus` is in the artist's language, so only the percentage and the error count."""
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
    """Deleting a job or a timeline that is still being rendered can hang Resolve."""
    if project.IsRenderingInProgress():
        project.StopRendering()
    deadline = time.monotonic() + _STOP_TIMEOUT_S
    while project.IsRenderingInProgress() and time.monotonic() < deadline:
        time.sleep(0.05)
