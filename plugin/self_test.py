"""The self-test, which composes a known shot in the running host and checks what the host shows."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import link
from .bakes import bake
from .compose import compose
from .host import ComposeError, FileSequence, Host, Size, Steps


@dataclass(frozen=True)
class KnownShot:
    """The self-test's footage, as linear Rec.709 EXR files, and how a host must arrange it."""

    # Results and bakes go in this folder.
    folder: Path
    size: Size
    rate: float
    # The three sequences have these file numbers on disk.
    numbers: range
    # The host trims the sequences to these file numbers, and may start them on any frame.
    used: range
    plate: FileSequence
    # The host leaves this element unchanged, so mvoc reads it by path.
    plain: FileSequence
    # The host moves this element right by `shift` pixels, so it must be baked.
    moved: FileSequence
    shift: int
    # The key is a still. The host puts it where the plate shows the file numbered `key_number`.
    key: str
    key_number: int

    @classmethod
    def of(cls, fields: dict[str, Any]) -> KnownShot:
        return cls(
            folder=Path(fields["folder"]),
            size=(fields["size"][0], fields["size"][1]),
            numbers=range(*fields["numbers"]),
            used=range(*fields["used"]),
            plate=FileSequence(**fields["plate"]),
            plain=FileSequence(**fields["plain"]),
            moved=FileSequence(**fields["moved"]),
            **{name: fields[name] for name in ("rate", "shift", "key", "key_number")},
        )


# Each host supplies a `Stage`, which builds and selects the shot in a temporary scene or timeline.
Stage = Callable[[KnownShot], AbstractContextManager[Host]]


def self_test(name: str, program_folder: str, stage: Stage) -> Steps[str]:
    """Run the self-test and return the verdict, which mvoc also saves for `mvoc doctor`."""
    shot = KnownShot.of((yield from link.ask({"type": "known_shot", "host": name}, program_folder)))
    try:
        with stage(shot) as host:
            result, baker = yield from compose(host)
            shown = yield from bake(baker, "the result", result.frames, shot.folder, shot.size)
        outcome = {"render": result.folder, "shown": shown.path}
    except ComposeError as error:
        outcome = {"fault": str(error)}
    answer = yield from link.ask({"type": "verdict", "host": name, **outcome}, program_folder)
    if not answer["passed"]:
        raise ComposeError(answer["verdict"])
    return str(answer["verdict"])
