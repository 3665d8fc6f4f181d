"""Rewrites the frame numbers in mvoc's messages as the numbers that a host shows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from mvoc.bridge.base.errors import MvocError
from mvoc.bridge.base.frames import FrameRange

_RUN = re.compile(r"(-?\d+)(?:-(-?\d+))?")
# This matches `frame 3`, `frames 3, 7-9` or `key 3`, but not as a part of a path.
_FRAMES = re.compile(
    rf"(?<![\w/\\])((?:frames?|[Kk]ey) )((?:{_RUN.pattern}(?:, )?)+)(?![\w/\\%]|\.\w)"
)
# A message that starts with a sequence's or a movie's path gives the numbers of its own files.
_ABOUT_FILES = re.compile(r"(.*\.\w{2,4}): (?!the (?:matte|depth pass) is shorter)")


def in_host_frames(text: str, shot: FrameRange, shift: int) -> str:
    """Return `text` with `shift` taken off each of the shot's frames that it names."""

    def shifted_run(run: re.Match[str]) -> str:
        numbers = [int(number) for number in run.groups() if number]
        is_in_shot = all(number in shot for number in numbers)
        return "-".join(str(number - shift) for number in numbers) if is_in_shot else run[0]

    def shifted(line: str) -> str:
        if _ABOUT_FILES.match(line):
            return line
        return _FRAMES.sub(lambda found: found[1] + _RUN.sub(shifted_run, found[2]), line)

    return "\n".join(map(shifted, text.split("\n")))


@contextmanager
def errors_in_host_frames(shot: FrameRange, shift: int) -> Iterator[None]:
    try:
        yield
    except MvocError as error:
        raise MvocError(in_host_frames(str(error), shot, shift)) from error
