"""Writes files atomically, so that a reader never sees a partly written file."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_unfinished: set[Path] = set()


@contextmanager
def atomic_path(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path, in `scratch` or beside `path`. On success, rename it to `path`."""
    draft = (scratch or path.parent) / f".draft-{uuid.uuid4().hex}{path.suffix}"
    draft.parent.mkdir(parents=True, exist_ok=True)
    _unfinished.add(draft)
    try:
        yield draft
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
    except OSError as error:
        # Name the destination in the error, since the temporary name means nothing to the user.
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)
        _unfinished.discard(draft)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8")


def discard_unfinished() -> None:
    """Delete all temporary files. Call this before an exit that skips `finally` blocks."""
    for draft in list(_unfinished):
        draft.unlink(missing_ok=True)
