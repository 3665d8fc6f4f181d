"""Keys that are pictures: proposed, or painted in another program and read again on each save."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.job.job import Job
from mvoc.bridge.shot.footage import Still
from mvoc.bridge.shot.settings import Settings
from mvoc.bridge.shot.shot import Clip, Shot
from mvoc.bridge.work.inpaint import Inpaint, InpaintRequest
from mvoc.ui.panel.model.runner import BackgroundTask

Stamps = dict[Path, tuple[int, int] | None]


def make_key(task: BackgroundTask, job: Job, frame: int, folder: Path, propose: bool) -> Clip:
    """A proposal starts from the layers alone. One to paint on starts from the look so far."""
    if not job.shot.elements:
        raise InputError("there is no element to make a key for. Drop one in first.")
    shot = job.shot.keyless if propose else job.shot
    general = job.settings.model_dump(include={"ocio", "view", *([] if propose else ["adjust"])})
    frames, path = FrameRange.starting(frame, 1), _free_file(job, folder, frame)
    settings = Settings(**general, method="fit", auto_key=True)
    job = job.replace(
        shot=shot, settings=settings, look=None if propose else job.look, frames=frames
    )
    task.engine().run(Inpaint(request=InpaintRequest(job=job, path=path)), task.listen)
    return Clip(footage=Still(path=path), frames=frames)


def _free_file(job: Job, folder: Path, frame: int) -> Path:
    """Never an earlier one, which an undo may bring back. Only EXR keeps highlights."""
    suffix = ".png" if job.plate_header.code_value else ".exr"
    paths = (folder / "keys" / f"key_v{number}.{frame:04d}{suffix}" for number in count(1))
    return next(path for path in paths if not path.exists())


class KeyWatch:
    """A paint program writes in place, so a file counts as saved once it has stopped changing."""

    def __init__(self, saved: Callable[[], None]) -> None:
        self._saved = saved
        self._last: Stamps = {}
        self._settled: Stamps = {}

    @staticmethod
    def look(shot: Shot | None) -> Stamps:
        return {path: _stamp(path) for key in (shot.keys if shot else ()) for path in key.files()}

    def take(self, now: Stamps) -> None:
        still = {path: stamp for path, stamp in now.items() if self._last.get(path, stamp) == stamp}
        is_new = any(self._settled.get(path, stamp) != stamp for path, stamp in still.items())
        self._last, self._settled = now, self._settled | still
        if is_new:
            self._saved()


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
