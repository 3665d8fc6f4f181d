"""A minute's proof that the plugin works in a real host: compose a known shot, and check it."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import link
from .bakes import bake
from .compose import compose
from .host import ComposeError, Files, Host, Size, Status


@dataclass(frozen=True)
class KnownShot:
    """Linear Rec.709 EXR files, and how a host is to stack them, back to front."""

    # For results and bakes.
    folder: Path
    size: Size
    rate: float
    # The three sequences have these files.
    numbers: range
    # They are trimmed to these, which the host shows on frames of its own choice.
    used: range
    plate: Files
    # An element that is left as it is, and so goes by path.
    plain: Files
    # An element that the host moves to the right by `shift` pixels, and so must bake.
    moved: Files
    shift: int
    # A still, for the frame that shows this file number.
    key: str
    key_number: int

    @classmethod
    def of(cls, fields: dict[str, Any]) -> KnownShot:
        return cls(
            folder=Path(fields["folder"]),
            size=(fields["size"][0], fields["size"][1]),
            numbers=range(*fields["numbers"]),
            used=range(*fields["used"]),
            plate=Files(**fields["plate"]),
            plain=Files(**fields["plain"]),
            moved=Files(**fields["moved"]),
            **{name: fields[name] for name in ("rate", "shift", "key", "key_number")},
        )


# Builds the shot apart from the artist's work, with all of it selected; and clears it away again.
Stage = Callable[[KnownShot], AbstractContextManager[Host]]


def self_test(name: str, home: str, stage: Stage) -> Generator[Status, None, str]:
    """Returns the verdict, which is also kept for `mvoc doctor`."""
    shot = KnownShot.of((yield from link.ask({"type": "known_shot", "host": name}, home)))
    try:
        with stage(shot) as host:
            result, placed = yield from compose(host)
            shown = yield from bake(placed, "the result", result.frames, shot.folder, shot.size)
        found = {"render": result.folder, "shown": shown.path}
    except ComposeError as error:
        found = {"fault": str(error)}
    answer = yield from link.ask({"type": "verdict", "host": name, **found}, home)
    if not answer["passed"]:
        raise ComposeError(answer["verdict"])
    return str(answer["verdict"])
