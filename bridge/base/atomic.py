"""Writes files so that they appear whole or not at all, and cleans up after a stopped process."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT = ".draft-"
_LOCK, _UNIQUE = ".lock", "[0-9a-f]" * 32
# A draft that has not been written to for this long belongs to a process that was killed.
_ABANDONED_S = 3600
_RETRY_PAUSES_S = (0.01, 0.05, 0.2, 0.5, 1)

_unfinished: set[Path] = set()


def publish(draft: Path, path: Path) -> None:
    """Rename a finished file. Flush it first, or a power cut could leave the name with no data."""
    flush(draft)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Windows refuses to replace a file for as long as another process has it open.
    for pause in _RETRY_PAUSES_S:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


def flush(path: Path) -> None:
    # Windows flushes only a file that is open for writing.
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def atomic_path(
    path: Path, scratch: Path | None = None, finish: Callable[[Path, Path], None] = publish
) -> Iterator[Path]:
    """Yield a temporary path, in `scratch` or beside `path`. On success, rename it to `path`."""
    draft = (scratch or path.parent) / f"{DRAFT}{uuid.uuid4().hex}{path.suffix}"
    draft.parent.mkdir(parents=True, exist_ok=True)
    _unfinished.add(draft)
    try:
        yield draft
        finish(draft, path)
    except OSError as error:
        # Name the destination in the error, since the temporary name means nothing to the user.
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        _discard(draft)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def scratch_folder(prefix: str, parent: Path | None = None) -> Iterator[Path]:
    """Yield a folder that is deleted on exit, or if this process is killed, by the next caller.

    With no `parent`, it lies in the system's temporary folder, and only this account can open it.
    """
    from filelock import FileLock

    mode, parent = 0o777 if parent else 0o700, parent or Path(tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    for files in parent.glob(f"{prefix}{_UNIQUE}/files"):
        # The system releases a lock when its process ends. A held lock raises an OSError here.
        with suppress(OSError):
            with FileLock(files.parent / _LOCK, blocking=False):
                pass
            _discard(files.parent)
    folder = parent / f"{prefix}{uuid.uuid4().hex}"
    _unfinished.add(folder)
    try:
        folder.mkdir(mode)
        with FileLock(folder / _LOCK, thread_local=False):
            (folder / "files").mkdir()
            yield folder / "files"
    finally:
        _discard(folder)


def discard_abandoned(folder: Path) -> None:
    """Delete the drafts that killed processes have left in a folder."""
    for draft in folder.glob(f"{DRAFT}{_UNIQUE}*"):
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - _ABANDONED_S:
                draft.unlink()


def discard_unfinished() -> None:
    """Delete all temporary files. Call this before an exit that skips `finally` blocks."""
    for draft in list(_unfinished):
        _discard(draft)


def _discard(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
    _unfinished.discard(path)
