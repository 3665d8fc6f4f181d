"""A matte's folder. A new track replaces the last one, and nothing that anyone else put there."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from mvoc.bridge import atomic
from mvoc.bridge.errors import InputError
from mvoc.bridge.matting import MatteOrder
from mvoc.bridge.outputs import contents, next_version
from mvoc.bridge.value import Value

RECORD = "matte.json"
_DRAFTS = ".mvoc-matte-"


class Record(Value):
    format: int = 1
    footage: Path
    prompts: list[str]
    # The digests by which each file is known as ours: two while one replaces another.
    files: dict[str, list[str]]


@contextmanager
def replacing(order: MatteOrder) -> Iterator[Path]:
    """Yields a hidden folder to fill. Its files take their places once all have been made."""
    _ours(order)
    order.out.mkdir(parents=True, exist_ok=True)
    # A cancelled engine ends without unwinding.
    for abandoned in order.out.glob(f"{_DRAFTS}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_DRAFTS, dir=order.out) as drafts:
        yield Path(drafts)
        _swap(order, Path(drafts))


def _swap(order: MatteOrder, drafts: Path) -> None:
    # Checked again, as tracking takes long enough for someone to have painted on a frame.
    old, new = _ours(order), _digests(drafts)
    _record(order, old, new)
    for name in old:
        (order.out / name).unlink()
    for name in new:
        (order.out / name).parent.mkdir(parents=True, exist_ok=True)
        (drafts / name).replace(order.out / name)
    _record(order, new)


def _record(order: MatteOrder, *versions: dict[str, str]) -> None:
    files: dict[str, list[str]] = {}
    for version in versions:
        for name, digest in version.items():
            files.setdefault(name, []).append(digest)
    prompts = [str(prompt) for prompt in order.prompts]
    record = Record(footage=order.shot.plate.footage.path, prompts=prompts, files=files)
    atomic.write_text(order.out / RECORD, record.model_dump_json(indent=1))


def _ours(order: MatteOrder) -> dict[str, str]:
    """The digests of the last track's files. Refuses a folder that holds anything else."""
    out, footage = order.out, order.shot.plate.footage.path
    if not (names := contents(out)):
        return {}
    try:
        record = Record.model_validate_json((out / RECORD).read_bytes())
    except (OSError, ValidationError):
        raise _occupied(out, f"files that are not a matte's, such as {names[0]}") from None
    if record.footage != footage:
        raise _occupied(out, f"the matte of other footage, {record.footage}")
    found = _digests(out)
    del found[RECORD]
    for name, digest in found.items():
        if digest not in record.files.get(name, ()):
            raise _occupied(out, f"{name}, which was added or changed since the last track")
    return found


def _digests(folder: Path, prefix: str = "") -> dict[str, str]:
    digests: dict[str, str] = {}
    for name in contents(folder):
        if (folder / name).is_dir():
            digests |= _digests(folder / name, f"{prefix}{name}/")
        else:
            with (folder / name).open("rb") as file:
                digests[prefix + name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def _occupied(out: Path, by: str) -> InputError:
    return InputError(f"{out}: holds {by}. Nothing was changed; use -o {next_version(out)}")
