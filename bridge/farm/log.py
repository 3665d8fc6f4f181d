"""Records farm submissions and their tasks' statuses in the render's folder.

Tasks write their own statuses, so every farm is followed in the same way, from any machine.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ValidationError

from mvoc.bridge.base import atomic
from mvoc.bridge.base.digests import checksum
from mvoc.bridge.base.errors import explained
from mvoc.bridge.base.frames import FrameRange
from mvoc.bridge.base.paths import config_folder
from mvoc.bridge.base.value import Value
from mvoc.bridge.farm.farm import FARMS
from mvoc.bridge.farm.manifest import SubmissionRecord
from mvoc.bridge.job.report import REPORT, RenderReport
from mvoc.bridge.protocol.messages import JobState, JobSummary

# A running task rewrites its status this often.
STATUS_INTERVAL_S = 10
_SILENCE_TIMEOUT_S = 900
_LISTED_DAYS = 14
_RECORD = "record.json"
_AGAIN = "Submit again to do what is missing."

TaskState = Literal["running", "done", "failed"]


class TaskStatus(Value):
    state: TaskState
    detail: str = ""


class SubmissionStatus(NamedTuple):
    state: JobState
    detail: str


class SubmissionLog:
    def __init__(self, out: Path, record: SubmissionRecord) -> None:
        self.out, self.record = out, record
        self.folder = out / ".mvoc" / "farm" / record.id
        self._record_file = self.folder / _RECORD

    @classmethod
    def current(cls, out: Path) -> list["SubmissionLog"]:
        """Return the latest submission of each range of frames, oldest first."""
        records = []
        for path in out.glob(f".mvoc/farm/*/{_RECORD}"):
            with suppress(ValidationError):
                records.append(SubmissionRecord.model_validate_json(path.read_bytes()))
        records.sort(key=lambda record: record.submitted)
        latest = {record.frames: record for record in records}.values()
        return [cls(out, record) for record in records if record in latest]

    @classmethod
    def latest(cls, out: Path) -> "SubmissionLog | None":
        return next(reversed(cls.current(out)), None)

    @classmethod
    def find_live(cls, out: Path, frames: FrameRange) -> SubmissionRecord | None:
        """Find a submission of exactly these frames that is still on the farm."""
        records = (log.record for log in cls.current(out) if log.record.frames == frames)
        return next((each for each in records if FARMS[each.farm].is_alive(each)), None)

    def open(self) -> None:
        if not self._record_file.exists():
            self.save(self.record)

    def save(self, record: SubmissionRecord) -> None:
        self.record = record
        atomic.write_text(self._record_file, record.model_dump_json(indent=2))

    def append(self, task: str, line: str) -> None:
        """Add a line to a task's own log, since some farms keep nothing that a task prints."""
        path = self.folder / "logs" / f"{task.replace(' ', '.')}.txt"
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            with path.open("a", encoding="utf-8", errors="backslashreplace") as file:
                print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {line}", file=file)

    def set_status(self, task: str, state: TaskState, detail: str = "") -> None:
        status = TaskStatus(state=state, detail=detail)
        atomic.write_text(self.folder / "marks" / f"{task}.json", status.model_dump_json())

    def status(self) -> SubmissionStatus:
        # Ask the farm before reading the tasks, or a job that ends in between looks cancelled.
        is_alive, tasks = FARMS[self.record.farm].is_alive(self.record), self._task_statuses()
        if self._is_finished(tasks):
            return SubmissionStatus("done", "")
        done = sum(status.state == "done" for status in tasks.values())
        count = f"{done} of {self.record.tasks} tasks done"
        details = {status.state: f"{name}: {status.detail}" for name, status in tasks.items()}
        if "failed" in details and not is_alive:
            return SubmissionStatus("failed", f"{count}; {details['failed']}")
        # A dry run is not on the farm either, but was not cancelled. It has no record file.
        if is_alive is False and self._record_file.exists():
            return SubmissionStatus("cancelled", f"{count}; it has left the farm. {_AGAIN}")
        if "running" in details:
            return SubmissionStatus("running", f"{count}; {details['running']}")
        # The farm may yet try a failed task again.
        return SubmissionStatus("waiting", "; ".join(filter(None, [count, details.get("failed")])))

    def summary(self) -> JobSummary:
        record, status = self.record, self.status()._asdict()
        return JobSummary(job=record.id, owner=record.farm, title=record.title, **status)

    def _is_finished(self, tasks: dict[str, TaskStatus]) -> bool:
        """Return whether the farm, or any render since the submission, finished the frames."""
        finishing = tasks.get("finish 0")
        if finishing and finishing.state != "failed":
            return finishing.state == "done"
        if (report := RenderReport.find(self.out)) is None or not self._record_file.exists():
            return False
        is_newer = (self.out / REPORT).stat().st_mtime_ns >= self._record_file.stat().st_mtime_ns
        frames = self.record.frames
        return is_newer and any(a <= frames.first and frames.last <= b for a, b in report.frames)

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
    """Note a render's folder, so that `mvoc jobs` lists it when no folder is given."""
    config_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write_text(config_folder() / "submitted" / checksum(bytes(out))[:16], str(out))


def recent_submissions() -> list[Path]:
    """Return the folders of this account's recent submissions, oldest first."""
    notes = sorted((x.stat().st_mtime, x) for x in config_folder().glob("submitted/[!.]*"))
    oldest = time.time() - _LISTED_DAYS * 24 * 3600
    return [Path(note.read_text(encoding="utf-8")) for modified, note in notes if modified > oldest]


@dataclass(frozen=True)
class Submission:
    """The result of `mvoc.submit`: a shot that can be followed or cancelled on its farm."""

    folder: Path
    # The message says in one sentence what was submitted, or why nothing was.
    message: str
    # The record is None if the render was complete already.
    record: SubmissionRecord | None = None

    @explained()
    def status(self) -> SubmissionStatus:
        if self.record is None:
            return SubmissionStatus("done", "")
        return SubmissionLog(self.folder, self.record).status()

    @explained()
    def cancel(self) -> None:
        """Cancel the shot's farm jobs. The finished frames are kept."""
        if self.record:
            FARMS[self.record.farm].cancel(self.record)
