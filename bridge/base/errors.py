"""Failures that are explained to the artist, and how to gather several into one message."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pydantic import ValidationError


class MvocError(Exception):
    """Its message names the cause and the way out, so it is shown without a traceback."""

    exit_status = 1


class InputError(MvocError):
    """The footage, the timeline or a setting is wrong."""

    exit_status = 2


class Problems:
    """Gathers input errors, so that the artist can fix them all before trying again."""

    def __init__(self, found: Iterable[str] = ()) -> None:
        self._found = dict.fromkeys(found)

    def add(self, problem: str) -> None:
        self._found[problem] = None

    @contextmanager
    def gathered(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(str(error))

    def refuse(self) -> None:
        if len(self._found) == 1:
            raise InputError(*self._found)
        if self._found:
            lines = "".join(f"\n  - {problem}" for problem in self._found)
            raise InputError(f"{len(self._found)} problems:{lines}")


@contextmanager
def validating(subject: str) -> Iterator[None]:
    """Turn a typed value's refusal to be built into an input error about `subject`."""
    try:
        yield
    except ValidationError as error:
        faults = (
            (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
            for fault in error.errors()
        )
        reasons = "; ".join(f"{field}: {why}" if field else why for field, why in faults)
        raise InputError(f"{subject}: {reasons}") from None


def explain(error: Exception) -> MvocError:
    """Any failure as a message for the artist."""
    match error:
        case MvocError():
            return error
        case MemoryError():
            return MvocError("out of memory. Close other programs or use smaller footage.")
        case OSError(strerror=str(reason)):
            where = f"{error.filename}: " if error.filename else ""
            return MvocError(f"{where}{reason}. Put that right and run the command again.")
        case _:
            return MvocError(
                f"unexpected {type(error).__name__}: {error}. This is a fault in mvoc; "
                "run again with MVOC_DEBUG=1 and report the traceback."
            )
