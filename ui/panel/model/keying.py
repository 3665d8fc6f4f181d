"""Writes images to use as painted keys, and detects when a paint program saves over them."""

from collections.abc import Callable, Iterable
from pathlib import Path

from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.job.job import Job
from mvoc.bridge.shot.footage import Still
from mvoc.bridge.shot.notes import plain_values
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.shot.shot import Clip, Shot
from mvoc.bridge.work.inpaint import (
    Inpaint,
    Inpainter,
    InpaintRequest,
    KeyCheck,
    located,
    prepare_key_check,
)
from mvoc.ui.host.versions import unused_path
from mvoc.ui.panel.model.runner import BackgroundTask

# A file's state is its size and modification time, or None if the file is missing.
FileStates = dict[Path, tuple[int, int] | None]


def make_key(
    task: BackgroundTask, job: Job, frame: int, folder: Path, propose: bool | Inpainter
) -> Clip:
    """Write a key image of the current look. With `propose`, a guess or a model makes it."""
    if not job.shot.elements:
        raise InputError("there is no element to make a key for. Drop one in first.")
    shot = job.shot.keyless if propose else job.shot
    general = job.settings.model_dump(include={"ocio", "view"})
    # Notes apply on top of every key, so a key that showed them would get them twice.
    current = job.settings.replace(adjust=plain_values(job.settings.adjust))
    settings = Settings(**general, method="fit", auto_key=True) if propose else current
    frames, look = FrameRange.starting(frame, 1), None if propose else job.look
    # Use EXR for a floating-point plate, since PNG would clip its highlights.
    suffix = ".png" if job.plate_header.code_value else ".exr"
    # Never overwrite an earlier key, since undo may bring it back.
    path = unused_path(folder / "keys", f"key_v{{}}.{frame:04d}{suffix}")
    job = job.replace(shot=shot, settings=settings, look=look, frames=frames)
    request = InpaintRequest(
        job=job,
        path=path,
        inpainter=located(propose),
        export_id=None if propose else _export_id(path),
    )
    task.engine().run(Inpaint(request=request), task.on_progress)
    return Clip(footage=Still(path=path), frames=frames)


def is_painted(task: BackgroundTask, shot: Shot, key: Clip) -> bool:
    """Return whether a picture from `make_key` now differs from what was written."""
    check = prepare_key_check(shot, key, _export_id(key.footage.path))
    return task.engine().run(check).answer_as(KeyCheck).is_painted


def _export_id(path: Path) -> str:
    return f"export_{checksum(bytes(path))}"


class KeyWatch:
    """Calls `on_saved` with the key files that have changed and then stayed so for two polls."""

    def __init__(self, on_saved: Callable[[list[Path]], None]) -> None:
        self._on_saved = on_saved
        self._last: FileStates = {}
        self._settled: FileStates = {}

    def add(self, path: Path) -> None:
        """Note a new file's state at once, as it may be saved over before the next poll."""
        self._settled[path] = self._last[path] = _file_state(path)

    def update(self, now: FileStates) -> None:
        stable = {path: each for path, each in now.items() if self._last.get(path, each) == each}
        saved = [path for path, each in stable.items() if self._settled.get(path, each) != each]
        self._last, self._settled = now, self._settled | stable
        if saved:
            self._on_saved(saved)


def key_file_states(keys: Iterable[Clip]) -> FileStates:
    return {path: _file_state(path) for key in keys for path in key.files()}


def _file_state(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
