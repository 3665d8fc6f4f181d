"""What a render's folder keeps of its submissions, and the state that this adds up to.

Tasks write here themselves, so every farm can be followed in the same way, and from any machine.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ValidationError

from mvoc.bridge.base import atomic
from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.paths import config_folder
from mvoc.bridge.base.value import Value
from mvoc.bridge.farm.farm import FARMS
from mvoc.bridge.farm.manifest import SubmissionRecord
from mvoc.bridge.job.report import REPORT, RenderReport
from mvoc.bridge.protocol.messages import JobState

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

    def set_status(self, task: str, status: TaskStatus) -> None:
        atomic.write_text(self.folder / "marks" / f"{task}.json", status.model_dump_json())

    def status(self) -> SubmissionStatus:
        # Asked first: a farm that finishes meanwhile must not be taken for one that has stopped.
        is_alive, tasks = FARMS[self.record.farm].is_alive(self.record), self._task_statuses()
        if self._is_finished(tasks):
            return SubmissionStatus("done", "")
        done = sum(status.state == "done" for status in tasks.values())
        count = f"{done} of {self.record.tasks} tasks done"
        said = {status.state: f"{name}: {status.detail}" for name, status in tasks.items()}
        if "failed" in said and not is_alive:
            return SubmissionStatus("failed", f"{count}; {said['failed']}")
        # The files of a dry run have no record here until one of their tasks starts.
        if is_alive is False and (self.folder / _RECORD).exists():
            return SubmissionStatus("cancelled", f"{count}; it has left the farm. {_AGAIN}")
        if "running" in said:
            return SubmissionStatus("running", f"{count}; {said['running']}")
        return SubmissionStatus("waiting", count)

    def _is_finished(self, tasks: dict[str, TaskStatus]) -> bool:
        """By the farm, or since then by anyone else."""
        finishing = tasks.get("finish 0")
        if finishing and finishing.state != "failed":
            return finishing.state == "done"
        if (report := RenderReport.find(self.out)) is None or not (self.folder / _RECORD).exists():
            return False
        written, submitted = (
            x.stat().st_mtime_ns for x in (self.out / REPORT, self.folder / _RECORD)
        )
        own = self.record.frames
        return written >= submitted and any(
            a <= own.first and own.last <= b for a, b in report.frames
        )

    def _task_statuses(self) -> dict[str, TaskStatus]:
        tasks = {}
        for path in sorted(self.folder.glob("marks/[!.]*.json")):
            with suppress(ValidationError):
                status = TaskStatus.model_validate_json(path.read_bytes())
                is_silent = time.time() - path.stat().st_mtime > _SILENCE_TIMEOUT_S
                if status.state == "running" and is_silent:
                    status = TaskStatus(state="failed", detail=f"it has fallen silent. {_AGAIN}")
                tasks[path.stem] = status
        return tasks


def remember_submission(out: Path) -> None:
    """For `mvoc jobs` with no folder."""
    config_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write_text(config_folder() / "submitted" / checksum(bytes(out))[:16], str(out))


def recent_submissions() -> list[Path]:
    """The folders of this account's recent submissions, oldest first."""
    notes = {path: path.stat().st_mtime for path in config_folder().glob("submitted/[!.]*")}
    recent = (path for path in notes if time.time() - notes[path] < _LISTED_DAYS * 24 * 3600)
    return [
        Path(path.read_text(encoding="utf-8")) for path in sorted(recent, key=notes.__getitem__)
    ]


@dataclass(frozen=True)
class Submission:
    folder: Path
    # One sentence that says what was submitted, or why nothing was.
    message: str
    # None if the render was complete already.
    record: SubmissionRecord | None = None

    def status(self) -> SubmissionStatus:
        if self.record is None:
            return SubmissionStatus("done", "")
        return SubmissionLog(self.folder, self.record).status()

    def cancel(self) -> None:
        """Take the shot off the farm. Its finished frames are kept."""
        if self.record:
            FARMS[self.record.farm].cancel(self.record)
