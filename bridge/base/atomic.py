"""Files that appear whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_unfinished: set[Path] = set()


@contextmanager
def atomic_path(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yields a hidden file to write, in `scratch` or beside `path`, that then becomes `path`."""
    draft = (scratch or path.parent) / f".draft-{uuid.uuid4().hex}{path.suffix}"
    draft.parent.mkdir(parents=True, exist_ok=True)
    _unfinished.add(draft)
    try:
        yield draft
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
    except OSError as error:
        # The artist knows the file by its real name.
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
    """For a process that is about to end without unwinding."""
    for draft in list(_unfinished):
        draft.unlink(missing_ok=True)
