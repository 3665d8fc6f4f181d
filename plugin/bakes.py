"""Bakes a layer: has the host render it to EXR files, unless an identical bake is on disk."""

from __future__ import annotations

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from .host import Baker, ComposeError, FileSequence, HostFootage, Size, Status, Steps, safe_name


def bake(
    baker: Baker, name: str, frames: range, bakes: Path, size: Size | None
) -> Steps[HostFootage]:
    """Render the frames that are missing from the layer's bake, and return the bake as footage."""
    cache_key, stem = baker.cache_key(), safe_name(name)
    # The folder is named by a hash of `identity`. With no cache key, a random value prevents reuse.
    identity = repr((cache_key or uuid.uuid4(), baker.colour_space, size))
    folder = bakes / f"{stem}_{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
    # The baked files are numbered with the host's frame numbers.
    files = FileSequence(folder.as_posix(), "bake.", 4, ".exr")
    missing = [frame for frame in frames if not _has_data(Path(files.file(frame)))]
    if missing:
        wanted = range(missing[0], missing[-1] + 1)
        # Render to a temporary folder, as a host may leave partial or differently numbered files.
        with _draft_folder(bakes) as draft:
            yield Status(f"baking {name}", 0)
            with closing(baker.render(wanted, draft, size)) as progress:
                for done in progress:
                    yield Status(f"baking {name}", done)
            if baker.cache_key() != cache_key:
                raise ComposeError(f"{name} was changed while it was being baked. Compose again.")
            written = dict(zip(wanted, _rendered_files(draft, name, len(wanted))))
            folder.mkdir(exist_ok=True)
            for frame in missing:
                # Flush first, or a power cut could leave the name with no data.
                with written[frame].open("r+b") as file:
                    os.fsync(file.fileno())
                written[frame].replace(files.file(frame))
    return HostFootage(files.hashes, frames[0], baker.colour_space, "premultiplied")


@contextmanager
def _draft_folder(parent: Path) -> Iterator[Path]:
    # On Windows, files that were made in one of `tempfile`'s folders stay private when they move.
    folder = parent / f"draft_{uuid.uuid4().hex}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _has_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _rendered_files(draft: Path, name: str, count: int) -> list[Path]:
    """Return the EXR files in `draft` in frame order, and check that there are `count` of them."""
    numbered = {path: FileSequence.of_file(str(path)) for path in draft.rglob("*.exr")}
    numbers = {path: found[1] for path, found in numbered.items() if found}
    if len(numbers) != count:
        raise ComposeError(
            f"baking {name} gave {len(numbers)} frames, not {count}. "
            "Check that the host can render it, and that the disk has room."
        )
    paths = sorted(numbers, key=numbers.__getitem__)
    # The numbers were read without their minus sign, so negative frames are in reverse order.
    negative = [path for path in paths if path.stem.rstrip("0123456789").endswith(".-")]
    return negative[::-1] + [path for path in paths if path not in negative]
