"""Notes: the entries of `--adjust` that are a share of a value, or apply to some frames only.

An entry's name is `[ELEMENT.]GROUP.VALUE[.CHANNEL][@FRAMES]`. Its amount is a number or a share
such as `50%`. Users type the frames after the amount, and `by_frames` moves them into the name.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from math import isfinite
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, PlainValidator

from mvoc.bridge.base.errors import InputError
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.shot.look import Look, bounds_of, specificity, split_target

_LONGEST_EASE = 4
_MOST_PERCENT = 10_000
# An element's name may hold an @, but is followed by a dot.
_WITH_FRAMES = re.compile(r"(.*)@([^@.]*)", re.DOTALL)


def by_frames(entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Move any frames from an amount to its name, so that one value can have several notes."""
    moved = {}
    for name, amount in entries:
        if isinstance(amount, str) and (typed := _WITH_FRAMES.fullmatch(amount)):
            moved[f"{name}@{FrameRange.parse(typed[2])}"] = typed[1]
        else:
            moved[name] = amount
    return moved


def as_typed(name: str, amount: float | str) -> str:
    """Spell an entry as a user would type it after `--adjust`."""
    target, frames = _split_frames(name)
    value = amount if isinstance(amount, str) else f"{amount:g}"
    return f"{target}={value}@{frames}" if frames else f"{target}={value}"


def _checked_amount(given: Any) -> float | str:
    text = str(given).strip()
    with suppress(ValueError):
        number = float(text.removesuffix("%"))
        if isfinite(number) and not text.endswith("%"):
            return number
        if 0 <= number <= _MOST_PERCENT:
            return f"{number:g}%"
    raise ValueError(f"must be a number, or a share from 0% to {_MOST_PERCENT}%")


Amount = Annotated[float | str, PlainValidator(_checked_amount)]
Adjustments = Annotated[
    dict[str, Amount],
    BeforeValidator(lambda given: by_frames(given.items()) if isinstance(given, dict) else given),
]


class Note(NamedTuple):
    target: str
    amount: float | str
    frames: FrameRange | None

    @classmethod
    def of(cls, name: str, amount: float | str) -> "Note":
        target, frames = _split_frames(name)
        return cls(target, amount, frames)

    @property
    def is_share(self) -> bool:
        return isinstance(self.amount, str)

    @property
    def is_plain(self) -> bool:
        """Whether this only sets a value for the whole shot, and so becomes part of the look."""
        return not (self.is_share or self.frames)

    def weight(self, frame: int, shot: FrameRange) -> float:
        """Return how much of the note applies. It eases inside each end, except at the shot's."""
        if self.frames is None or frame not in self.frames:
            return float(self.frames is None)
        first, last = self.frames.first, self.frames.last
        steps = min(_LONGEST_EASE, self.frames.count // 4) + 1
        rise = 1 if first <= shot.first else (frame - first + 1) / steps
        fall = 1 if last >= shot.last else (last - frame + 1) / steps
        share = min(rise, fall, 1)
        return share * share * (3 - 2 * share)

    def applied(self, look: Look, element: str, weight: float) -> Look:
        owner, group, name, channels = split_target(self.target)
        if owner not in ("", element) or not weight:
            return look
        part, (lowest, highest) = getattr(look, group), bounds_of(group, name)

        def changed(old: float) -> float:
            change = self._wanted(old) - old
            change = (change + 180) % 360 - 180 if name == "direction" else change
            return min(max(old + weight * change, lowest), highest)

        old = getattr(part, name)
        new = (
            tuple(changed(x) if n in channels else x for n, x in enumerate(old))
            if channels
            else changed(old)
        )
        return look.replace(**{group: part.replace(**{name: new})})

    def _wanted(self, old: float) -> float:
        return old * float(self.amount[:-1]) / 100 if isinstance(self.amount, str) else self.amount


def plain_values(adjust: Mapping[str, float | str]) -> dict[str, float]:
    return {name: float(x) for name, x in adjust.items() if Note.of(name, x).is_plain}


def notes_in(adjust: Mapping[str, float | str]) -> list[Note]:
    """Return the notes in the order in which they apply: values first, and then shares of those."""
    notes = (Note.of(name, amount) for name, amount in sorted(adjust.items()))
    others = (note for note in notes if not note.is_plain)
    return sorted(others, key=lambda note: (note.is_share, specificity(note.target)))


def shifted(adjust: Mapping[str, float | str], by: int) -> dict[str, float | str]:
    """Return the entries with their frames moved, as from a host's numbers to the shot's."""
    notes = (Note.of(name, amount) for name, amount in adjust.items())
    return {f"{x.target}@{x.frames.shifted(by)}" if x.frames else x.target: x.amount for x in notes}


def _split_frames(name: str) -> tuple[str, FrameRange | None]:
    if (match := _WITH_FRAMES.fullmatch(name)) is None:
        return name, None
    try:
        return match[1], FrameRange.parse(match[2])
    except InputError as error:
        raise InputError(f"--adjust {name}: {error}") from None
