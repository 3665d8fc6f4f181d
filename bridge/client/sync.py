"""One render on an engine that does not see all of its files: what goes there, and what returns."""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from mvoc.bridge.base.digests import checksum
from mvoc.bridge.client.transfer import Transfer
from mvoc.bridge.job.folder import RenderFolder
from mvoc.bridge.job.job import Job
from mvoc.bridge.job.passes import in_earlier
from mvoc.bridge.job.report import REPORT
from mvoc.bridge.job.snapshot import FileFingerprint, InputSnapshot, fingerprint_file
from mvoc.bridge.protocol.messages import Notice, Progress
from mvoc.bridge.protocol.progress import Listener, OnProgress, Reporter, part_of
from mvoc.bridge.shot.look import LOOK_FILE

# These are written anew by every run. All else in a render's folder never changes once it is there.
_SUMMARIES = ("comp/comp.mov", "review.mp4", "shot.otio", LOOK_FILE, REPORT)
_BOOKKEEPING = re.compile(r"\.mvoc/(claim\.json|tasks/[\w-]+\.safetensors)")
_FETCH_INTERVAL_S = 1

T = TypeVar("T")


def inputs(job: Job) -> list[Path]:
    """Every file that the engine reads, but for its model."""
    folder, kept = RenderFolder(job), job.shot.frames.numbers if job.patch else ()
    earlier = [in_earlier(job, path) for frame in kept for path in folder.files(frame)]
    return [*job.footage_files(), *(job.colour_files.files() if job.colour_files else ()), *earlier]


class RemoteRenderSync:
    def __init__(
        self, job: Job, snapshot: InputSnapshot, transfer: Transfer, listen: Listener | None
    ) -> None:
        self._job, self._snapshot, self._transfer, self._listen = job, snapshot, transfer, listen
        self._folder = RenderFolder(job)
        self._fetched_at = time.monotonic()
        self.identity = snapshot.identity(job)
        # Its folder in the store, where the same command finds it again.
        self.render = f"renders/{checksum(self.identity.encode() + bytes(job.out))[:32]}"

    def send_inputs(self, paths: list[Path]) -> dict[Path, str]:
        """Their names in the store. Those follow the contents, so nothing is sent twice."""
        stamps = {
            path: self._snapshot.footage.get(path) or fingerprint_file(path) for path in paths
        }
        names = {path: _name(path, each) for path, each in stamps.items()}
        paths_by_name = {name: path for path, name in names.items()}
        for name, moved in self._counted(
            "sending footage", self._transfer.lacking([*paths_by_name])
        ):
            path = paths_by_name[name]
            self._transfer.send(path, stamps[path], name, moved)
        return names

    def send_results(self) -> None:
        """What was rendered here before, so that the engine resumes it and reviews all of it."""
        out, there = self._job.out, set(self._transfer.files(self.render))
        records = [
            self._folder.state / "claim.json",
            *self._folder.state.glob("tasks/*.safetensors"),
        ]
        names = [path.relative_to(out).as_posix() for path in records] + self._frame_files()
        lacking = [name for name in names if name not in there and (out / name).exists()]
        for name, moved in self._counted("sending results", lacking):
            self._transfer.send(
                out / name, fingerprint_file(out / name), f"{self.render}/{name}", moved
            )

    def picks_up(self) -> bool:
        """Whether the engine had finished it unwatched. Fetching that need not queue."""
        if (self._job.out / REPORT).exists() or self._transfer.lacking([f"{self.render}/{REPORT}"]):
            return False
        self.fetch_results()
        return self._folder.is_complete()

    def listen_and_fetch(self, news: Progress | Notice) -> None:
        """Frames come back as they finish, while the engine goes on."""
        if self._listen:
            self._listen(news)
        if isinstance(news, Progress) and time.monotonic() > self._fetched_at + _FETCH_INTERVAL_S:
            for name in self._new_files():
                self._fetch(name, lambda _share: None)
            self._fetched_at = time.monotonic()

    def fetch_results(self) -> None:
        for name, moved in self._counted("fetching results", self._new_files(_SUMMARIES)):
            self._fetch(name, moved)
        self._folder.tidy()

    def _new_files(self, also: tuple[str, ...] = ()) -> list[str]:
        """Only what a render is known to make, whatever else the engine may list."""
        there = self._transfer.files(self.render)
        held, known = set(there), [*filter(_BOOKKEEPING.fullmatch, there), *self._frame_files()]
        new = [name for name in known if name in held and not (self._job.out / name).exists()]
        return new + [name for name in also if name in held]

    def _fetch(self, name: str, moved: OnProgress) -> None:
        with self._folder.atomic_path(self._job.out / name) as draft:
            self._transfer.fetch(f"{self.render}/{name}", draft, moved)

    def _frame_files(self) -> list[str]:
        files = (
            path for each in self._job.shot.frames.numbers for path in self._folder.files(each)
        )
        return [path.relative_to(self._job.out).as_posix() for path in files]

    def _counted(self, stage: str, items: list[T]) -> Iterator[tuple[T, OnProgress]]:
        if items:
            with Reporter(self._listen).stage(stage) as on_progress:
                for index, item in enumerate(items):
                    on_progress(index / len(items))
                    yield item, part_of(on_progress, index, len(items))


def _name(path: Path, fingerprint_file: FileFingerprint) -> str:
    """With its extension, by which readers know its format."""
    return f"files/{fingerprint_file.digest}{re.sub(r'[^.0-9A-Za-z]', '', path.suffix).rstrip('.')}"
