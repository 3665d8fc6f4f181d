"""The errors that mvoc explains to its user, and a way to report several at once."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

# The problems that a program may want to tell apart. docs/api.md explains each.
ErrorCode = Literal[
    "missing_footage",
    "no_alpha",
    "unknown_colour",
    "plate_too_short",
    "no_key",
    "key_mismatch",
    "folder_in_use",
    "interrupted",
]


# These failures of the system mean that the user gave a wrong path.
_WRONG_PATHS: dict[int | None, str] = {
    errno.ENAMETOOLONG: "is too long a name",
    errno.EISDIR: "is a folder, where a file is needed",
    errno.EEXIST: "is a file, where a folder is needed",
    errno.ENOTDIR: "leads through a file, where a folder is needed",
    errno.ELOOP: "is a link that leads back to itself",
}


# These packages are in the extra `models`. Everything that runs no model works without them.
MODEL_PACKAGES = ("torch", "diffusers", "transformers", "accelerate")
MODELS_REMEDY = (
    "To run models, install mvoc as 'mvoc[models]'. torch has no build for Intel Macs, "
    "so there use a shared engine."
)


class LayerId(NamedTuple):
    """Identifies a layer of a shot. Keys are named by their frame, and holdouts by number."""

    role: str
    name: str


@dataclass(frozen=True)
class Problem:
    """One problem to report. The panel uses `code` to choose its own wording of the remedy."""

    cause: str
    remedy: str = ""
    code: ErrorCode | None = None
    layer: LayerId | None = None

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}" if self.remedy else self.cause


class MvocError(Exception):
    """A failure whose message names the cause and the remedy. It is shown with no traceback."""

    exit_status = 1

    def __init__(self, cause: str, remedy: str = "", code: ErrorCode | None = None) -> None:
        self.problems = [Problem(cause, remedy, code)]
        super().__init__(str(self.problems[0]))

    @classmethod
    def of(cls, problems: Iterable[Problem]) -> Self:
        """Make one error that lists these problems. Problems with the same text are listed once."""
        distinct: dict[str, Problem] = {}
        for problem in problems:
            distinct.setdefault(str(problem), problem)
        heading = [f"{len(distinct)} problems:"] if len(distinct) > 1 else []
        error = cls("\n  - ".join([*heading, *distinct]))
        error.problems = list(distinct.values())
        return error


class InputError(MvocError):
    """The footage, the timeline or a setting is wrong."""

    exit_status = 2


def interrupted(cause: str) -> MvocError:
    """Make the error for a render that stopped early and can be resumed."""
    remedy = "Finished frames are kept; run the same command to resume."
    return MvocError(cause, remedy, "interrupted")


class Problems:
    """Collects errors of the `caught` types, so that the user can fix them all in one go."""

    def __init__(
        self, causes: Iterable[str] = (), caught: tuple[type[Exception], ...] = (InputError,)
    ) -> None:
        self._found, self._caught = [Problem(cause) for cause in causes], caught
        self._error_type: type[MvocError] = InputError

    def add(self, cause: str, remedy: str = "", code: ErrorCode | None = None) -> None:
        self._found.append(Problem(cause, remedy, code))

    @contextmanager
    def collect(self, layer: LayerId | None = None, prefix: str = "") -> Iterator[None]:
        """Record the block's error instead of raising it."""
        # Each problem from the block gets `prefix`, and gets `layer` unless it already has one.
        start = len(self._found)
        try:
            yield
        except self._caught as error:
            self._found += explain(error).problems
            if not isinstance(error, InputError):
                self._error_type = MvocError
        self._found[start:] = [
            replace(each, cause=prefix + each.cause, layer=each.layer or layer)
            for each in self._found[start:]
        ]

    def raise_if_any(self) -> None:
        if self._found:
            raise self._error_type.of(self._found)


@contextmanager
def about_layer(layer: LayerId | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.problems = [replace(each, layer=layer) for each in error.problems]
        raise


def explain(error: Exception) -> MvocError:
    """Turn any exception into an error that can be shown to the user."""
    if isinstance(error, MvocError):
        return error
    if isinstance(error, ModuleNotFoundError) and error.name in MODEL_PACKAGES:
        return MvocError(f"this needs {error.name}, which is not installed.", MODELS_REMEDY)
    if isinstance(error, MemoryError):
        return MvocError("out of memory. Close other programs or use smaller footage.")
    if isinstance(error, OSError) and isinstance(error.strerror, str):
        where = f"{error.filename}: " if error.filename else ""
        if error.errno in _WRONG_PATHS:
            return InputError(f"{where}{_WRONG_PATHS[error.errno]}.", "Check the path.")
        return MvocError(f"{where}{error.strerror}. Put that right and run the command again.")
    return MvocError(
        f"unexpected {type(error).__name__}: {error}. This is a fault in mvoc; "
        "run again with MVOC_DEBUG=1 and report the traceback."
    )


@contextmanager
def explained() -> Iterator[None]:
    """Turn an `OSError`, such as a full disk, into an `MvocError`. Use this as a decorator."""
    try:
        yield
    except OSError as error:
        raise explain(error) from error
