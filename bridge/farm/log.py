"""What a render's folder keeps of its submissions, and the state that this adds up to.

Tasks write here themselves, so every farm can be followed in the same way, and from any machine.
"""

import json
import time
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ValidationError

from mvoc.bridge.base import atomic
from mvoc.bridge.base.paths import config_folder
from mvoc.bridge.base.value import Value
from mvoc.bridge.farm.farms import FARMS
from mvoc.bridge.farm.manifest import SubmissionRecord
from mvoc.bridge.job.folder import REPORT
from mvoc.bridge.protocol.messages import JobState, checksum

# A task that is at work writes its mark again this often.
STATUS_INTERVAL_S = 10
_SILENCE_TIMEOUT_S = 900
_LISTED_DAYS = 14
_RECORD = "record.json"
_AGAIN = "Submit again to do what is missing."


class TaskStatus(Value):
    state: Literal["running", "done", "failed"]
    detail: str = ""


class SubmissionStatus(NamedTuple):
    state: JobState
    detail: str


class SubmissionLog:
    def __init__(self, out: Path, record: SubmissionRecord) -> None:
        self.out, self.record = out, record
        self.folder = out / ".mvoc" / "farm" / record.id

    @classmethod
    def current(cls, out: Path) -> list["SubmissionLog"]:
        """The latest submission of each range of frames, oldest first."""
        records = []
        for path in out.glob(f".mvoc/farm/*/{_RECORD}"):
            with suppress(ValidationError):
                records.append(SubmissionRecord.model_validate_json(path.read_bytes()))
        records.sort(key=attrgetter("submitted"))
        latest = {record.frames: record for record in records}.values()
        return [cls(out, record) for record in records if record in latest]

    @classmethod
    def latest(cls, out: Path) -> "SubmissionLog | None":
        return next(reversed(cls.current(out)), None)

    def open(self) -> None:
        if not (self.folder / _RECORD).exists():
            atomic.write_text(self.folder / _RECORD, self.record.model_dump_json(indent=2))

    def mark(self, task: str, mark: TaskStatus) -> None:
        atomic.write_text(self.folder / "marks" / f"{task}.json", mark.model_dump_json())

    def standing(self) -> SubmissionStatus:
        # Asked first: a farm that finishes meanwhile must not be taken for one that has stopped.
        is_alive, marks = FARMS[self.record.farm].is_alive(self.record), self._marks()
        if self._is_finished(marks):
            return SubmissionStatus("done", "")
        done = sum(mark.state == "done" for mark in marks.values())
        count = f"{done} of {self.record.tasks} tasks done"
        said = {mark.state: f"{name}: {mark.detail}" for name, mark in marks.items()}
        if "failed" in said and not is_alive:
            return SubmissionStatus("failed", f"{count}; {said['failed']}")
        if is_alive is False:
            return SubmissionStatus("cancelled", f"{count}; it has left the farm. {_AGAIN}")
        if "running" in said:
            return SubmissionStatus("running", f"{count}; {said['running']}")
        return SubmissionStatus("waiting", count)

    def _is_finished(self, marks: dict[str, TaskStatus]) -> bool:
        """By the farm, or since then by anyone else."""
        finishing, report = marks.get("finish 0"), self.out / REPORT
        if finishing and finishing.state != "failed":
            return finishing.state == "done"
        with suppress(OSError, ValueError, LookupError, TypeError):
            is_newer = report.stat().st_mtime_ns >= (self.folder / _RECORD).stat().st_mtime_ns
            runs, own = json.loads(report.read_bytes())["frames"], self.record.frames
            return is_newer and any(first <= own.first <= own.last <= last for first, last in runs)
        return False

    def _marks(self) -> dict[str, TaskStatus]:
        marks = {}
        for path in sorted(self.folder.glob("marks/[!.]*.json")):
            with suppress(ValidationError):
                mark = TaskStatus.model_validate_json(path.read_bytes())
                is_silent = time.time() - path.stat().st_mtime > _SILENCE_TIMEOUT_S
                if mark.state == "running" and is_silent:
                    mark = TaskStatus(state="failed", detail=f"it has fallen silent. {_AGAIN}")
                marks[path.stem] = mark
        return marks


def remember(out: Path) -> None:
    """For `mvoc jobs` with no folder."""
    config_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write_text(config_folder() / "submitted" / checksum(bytes(out))[:16], str(out))


def remembered() -> list[Path]:
    """The folders of this account's recent submissions, oldest first."""
    notes = {path: path.stat().st_mtime for path in config_folder().glob("submitted/[!.]*")}
    recent = (path for path in notes if time.time() - notes[path] < _LISTED_DAYS * 24 * 3600)
    return [
        Path(path.read_text(encoding="utf-8")) for path in sorted(recent, key=notes.__getitem__)
    ]
