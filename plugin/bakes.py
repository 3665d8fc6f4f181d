"""Has the host render a layer into files, unless the same picture is on disk already."""

from __future__ import annotations

import hashlib
import tempfile
import uuid
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from .host import Baker, ComposeError, Files, Footage, Size, Status, safe_name

Baking = Generator[Status, None, Footage]


def bake(baker: Baker, name: str, frames: range, bakes: Path, size: Size | None) -> Baking:
    """A bake's folder is named after its recipe, and its files after the host's frames."""
    recipe, stem = baker.recipe(), safe_name(name)
    contents = repr((recipe or uuid.uuid4(), baker.colour_space, size))
    folder = bakes / f"{stem}_{hashlib.sha256(contents.encode()).hexdigest()[:12]}"
    files = Files(folder.as_posix(), "bake.", 4, ".exr")
    missing = [frame for frame in frames if not Path(files.file(frame)).exists()]
    if missing:
        wanted = range(missing[0], missing[-1] + 1)
        bakes.mkdir(parents=True, exist_ok=True)
        # Hosts write in place, and number files in their own ways; so they write to a draft.
        with tempfile.TemporaryDirectory(prefix="draft_", dir=bakes) as draft:
            yield Status(f"baking {name}", 0)
            with closing(baker.render(wanted, Path(draft), size)) as shares:
                for done in shares:
                    yield Status(f"baking {name}", done)
            if baker.recipe() != recipe:
                raise ComposeError(f"{name} was changed while it was being baked. Compose again.")
            written = dict(zip(wanted, _written(Path(draft), name, len(wanted))))
            folder.mkdir(exist_ok=True)
            for frame in missing:
                written[frame].replace(files.file(frame))
    return Footage(files.hashes, frames[0], baker.colour_space, "premultiplied")


def _written(draft: Path, name: str, count: int) -> list[Path]:
    numbered = {path: Files.around(str(path)) for path in draft.rglob("*.exr")}
    numbers = {path: found[1] for path, found in numbered.items() if found}
    if len(numbers) != count:
        raise ComposeError(
            f"baking {name} gave {len(numbers)} frames, not {count}. "
            "Check that the host can render it, and that the disk has room."
        )
    paths = sorted(numbers, key=numbers.__getitem__)
    # Frames below zero are written with a minus sign, which sorts them the other way.
    negative = [path for path in paths if path.stem.rstrip("0123456789").endswith(".-")]
    return negative[::-1] + [path for path in paths if path not in negative]
